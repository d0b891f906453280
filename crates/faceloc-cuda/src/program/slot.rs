//! A slot is a stream with its own memory, and runs one script at a time. Several slots overlap
//! their staging, copying and computing.

use std::sync::Arc;
use std::time::Duration;

use faceloc_tensor::Cells;
use rayon::ThreadPool;

use super::list::{FIRST_BYTES, List, WORD};
use super::script::{Command, MOST_TASKS, Part, Script};
use super::staging::Round;
use super::upload::{ALIGN, Upload};
use crate::driver::{Allocation, Context, Current, Event, PinnedAllocation, Stream};
use crate::kernels::args::Prefix;
use crate::kernels::cudnn::Session;
use crate::problem::{Problem, Result, too_many_candidates};

pub struct Slot {
    context: Arc<Context>,
    cudnn: Option<Session>,
    stream: Arc<Stream>,
    arena: Allocation,
    staging: PinnedAllocation,
    /// Once the script has ended, this holds the start of the list and then the refusals.
    found: PinnedAllocation,
    list: List,
    /// Whether the stream may hold work.
    under_way: bool,
    /// While a script is profiled, this has an event for the end of each part.
    marks: Option<Vec<(Part, Event)>>,
}

impl Slot {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            cudnn: None,
            stream: Arc::new(Stream::new(context)?),
            arena: Allocation::new(context, 0)?,
            staging: PinnedAllocation::new(context, ALIGN)?,
            found: PinnedAllocation::new(context, FIRST_BYTES + MOST_TASKS)?,
            list: List::default(),
            under_way: false,
            marks: None,
        })
    }

    /// Sends a script on its way. The arena grows to at most `budget`, which the script is within.
    ///
    /// # Safety
    /// A [`Network`](super::Network) of this slot's card wrote the script. That network and the
    /// tasks' images stay alive until the slot has finished, settled or been dropped, also if this
    /// fails.
    pub unsafe fn start(
        &mut self,
        mut script: Script<'_>,
        budget: usize,
        pool: Option<&ThreadPool>,
        profile: bool,
    ) -> Result<()> {
        self.settle()?;
        let context = self.context.clone();
        let current = context.enter()?;
        self.grow_arena(script.arena_bytes(), budget)?;
        self.under_way = true;
        self.marks = profile.then(Vec::new);
        self.list = std::mem::take(&mut script.list);

        for &(place, pinned) in &script.copies {
            // SAFETY: the caller keeps the image alive, and nothing writes to a shared image.
            unsafe { self.stream.upload(&current, pinned, &self.arena, place) }?;
        }
        let tables = script.reserved as u64;
        script.uploads.push((tables, Upload::Bytes(script.tables)));
        self.upload(&script.uploads, pool, &current)?;
        self.stream
            .zero(&current, &self.arena, self.list.place, WORD)?;

        let mut previous = Part::Upload;
        for (part, command) in &script.commands {
            if *part != previous {
                self.mark(previous, &current)?;
                previous = *part;
            }
            // SAFETY: the caller's promise. The arena holds all that the script reserved, and then
            // its tables.
            unsafe { self.send(command, tables, &current) }?;
        }
        self.mark(previous, &current)?;
        self.request_results(script.refusals, &current)
    }

    /// Has the start of the list copied back once the script ends, and the refusals if it has any.
    fn request_results(&mut self, refusals: Option<u64>, current: &Current<'_>) -> Result<()> {
        let (first, refused) = self.found.bytes_mut().split_at_mut(FIRST_BYTES);
        refused.fill(0);
        // SAFETY: `finish` waits before a copy is read, and so does `drop` before it is freed.
        unsafe {
            self.stream
                .download(current, &self.arena, self.list.place, first)?;
            if let Some(place) = refusals {
                self.stream.download(current, &self.arena, place, refused)?;
            }
        }
        Ok(())
    }

    fn grow_arena(&mut self, needed: usize, budget: usize) -> Result<()> {
        if needed > self.arena.len() {
            // The old one goes first, or the two together would be over the budget.
            self.arena = Allocation::new(&self.context, 0)?;
            // An eighth more spares a slightly larger group another allocation.
            let bytes = (needed + needed / 8).min(budget).max(needed);
            self.arena = Allocation::new(&self.context, bytes)?;
        }
        Ok(())
    }

    /// # Safety
    /// The promises of [`Slot::start`] hold. The arena has the size of the command's script, and
    /// that script's tables are at `tables`.
    unsafe fn send(&mut self, command: &Command, tables: u64, current: &Current<'_>) -> Result<()> {
        match command {
            Command::Launch(launch) => {
                let prefix = Prefix {
                    arena: self.arena.address(),
                    table: tables + launch.table as u64,
                };
                let parameter = [bytemuck::bytes_of(&prefix), &launch.args].concat();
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
        mut uploads: &[(u64, Upload<'_>)],
        pool: Option<&ThreadPool>,
        current: &Current<'_>,
    ) -> Result<()> {
        while !uploads.is_empty() {
            let round = Round::new(uploads);
            if round.bytes() > self.staging.len() {
                self.staging = PinnedAllocation::new(&self.context, round.bytes_with_slack())?;
            }
            round.write(self.staging.bytes_mut(), pool);
            // A profile starts here, so that it leaves out the host's staging of the first round.
            if self.marks.as_ref().is_some_and(Vec::is_empty) {
                self.mark(Part::Upload, current)?;
            }
            for (place, staged) in &round.copies {
                let bytes = &self.staging.bytes()[staged.clone()];
                // SAFETY: the stream is waited for before the staging memory is written or freed.
                unsafe { self.stream.upload(current, bytes, &self.arena, *place) }?;
            }
            uploads = &uploads[round.uploads.len()..];
            if !uploads.is_empty() {
                self.stream.wait(current)?;
            }
        }
        Ok(())
    }

    /// Waits until the card is done with the script. If that fails, the card is lost and does no
    /// more work.
    pub fn settle(&mut self) -> Result<()> {
        if self.under_way {
            self.stream.wait(&self.context.enter()?)?;
            self.under_way = false;
        }
        Ok(())
    }

    /// Waits for the cells of each of the script's tasks.
    pub fn finish(&mut self) -> Result<Vec<Cells>> {
        self.settle()?;
        let first: &[u32] = bytemuck::cast_slice(&self.found.bytes()[..FIRST_BYTES]);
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

    /// The tasks of a finished script whose JPEGs the card has refused.
    pub fn refused_jobs(&self) -> impl Iterator<Item = usize> {
        assert!(!self.under_way);
        (0..self.list.jobs.len()).filter(|job| self.found.bytes()[FIRST_BYTES + job] != 0)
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

    /// What each part of a finished script took on the GPU, if it was profiled.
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
