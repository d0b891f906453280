//! A slot is a stream with its own memory, and runs the scripts of one group at a time. Several
//! slots overlap their staging, copying and computing.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use faceloc_tensor::Cells;

use super::list::{FIRST_BYTES, List, WORD};
use super::replay::Replay;
use super::script::{Command, MOST_TASKS, Part, Script};
use super::search::{Scripts, Search};
use super::staging::{Helpers, Placed, Round};
use crate::driver::{Allocation, Context, Current, Event, PinnedAllocation, Stream};
use crate::kernels::cudnn::Session;
use crate::problem::{Problem, Result, too_many_candidates};

/// An arena gets as much again as it needs, up to this many bytes, and then an eighth.
const MOST_DOUBLED_BYTES: usize = 64 << 20;

/// The least pinned memory for staging, and for a list that outgrows its first part. Replacing
/// pinned memory also waits for the whole card.
const LEAST_PINNED_BYTES: usize = 1 << 20;

pub struct Slot {
    context: Arc<Context>,
    cudnn: Option<Session>,
    stream: Arc<Stream>,
    arena: Allocation,
    staging: PinnedAllocation,
    /// Once a group has ended, this holds its refusals and then the start of its list.
    found: PinnedAllocation,
    /// The search that ran last, unless its run failed.
    replay: Option<Replay>,
    list: List,
    /// Whether the stream may hold work.
    under_way: bool,
    /// While a group is profiled, this has an event for the end of each part.
    marks: Option<Vec<(Part, Event)>>,
}

