//! A slot has streams and memory of its own, and runs the scripts of one group at a time. Several
//! slots overlap their staging, copying and computing.

use std::sync::Arc;
use std::time::Duration;

use faceloc_gpu::{MOST_TASKS, Part, too_many_candidates};
use faceloc_tensor::Cells;

use super::lane::Lane;
use super::list::{FIRST_BYTES, List, WORD};
use super::replay::Replay;
use super::script::{Phase, Script};
use super::search::{Scripts, Search};
use super::staging::{Helpers, Stager, Transfer};
use crate::driver::{Allocation, Context, Current, PinnedAllocation};
use crate::problem::{Problem, Result};

/// An arena gets as much again as it needs, up to this many bytes, and then an eighth.
const MOST_DOUBLED_BYTES: usize = 64 << 20;

/// The least pinned memory for staging, and for a list that outgrows its first part. Replacing
/// pinned memory also waits for the whole card.
const LEAST_PINNED_BYTES: usize = 1 << 20;

pub struct Slot {
    context: Arc<Context>,
    lane: Lane,
    /// This runs the early phase beside the copies, and is made when a search first has one.
    early_lane: Option<Lane>,
    arena: Allocation,
    stager: Stager,
    /// Once a group has ended, this holds its refusals and then the start of its list.
    found: PinnedAllocation,
    /// The search that ran last, unless its run failed.
    replay: Option<Replay>,
    list: List,
    /// Whether the lanes may hold work.
    under_way: bool,
}

impl Slot {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            lane: Lane::new(context)?,
            early_lane: None,
            arena: Allocation::new(context, 0)?,
            stager: Stager::new(context, LEAST_PINNED_BYTES)?,
            found: PinnedAllocation::new(context, MOST_TASKS + FIRST_BYTES)?,
            replay: None,
            list: List::default(),
            under_way: false,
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
        self.list.clone_from(&search.script.list);
        let has_tables = earlier.is_some();
        let mut replay = earlier.unwrap_or_else(|| Replay::new(search));

        self.lane
            .stream
            .zero(&current, &self.arena, self.list.place, WORD)?;
        for &(place, pinned) in &arrival.copies {
            // SAFETY: the caller keeps the image alive, and nothing writes to a shared image.
            unsafe {
                self.lane
                    .stream
                    .upload(&current, pinned, &self.arena, place)
            }?;
        }
        self.lane.set_profiling(profile, &current)?;
        // SAFETY: the caller's promise, and the arena holds all that the scripts reserved. The main
        // phase follows all copies and the early phase.
        unsafe {
            self.upload(&arrival, &replay, has_tables, helpers, &current)?;
            for event in &arrival.waits {
                self.lane.stream.follow(&current, event)?;
            }
            send_phase(Phase::Main, &arrival, &replay, &mut self.lane, &current)?;
        }
        self.request_results(arrival.refusals, &current)?;
        // The card is busy by now, so the time that a graph takes to make is partly hidden.
        replay.note_run(&context, &current);
        self.replay = Some(replay);
        Ok(())
    }

    /// Queues the arrival's uploads, after those of the search unless the arena `has_tables`. An
    /// early phase starts once its rows are there, and the slot's own lane then waits for it.
    ///
    /// # Safety
    /// The promises of [`Slot::start`] hold, and the scripts fit in the arena.
    unsafe fn upload(
        &mut self,
        arrival: &Script<'_>,
        replay: &Replay,
        has_tables: bool,
        helpers: Option<&dyn Helpers>,
        current: &Current<'_>,
    ) -> Result<()> {
        let search = &replay.search;
        let is_split = search.early_rows.is_some();
        let tables = if has_tables {
            &[][..]
        } else {
            &search.script.uploads
        };
        let stream = &self.lane.stream;
        let transfer = Transfer {
            uploads: &tables.iter().chain(&arrival.uploads).collect::<Vec<_>>(),
            early_uploads: is_split.then_some(tables.len() + arrival.early_uploads),
            helpers,
            stream,
            arena: &self.arena,
        };
        let start_early = || {
            let lane = match &mut self.early_lane {
                Some(lane) => lane,
                empty => empty.insert(Lane::new(&self.context)?),
            };
            lane.stream.follow_stream(current, stream)?;
            // SAFETY: the caller's promise. The lane has just followed the copies of the early
            // rows.
            unsafe { send_phase(Phase::Early, arrival, replay, lane, current) }
        };
        // SAFETY: the slot settles before it starts again, and when it is dropped.
        unsafe { self.stager.send(transfer, current, start_early) }?;
        match &self.early_lane {
            Some(early) if is_split => stream.follow_stream(current, &early.stream),
            _ => Ok(()),
        }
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
            self.lane.stream.download(
                current,
                &self.arena,
                self.list.place,
                &mut first[..first_bytes],
            )?;
            if let Some(place) = refusals {
                self.lane
                    .stream
                    .download(current, &self.arena, place, refused)?;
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

    /// Waits until the card is done with the group. If that fails, the card is lost and does no
    /// more work.
    pub fn settle(&mut self) -> Result<()> {
        if self.under_way {
            let current = self.context.enter()?;
            for lane in self.early_lane.iter().chain([&self.lane]) {
                lane.stream.wait(&current)?;
            }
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
            Some(entries) => self.list.format.read(&self.list.jobs, entries),
            None => self
                .list
                .format
                .read(&self.list.jobs, &self.download_entries(words)?),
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
            self.lane.stream.download(
                &current,
                &self.arena,
                place,
                bytemuck::cast_slice_mut(&mut entries),
            )
        }?;
        self.lane.stream.wait(&current)?;
        Ok(entries)
    }

    /// What each part of a finished group took on the GPU, if it was profiled.
    pub fn times(&mut self) -> Result<Vec<(Part, Duration)>> {
        self.lane.times()
    }
}

/// Queues one phase of both scripts.
///
/// # Safety
/// The promises of [`Lane::send`] hold for that phase of each.
unsafe fn send_phase(
    phase: Phase,
    arrival: &Script<'_>,
    replay: &Replay,
    lane: &mut Lane,
    current: &Current<'_>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        lane.send(arrival, phase, replay.search.arena, current)?;
        replay.send(phase, lane, current)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Pinned memory must outlast the copies that use it.
        let _ = self.settle();
    }
}
