//! Copies through pinned memory, which is ten times as fast as letting the driver do it. Uploads
//! that are neighbours in the arena keep their distance in the staging memory, and so can go as one
//! copy. A frame goes in *slices*: the first is on the bus while the later ones are being staged.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::upload::{ALIGN, Upload};
use crate::driver::{Allocation, Context, Current, PinnedAllocation, Stream};
use crate::problem::Result;

/// A slot stages through at most this much pinned memory, which holds any group of frames. A
/// larger upload goes in rounds.
const STAGING_BYTES: usize = 72 << 20;

/// A round may pass that limit by this much, since its last upload is aligned.
const ALIGNMENT_SLACK: usize = 4096;

/// Fewer bytes than this are not worth waking other threads for.
const PARALLEL_BYTES: usize = 1 << 20;

/// With a helper for this many bytes, a frame is staged faster than the bus takes it.
const BYTES_FOR_A_HELPER: usize = 768 << 10;

/// A round goes in about this many slices, since each copy leaves the bus idle for a moment.
const SLICES: usize = 8;
const LEAST_SLICE_BYTES: usize = 384 << 10;

/// This many spins take longer than a piece does, unless its thread has lost its core.
const SPINS_BEFORE_SLEEP: usize = 2000;

/// Threads that can join the caller in some work.
pub trait Helpers: Sync {
    /// Calls `help` on other threads while `lead` runs on this one, and waits for all of them. It
    /// wakes at most `most` for that.
    fn share(&self, most: usize, help: &(dyn Fn() + Sync), lead: &mut dyn FnMut());
}

/// An upload, and its place in the arena.
pub type Placed<'a> = &'a (u64, Upload<'a>);

/// The pinned memory that a slot's uploads go through.
pub struct Stager {
    context: Arc<Context>,
    memory: PinnedAllocation,
}

/// Some uploads, and the way that they take.
pub struct Transfer<'a> {
    pub uploads: &'a [Placed<'a>],
    /// So many of the first uploads are all that the early phase needs, if there is one.
    pub early_uploads: Option<usize>,
    pub helpers: Option<&'a dyn Helpers>,
    pub stream: &'a Stream,
    pub arena: &'a Allocation,
}

/// Neighbouring uploads that have been written, and go as one copy.
struct Slice {
    /// Their numbers in the round.
    uploads: Range<usize>,
    /// Their bytes in the staging memory.
    bytes: Range<usize>,
}

/// The uploads that are staged together.
struct Round<'a> {
    uploads: &'a [Placed<'a>],
    /// Where each upload is in the staging memory.
    staged: Vec<Range<usize>>,
    /// Whether each upload can go in one copy with the one before it.
    is_joined: Vec<bool>,
}

/// The uploads of a round, which any thread may take and write.
struct Pieces<'a> {
    uploads: &'a [Placed<'a>],
    /// Each upload's part of the staging memory, which is locked while it is written.
    targets: Vec<Mutex<&'a mut [u8]>>,
    is_written: Vec<AtomicBool>,
    next: AtomicUsize,
}

impl Stager {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            memory: PinnedAllocation::new(context, bytes)?,
        })
    }

    /// Queues the uploads, and calls `start_early` as soon as those of the early phase are queued.
    ///
    /// # Safety
    /// The stream is waited for before this is used again or dropped, also if this fails.
    pub unsafe fn send(
        &mut self,
        transfer: Transfer<'_>,
        current: &Current<'_>,
        mut start_early: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let Transfer {
            uploads,
            early_uploads,
            helpers,
            stream,
            arena,
        } = transfer;
        let mut sent = 0;
        while sent < uploads.len() {
            if sent > 0 {
                stream.wait(current)?;
            }
            let mut round = Round::new(&uploads[sent..]);
            if let Some(first_late) = early_uploads.and_then(|count| count.checked_sub(sent)) {
                round.start_slice_at(first_late);
            }
            if round.bytes() > self.memory.len() {
                self.memory = PinnedAllocation::new(&self.context, round.bytes_with_slack())?;
            }
            let staging = self.memory.bytes_mut();
            let start = staging.as_ptr();
            round.stage(staging, helpers, |slice| {
                let first = start.wrapping_add(slice.bytes.start);
                let bytes = std::ptr::slice_from_raw_parts(first, slice.bytes.len());
                let (place, _) = round.uploads[slice.uploads.start];
                // SAFETY: the slice is in the staging memory, and has been written. The stream is
                // waited for before that memory is written again or freed.
                unsafe { stream.upload(current, bytes, arena, *place) }?;
                if early_uploads == Some(sent + slice.uploads.end) {
                    start_early()?;
                }
                Ok(())
            })?;
            sent += round.uploads.len();
        }
        Ok(())
    }
}

