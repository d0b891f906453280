//! Fills pinned memory without going through the caches. The card reads lines that lie changed in a core's cache more
//! slowly than those in memory, and an ordinary store has to fetch its line first.

const LINE: usize = 64;

/// Takes bytes in runs of any length, and stores them in whole lines. All are there once it is dropped.
pub struct PastCaches<'a> {
    /// What is not stored yet.
    to: &'a mut [u8],
    /// The start of a line that the last run did not finish.
    line: [u8; LINE],
    held: usize,
    ahead: usize,
}

impl<'a> PastCaches<'a> {
    /// While it copies, it asks for what lies `ahead` bytes further on in the source. The processor's own guesses end
    /// at each page, and at each gap between rows.
    pub fn new(to: &'a mut [u8], ahead: usize) -> Self {
        Self {
            to,
            line: [0; LINE],
            held: 0,
            ahead,
        }
    }

    pub fn push(&mut self, mut from: &[u8]) {
        let unaligned = self.to.as_ptr().align_offset(LINE).min(from.len());
        self.next(unaligned).copy_from_slice(&from[..unaligned]);
        from = &from[unaligned..];
        if self.held > 0 {
            let len = from.len().min(LINE - self.held);
            self.line[self.held..][..len].copy_from_slice(&from[..len]);
            (self.held, from) = ((self.held + len) % LINE, &from[len..]);
            if self.held > 0 {
                return;
            }
            stream(&{ self.line }, self.next(LINE), 0);
        }
        let (lines, rest) = from.split_at(from.len() / LINE * LINE);
        stream(lines, self.next(lines.len()), self.ahead);
        self.line[..rest.len()].copy_from_slice(rest);
        self.held = rest.len();
    }

    fn next(&mut self, len: usize) -> &'a mut [u8] {
        self.to
            .split_off_mut(..len)
            .expect("no more is pushed than fits")
    }
}

impl Drop for PastCaches<'_> {
    fn drop(&mut self) {
        self.next(self.held)
            .copy_from_slice(&self.line[..self.held]);
        // SAFETY: every x86-64 processor has SSE.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

#[cfg(target_arch = "x86_64")]
fn stream(from: &[u8], to: &mut [u8], ahead: usize) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_stream_si128};
    assert!(to.is_empty() || to.as_ptr().addr().is_multiple_of(LINE));
    for (to, from) in to
        .as_chunks_mut::<LINE>()
        .0
        .iter_mut()
        .zip(from.as_chunks::<LINE>().0)
    {
        // SAFETY: both hold a line, `to` is aligned for it, and nothing reads it before the fence. Any address may
        // be prefetched.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(from.as_ptr().wrapping_add(ahead).cast());
            for at in [0, 16, 32, 48] {
                _mm_stream_si128(
                    to.as_mut_ptr().add(at).cast(),
                    _mm_loadu_si128(from.as_ptr().add(at).cast()),
                );
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn stream(from: &[u8], to: &mut [u8], _ahead: usize) {
    to.copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_any_length_arrive_at_any_alignment() {
        let bytes: Vec<u8> = (0..1000).map(|at| (at % 251) as u8).collect();
        for (start, run) in
            (0..LINE).flat_map(|start| [1, 3, 63, 64, 65, 200, 1000].map(|run| (start, run)))
        {
            let mut to = vec![255; start + bytes.len()];
            let mut writer = PastCaches::new(&mut to[start..], 4096);
            bytes.chunks(run).for_each(|run| writer.push(run));
            drop(writer);
            assert_eq!(to[start..], bytes);
        }
    }
}
