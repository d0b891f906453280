//! A stream with its own memory, which runs one program at a time. Several slots overlap staging, copying and
//! computing.

use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::args::Found;
use crate::cudnn::Session;
use crate::device::{Context, Current, Event, Memory, Pinned, Stream};
use crate::driver::{cuLaunchKernel, cuMemcpyDtoHAsync_v2, cuMemcpyHtoDAsync_v2, cuMemsetD8Async};
use crate::problem::{Problem, Result};
use crate::program::{ALIGN, Part, Program, Step};
use crate::upload::Upload;

/// The most pinned memory that a slot stages through. A larger upload goes in rounds.
const STAGING_BYTES: usize = 64 << 20;

/// Entries of the list of candidates that are read back before its length is known.
const FIRST_FOUND: usize = 2048;

/// The least that is worth waking other threads to copy.
const PARALLEL_BYTES: usize = 1 << 20;

pub struct Slot {
    context: Arc<Context>,
    cudnn: Option<Session>,
    stream: Stream,
    arena: Memory,
    staging: Pinned,
    found: Pinned,
    /// The place of the running program's list of candidates, and the entries that it has room for.
    list: (u64, usize),
    /// While profiling: where each part ended.
    marks: Option<Vec<(Part, Event)>>,
}

/// The bytes to reserve for the candidates among `cells` scores.
pub fn found_bytes(cells: usize) -> usize {
    (cells + 1).max(FIRST_FOUND) * size_of::<Found>()
}