impl<'a> Round<'a> {
    /// Takes as many of the first uploads as fit, and at least one.
    fn new(uploads: &'a [Placed<'a>]) -> Self {
        let mut staged = Vec::<Range<usize>>::new();
        let mut is_joined = Vec::new();
        let mut end_in_arena = None;
        for (place, upload) in uploads {
            let end = staged.last().map_or(0, |last| last.end);
            if end > 0 && end + upload.len() > STAGING_BYTES {
                break;
            }
            let padding = end_in_arena.and_then(|end| padding_between(end, *place));
            let start = match padding {
                Some(padding) => end + padding,
                None => end.next_multiple_of(ALIGN) + *place as usize % ALIGN,
            };
            staged.push(start..start + upload.len());
            is_joined.push(padding.is_some());
            end_in_arena = Some(place + upload.len() as u64);
        }
        Self {
            uploads: &uploads[..staged.len()],
            staged,
            is_joined,
        }
    }

    fn start_slice_at(&mut self, upload: usize) {
        if let Some(is_joined) = self.is_joined.get_mut(upload) {
            *is_joined = false;
        }
    }

    /// The staging memory that the round needs.
    fn bytes(&self) -> usize {
        self.staged.last().map_or(0, |last| last.end)
    }

    /// What to allocate for the round, so that a slightly larger round fits too.
    fn bytes_with_slack(&self) -> usize {
        (self.bytes() + self.bytes() / 4)
            .min(STAGING_BYTES + ALIGNMENT_SLACK)
            .max(self.bytes())
    }

    /// Fills the staging memory, with the `helpers` if there is enough to do. This thread calls
    /// `send` with each slice, as soon as it is written.
    fn stage(
        &self,
        staging: &mut [u8],
        helpers: Option<&dyn Helpers>,
        mut send: impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let pieces = Pieces::new(self, staging);
        let helpers = match helpers {
            Some(helpers) if self.bytes() >= PARALLEL_BYTES => helpers,
            _ => return self.send_slices(&pieces, &mut send),
        };
        let mut result = Ok(());
        let help = || while pieces.write_next() {};
        helpers.share(
            self.bytes().div_ceil(BYTES_FOR_A_HELPER),
            &help,
            &mut || result = self.send_slices(&pieces, &mut send),
        );
        result
    }

    fn send_slices(
        &self,
        pieces: &Pieces<'_>,
        send: &mut impl FnMut(Slice) -> Result<()>,
    ) -> Result<()> {
        let slice_bytes = (self.bytes() / SLICES).max(LEAST_SLICE_BYTES);
        let mut first = 0;
        for last in 0..self.uploads.len() {
            pieces.wait_for(last);
            let bytes = self.staged[first].start..self.staged[last].end;
            let next = last + 1;
            let could_grow = self.is_joined.get(next) == Some(&true);
            if could_grow && (bytes.len() < slice_bytes || pieces.is_written(next)) {
                continue;
            }
            let uploads = first..next;
            send(Slice { uploads, bytes })?;
            first = next;
        }
        Ok(())
    }
}

/// The bytes from the `end` of one upload to the `next`, if they are only padding and so may be
/// written over. Any other gap may hold the rows of the early phase.
fn padding_between(end: u64, next: u64) -> Option<usize> {
    let is_neighbour = next == end || next == end.next_multiple_of(ALIGN as u64);
    is_neighbour.then(|| (next - end) as usize)
}

impl<'a> Pieces<'a> {
    fn new(round: &Round<'a>, mut staging: &'a mut [u8]) -> Self {
        let mut targets = Vec::with_capacity(round.staged.len());
        let mut used = 0;
        for staged in &round.staged {
            let (target, rest) = staging[staged.start - used..].split_at_mut(staged.len());
            targets.push(Mutex::new(target));
            staging = rest;
            used = staged.end;
        }
        Self {
            uploads: round.uploads,
            is_written: targets.iter().map(|_| AtomicBool::new(false)).collect(),
            targets,
            next: AtomicUsize::new(0),
        }
    }

    /// Writes the first piece that no thread has taken, and tells whether there was one.
    fn write_next(&self) -> bool {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        if number >= self.targets.len() {
            return false;
        }
        self.write(number);
        true
    }

    /// Writes a piece unless that has been done. If another thread is at it, this waits.
    fn write(&self, number: usize) {
        let mut target = self.targets[number]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !self.is_written(number) {
            self.uploads[number].1.write(&mut target);
            self.is_written[number].store(true, Ordering::Release);
        }
    }

    fn is_written(&self, number: usize) -> bool {
        self.is_written[number].load(Ordering::Acquire)
    }

    /// Works on other pieces until this one is written.
    fn wait_for(&self, number: usize) {
        while !self.is_written(number) && self.write_next() {}
        // A thread that sleeps on a lock takes longer to wake than a piece takes to write.
        for _ in 0..SPINS_BEFORE_SLEEP {
            if self.is_written(number) {
                return;
            }
            std::hint::spin_loop();
        }
        self.write(number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_copy_spans_padding_but_no_other_gap() {
        let places = [0, 100, 256, 400, 560];
        let uploads = places.map(|place| (place, Upload::Bytes(vec![0; 100])));
        let placed: Vec<Placed<'_>> = uploads.iter().collect();
        assert_eq!(
            Round::new(&placed).is_joined,
            [false, true, true, false, false]
        );
    }
}
