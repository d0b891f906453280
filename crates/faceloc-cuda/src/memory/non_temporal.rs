//! Fills pinned memory with non-temporal stores, which bypass the processor's caches.
//!
//! This is faster in two ways. An ordinary store has to fetch its cache line first, and the card
//! reads a line more slowly from a core's cache than from memory.

/// The bytes in a cache line.
const LINE: usize = 64;

/// A writer that takes slices of any length and stores them in whole cache lines. The last bytes
/// arrive only when it is dropped.
pub struct NonTemporalWriter<'a> {
    /// The part of the target that is not written yet.
    unwritten: &'a mut [u8],
    /// The first `pending_len` bytes are the start of a line that no slice has finished yet.
    pending: [u8; LINE],
    pending_len: usize,
    prefetch_distance: usize,
}

impl<'a> NonTemporalWriter<'a> {
    /// Makes a writer that prefetches the source `prefetch_distance` bytes ahead of what it copies.
    /// The processor's own prefetching stops at each page, and at each gap between rows.
    pub fn new(target: &'a mut [u8], prefetch_distance: usize) -> Self {
        Self {
            unwritten: target,
            pending: [0; LINE],
            pending_len: 0,
            prefetch_distance,
        }
    }

    /// Appends bytes. Panics if they do not fit.
    pub fn push(&mut self, mut bytes: &[u8]) {
        // Ordinary stores fill the target up to its first line boundary.
        let head_len = self.unwritten.as_ptr().align_offset(LINE).min(bytes.len());
        self.advance(head_len).copy_from_slice(&bytes[..head_len]);
        bytes = &bytes[head_len..];

        if self.pending_len > 0 {
            let taken = bytes.len().min(LINE - self.pending_len);
            self.pending[self.pending_len..][..taken].copy_from_slice(&bytes[..taken]);
            self.pending_len += taken;
            bytes = &bytes[taken..];
            if self.pending_len < LINE {
                return;
            }
            let target = self.advance(LINE);
            store_lines(&self.pending, target, 0);
        }

        let (lines, tail) = bytes.split_at(bytes.len() / LINE * LINE);
        store_lines(lines, self.advance(lines.len()), self.prefetch_distance);
        self.pending[..tail.len()].copy_from_slice(tail);
        self.pending_len = tail.len();
    }

    /// Takes the next `len` bytes of the target.
    fn advance(&mut self, len: usize) -> &'a mut [u8] {
        self.unwritten
            .split_off_mut(..len)
            .expect("no more is pushed than fits")
    }
}

impl Drop for NonTemporalWriter<'_> {
    fn drop(&mut self) {
        let target = self.advance(self.pending_len);
        target.copy_from_slice(&self.pending[..self.pending_len]);
        // SAFETY: every x86-64 processor has SSE. The fence makes the stores visible to others.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// Copies whole lines to a target that starts on a line boundary.
#[cfg(target_arch = "x86_64")]
fn store_lines(source: &[u8], target: &mut [u8], prefetch_distance: usize) {
    use std::arch::x86_64::{
        __m128i, _MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_stream_si128,
    };

    assert!(target.is_empty() || target.as_ptr().addr().is_multiple_of(LINE));
    let (source_lines, _) = source.as_chunks::<LINE>();
    let (target_lines, _) = target.as_chunks_mut::<LINE>();
    for (source_line, target_line) in source_lines.iter().zip(target_lines) {
        let ahead = source_line.as_ptr().wrapping_add(prefetch_distance);
        let from = source_line.as_ptr().cast::<__m128i>();
        let to = target_line.as_mut_ptr().cast::<__m128i>();
        // SAFETY: both sides hold a line, the target is aligned, and nothing reads it before the
        // fence. Any address may be prefetched.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(ahead.cast());
            for vector in 0..LINE / size_of::<__m128i>() {
                _mm_stream_si128(to.add(vector), _mm_loadu_si128(from.add(vector)));
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn store_lines(source: &[u8], target: &mut [u8], _prefetch_distance: usize) {
    target.copy_from_slice(source);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_any_length_arrive_at_any_alignment() {
        let bytes: Vec<u8> = (0..1000).map(|at| (at % 251) as u8).collect();
        for start in 0..LINE {
            for slice_len in [1, 3, 63, 64, 65, 200, 1000] {
                let mut target = vec![255; start + bytes.len()];
                let mut writer = NonTemporalWriter::new(&mut target[start..], 4096);
                for slice in bytes.chunks(slice_len) {
                    writer.push(slice);
                }
                drop(writer);
                assert_eq!(target[start..], bytes);
            }
        }
    }
}