impl Slot {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            cudnn: None,
            stream: Stream::new(context)?,
            arena: Memory::new(context, 0)?,
            staging: Pinned::new(context, ALIGN)?,
            found: Pinned::new(context, found_bytes(0))?,
            list: (0, 0),
            marks: None,
        })
    }

    /// Sends the program on its way. The arena grows to at most `budget`, which the program is within.
    pub fn start(
        &mut self,
        mut program: Program<'_>,
        budget: usize,
        pool: Option<&ThreadPool>,
        profile: bool,
    ) -> Result<()> {
        let current = self.context.enter()?;
        // A run that failed may have left copies under way.
        self.stream.wait(&current)?;
        let (needed, tables) = (program.arena_bytes(), program.reserved as u64);
        if needed > self.arena.len {
            self.arena = Memory::new(&self.context, 0)?;
            self.arena = Memory::new(&self.context, (needed + needed / 8).min(budget).max(needed))?;
        }
        self.marks = profile.then(Vec::new);
        self.list = (program.found, (program.reserved - program.found as usize) / size_of::<Found>());
        for &(place, address, len) in &program.copies {
            let from = std::ptr::with_exposed_provenance(address);
            // SAFETY: the program reserved those bytes, and its caller borrows the pinned image until it has ended.
            unsafe { cuMemcpyHtoDAsync_v2(self.arena.handle + place, from, len, self.stream.handle.0) }?;
        }
        program.uploads.push((tables, Upload::Bytes(std::mem::take(&mut program.tables))));
        self.upload(&program.uploads, pool, &current)?;

        let (arena, stream) = (self.arena.handle, self.stream.handle.0);
        // SAFETY: the program reserved the list in the arena.
        unsafe { cuMemsetD8Async(arena + program.found, 0, size_of::<Found>(), stream) }?;
        let mut previous = Part::Upload;
        for (part, step) in &program.steps {
            if *part != previous {
                self.mark(std::mem::replace(&mut previous, *part), &current)?;
            }
            match step {
                Step::Launch { kernel, grid, table, args } => {
                    let mut parameter = [arena, tables + *table as u64, 0, 0, 0, 0, 0, 0, 0, 0];
                    bytemuck::cast_slice_mut(&mut parameter[2..])[..args.len()].copy_from_slice(args);
                    let [x, y, threads, shared] =
                        [grid[0], grid[1], kernel.threads, kernel.shared_memory].map(|n| n as u32);
                    let mut parameters = [parameter.as_mut_ptr().cast()];
                    // SAFETY: the parameter is the kernel's structure, and its table names only places that the
                    // program reserved, at the sizes that the kernel covers.
                    unsafe {
                        cuLaunchKernel(
                            kernel.handle.0,
                            x,
                            y,
                            1,
                            threads,
                            1,
                            1,
                            shared,
                            stream,
                            parameters.as_mut_ptr(),
                            null_mut(),
                        )
                    }?;
                }
                Step::Cudnn(call) => {
                    let session = self.cudnn.take().map_or_else(|| Session::new(&self.context, &self.stream), Ok)?;
                    // SAFETY: the context is current, and the program reserved both maps.
                    unsafe { self.cudnn.insert(session).run(&self.context, call, arena) }?;
                }
            }
        }
        self.mark(previous, &current)?;
        // SAFETY: the list has at least this room, and `finish` waits before it reads the copy.
        unsafe { cuMemcpyDtoHAsync_v2(self.found.handle.0, arena + program.found, self.found.len, stream) }
    }

    fn mark(&mut self, ended: Part, current: &Current) -> Result<()> {
        if let Some(marks) = &mut self.marks {
            marks.push((ended, self.stream.mark(current)?));
        }
        Ok(())
    }

    /// Copies through pinned memory, which is ten times as fast as letting the driver do it. Uploads that are neighbours
    /// in the arena keep their distance in the staging memory, and go as one copy.
    fn upload(
        &mut self,
        mut uploads: &[(u64, Upload<'_>)],
        pool: Option<&ThreadPool>,
        current: &Current,
    ) -> Result<()> {
        while !uploads.is_empty() {
            let (mut starts, mut copies) = (Vec::new(), Vec::<(u64, std::ops::Range<usize>)>::new());
            for (place, upload) in uploads {
                let end = copies.last().map_or(0, |(_, staged)| staged.end);
                if end > 0 && end + upload.len() > STAGING_BYTES {
                    break;
                }
                match copies.last_mut() {
                    Some((first, staged)) if *place - *first < (staged.len() + ALIGN) as u64 => {
                        starts.push(staged.start + (*place - *first) as usize);
                        staged.end = starts[starts.len() - 1] + upload.len();
                    }
                    _ => {
                        let start = end.next_multiple_of(ALIGN) + *place as usize % ALIGN;
                        starts.push(start);
                        copies.push((*place, start..start + upload.len()));
                    }
                }
            }
            let bytes = copies[copies.len() - 1].1.end;
            if bytes > self.staging.len {
                self.staging = Pinned::new(&self.context, (bytes + bytes / 4).min(STAGING_BYTES + 4096).max(bytes))?;
            }
            // SAFETY: the stream was waited for, in `start` or at the end of the last round.
            let mut free = unsafe { self.staging.bytes() };
            let (round, mut at) = (&uploads[..starts.len()], 0);
            let pieces = round.iter().zip(starts).map(|((_, upload), start)| {
                let piece;
                (piece, free) = std::mem::take(&mut free)[start - at..].split_at_mut(upload.len());
                at = start + upload.len();
                (upload, piece)
            });
            let pieces: Vec<(&Upload<'_>, &mut [u8])> = pieces.collect();
            match pool.filter(|_| bytes >= PARALLEL_BYTES) {
                Some(pool) => {
                    pool.install(|| pieces.into_par_iter().with_max_len(1).for_each(|(upload, to)| upload.write(to)))
                }
                None => pieces.into_iter().for_each(|(upload, to)| upload.write(to)),
            }
            if self.marks.as_ref().is_some_and(Vec::is_empty) {
                self.mark(Part::Upload, current)?;
            }
            for (place, staged) in copies {
                let from = self.staging.handle.0.wrapping_byte_add(staged.start);
                // SAFETY: the range is within the staging memory, and the program reserved the same bytes at `place`.
                unsafe { cuMemcpyHtoDAsync_v2(self.arena.handle + place, from, staged.len(), self.stream.handle.0) }?;
            }
            uploads = &uploads[round.len()..];
            if !uploads.is_empty() {
                self.stream.wait(current)?;
            }
        }
        Ok(())
    }

    /// Waits for the program's candidates.
    pub fn finish(&mut self) -> Result<Vec<Found>> {
        let current = self.context.enter()?;
        self.stream.wait(&current)?;
        // SAFETY: the stream has just been waited for.
        let first: &[Found] = bytemuck::cast_slice(unsafe { self.found.bytes() });
        let (count, (list, room)) = (first[0].job_and_channel as usize, self.list);
        if let Some(found) = first.get(1..=count) {
            return Ok(found.to_vec());
        }
        if count >= room {
            return Err(Problem::new("the GPU gave more candidates than there are cells"));
        }
        let mut found = vec![Found::default(); count];
        let from = self.arena.handle + list + size_of::<Found>() as u64;
        // SAFETY: both sides hold `count` entries, and a copy to pageable memory is over when the call returns.
        unsafe {
            cuMemcpyDtoHAsync_v2(found.as_mut_ptr().cast(), from, size_of_val(&found[..]), self.stream.handle.0)
        }?;
        self.stream.wait(&current).map(|()| found)
    }

    /// What each part of a finished program took on the GPU, if it was profiled.
    pub fn times(&mut self) -> Result<Vec<(Part, Duration)>> {
        let marks = self.marks.take().unwrap_or_default();
        marks.windows(2).map(|pair| Ok((pair[1].0, pair[1].1.since(&pair[0].1)?))).collect()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let (stream, cudnn) = (&self.stream, &mut self.cudnn);
        if let Ok(current) = self.context.enter() {
            // Pinned memory must outlast the copies that use it. If the wait fails, there are none any more.
            let _ = stream.wait(&current);
            *cudnn = None;
        }
    }
}