impl Slot {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            cudnn: None,
            stream: Arc::new(Stream::new(context)?),
            arena: Allocation::new(context, 0)?,
            staging: PinnedAllocation::new(context, LEAST_PINNED_BYTES)?,
            found: PinnedAllocation::new(context, MOST_TASKS + FIRST_BYTES)?,
            replay: None,
            list: List::default(),
            under_way: false,
            marks: None,
        })
    }

    /// The search that this slot can run again without uploading its tables.
    pub fn last_search(&self) -> Option<&Arc<Search>> {
        Some(&self.replay.as_ref()?.search)
    }

    /// The address that the places of this slot's scripts count from.
    pub fn arena_address(&self) -> u64 {
        self.arena.address()
    }

    /// Sends a group on its way. The scripts were written for the arena as it is now, and fit in
    /// it.
    ///
    /// # Safety
    /// A [`Network`](super::Network) of this slot's card wrote the scripts. That network and the
    /// tasks' images stay alive until the slot has finished, settled or been dropped, also if this
    /// fails.
    pub unsafe fn start(
        &mut self,
        scripts: Scripts<'_>,
        helpers: Option<&dyn Helpers>,
        profile: bool,
    ) -> Result<()> {
        self.settle()?;
        let context = self.context.clone();
        let current = context.enter()?;
        assert!(
            scripts.arena_bytes() <= self.arena.len()
                && scripts.search.arena == self.arena.address()
        );
        let Scripts { arrival, search } = scripts;
        let earlier = self
            .replay
            .take()
            .filter(|last| Arc::ptr_eq(&last.search, &search));
        self.under_way = true;
        self.marks = profile.then(Vec::new);
        self.list.clone_from(&search.script.list);

        self.stream
            .zero(&current, &self.arena, self.list.place, WORD)?;
        for &(place, pinned) in &arrival.copies {
            // SAFETY: the caller keeps the image alive, and nothing writes to a shared image.
            unsafe { self.stream.upload(&current, pinned, &self.arena, place) }?;
        }
        let mut uploads: Vec<Placed<'_>> = arrival.uploads.iter().collect();
        if earlier.is_none() {
            uploads.extend(&search.script.uploads);
        }
        self.upload(&uploads, helpers, &current)?;
        for event in &arrival.waits {
            self.stream.follow(&current, event)?;
        }

        let mut replay = earlier.unwrap_or_else(|| Replay::new(search.clone()));
        // SAFETY: the caller's promise. The arena holds all that the scripts reserved, and the
        // graph was made for this arena and this search.
        unsafe {
            self.send_commands(&arrival, &current)?;
            match &replay.graph {
                Some(graph) if !profile => graph.launch(&current, &self.stream)?,
                _ => self.send_commands(&search.script, &current)?,
            }
        }
        self.request_results(arrival.refusals, &current)?;
        // The card is busy by now, so the time that a graph takes to make is partly hidden.
        replay.note_run(&context, &current, self.arena.address());
        self.replay = Some(replay);
        Ok(())
    }

    /// Has the start of the list copied back once the group ends, and the refusals if it has any.
    fn request_results(&mut self, refusals: Option<u64>, current: &Current<'_>) -> Result<()> {
        let first_bytes = self.list.first_bytes();
        if MOST_TASKS + first_bytes > self.found.len() {
            let bytes = MOST_TASKS + first_bytes.next_power_of_two().max(LEAST_PINNED_BYTES);
            self.found = PinnedAllocation::new(&self.context, bytes)?;
        }
        let (refused, first) = self.found.bytes_mut().split_at_mut(MOST_TASKS);
        refused.fill(0);
        // SAFETY: `finish` waits before a copy is read, and so does `drop` before it is freed.
        unsafe {
            self.stream.download(
                current,
                &self.arena,
                self.list.place,
                &mut first[..first_bytes],
            )?;
            if let Some(place) = refusals {
                self.stream.download(current, &self.arena, place, refused)?;
            }
        }
        Ok(())
    }

    /// Makes the arena at least so large, and at most `budget` unless that is less. That may move
    /// it.
    pub fn grow_arena(&mut self, needed: usize, budget: usize) -> Result<()> {
        if needed > self.arena.len() {
            self.settle()?;
            self.replay = None;
            // The old one goes first, or the two together would be over the budget.
            self.arena = Allocation::new(&self.context, 0)?;
            // Freeing waits for the whole card, so a slightly larger group should not need it
            // again.
            let headroom = (needed / 8).max(needed.min(MOST_DOUBLED_BYTES));
            let bytes = (needed + headroom).min(budget).max(needed);
            self.arena = Allocation::new(&self.context, bytes)?;
        }
        Ok(())
    }

    /// # Safety
    /// The promises of [`Slot::start`] hold, and the script's uploads are in the arena.
    unsafe fn send_commands(&mut self, script: &Script<'_>, current: &Current<'_>) -> Result<()> {
        let mut previous = Part::Upload;
        for (part, command) in &script.commands {
            if *part != previous {
                self.mark(previous, current)?;
                previous = *part;
            }
            // SAFETY: the caller's promise.
            unsafe { self.send(command, script.tables_place, current) }?;
        }
        self.mark(previous, current)
    }

    /// # Safety
    /// The promises of [`Slot::send_commands`] hold for the command's script, whose tables are at
    /// `tables`.
    unsafe fn send(&mut self, command: &Command, tables: u64, current: &Current<'_>) -> Result<()> {
        match command {
            Command::Launch(launch) => {
                let parameter = launch.parameter(self.arena.address(), tables);
                // SAFETY: the kernel's types made the arguments and the table, and the network
                // promises the rest.
                unsafe {
                    self.stream
                        .launch(current, &launch.function, launch.grid, &parameter)
                }
            }
            Command::Cudnn(call) => {
                let session = match &mut self.cudnn {
                    Some(session) => session,
                    empty => empty.insert(Session::new(&self.context, &self.stream)?),
                };
                // SAFETY: the network reserved both maps, and owns the filter.
                unsafe { session.run(current, call, self.arena.address()) }
            }
        }
    }

    fn mark(&mut self, ended: Part, current: &Current<'_>) -> Result<()> {
        if let Some(marks) = &mut self.marks {
            marks.push((ended, self.stream.mark(current)?));
        }
        Ok(())
    }

    fn upload(
        &mut self,
        mut uploads: &[Placed<'_>],
        helpers: Option<&dyn Helpers>,
        current: &Current<'_>,
    ) -> Result<()> {
        self.mark(Part::Upload, current)?;
        while !uploads.is_empty() {
            let round = Round::new(uploads);
            if round.bytes() > self.staging.len() {
                self.staging = PinnedAllocation::new(&self.context, round.bytes_with_slack())?;
            }
            let staging = self.staging.bytes_mut();
            let start = staging.as_ptr();
            round.stage(staging, helpers, |place, slice: Range<usize>| {
                let bytes =
                    std::ptr::slice_from_raw_parts(start.wrapping_add(slice.start), slice.len());
                // SAFETY: the slice is in the staging memory, and has been written. The stream is
                // waited for before that memory is written again or freed.
                unsafe { self.stream.upload(current, bytes, &self.arena, place) }
            })?;
            uploads = &uploads[round.uploads.len()..];
            if !uploads.is_empty() {
                self.stream.wait(current)?;
            }
        }
        Ok(())
    }

    /// Waits until the card is done with the group. If that fails, the card is lost and does no
    /// more work.
    pub fn settle(&mut self) -> Result<()> {
        if self.under_way {
            self.stream.wait(&self.context.enter()?)?;
            self.under_way = false;
        }
        Ok(())
    }

    /// Waits for the cells of each of the group's tasks.
    pub fn finish(&mut self) -> Result<Vec<Cells>> {
        self.settle()?;
        let first: &[u32] =
            bytemuck::cast_slice(&self.found.bytes()[MOST_TASKS..][..self.list.first_bytes()]);
        let count = first[0] as usize;
        if count > self.list.room {
            return Err(Problem::new(
                "the GPU gave more candidates than there are cells",
            ));
        }
        let words = count * self.list.format.entry_words();
        match first[1..].get(..words) {
            Some(entries) => self.list.read(entries),
            None => self.list.read(&self.download_entries(words)?),
        }
    }

    /// The tasks of a finished group whose JPEGs the card has refused.
    pub fn refused_jobs(&self) -> impl Iterator<Item = usize> {
        assert!(!self.under_way);
        (0..self.list.jobs.len()).filter(|job| self.found.bytes()[*job] != 0)
    }

    /// Fetches the entries of a list that is longer than the part that came back first.
    fn download_entries(&self, words: usize) -> Result<Vec<u32>> {
        let mut entries = Vec::new();
        entries
            .try_reserve_exact(words)
            .map_err(too_many_candidates)?;
        entries.resize(words, 0);
        let current = self.context.enter()?;
        let place = self.list.place + WORD as u64;
        // SAFETY: the vector is not pinned.
        unsafe {
            self.stream.download(
                &current,
                &self.arena,
                place,
                bytemuck::cast_slice_mut(&mut entries),
            )
        }?;
        self.stream.wait(&current)?;
        Ok(entries)
    }

    /// What each part of a finished group took on the GPU, if it was profiled.
    pub fn times(&mut self) -> Result<Vec<(Part, Duration)>> {
        let marks = self.marks.take().unwrap_or_default();
        marks
            .windows(2)
            .map(|pair| Ok((pair[1].0, pair[1].1.since(&pair[0].1)?)))
            .collect()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Pinned memory must outlast the copies that use it.
        let _ = self.settle();
    }
}
