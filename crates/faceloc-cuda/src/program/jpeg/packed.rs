//! Packs a JPEG so that it goes to the card in one copy: its tables, its coded bits without their
//! escapes and markers, and the spans that those bits are cut into.

use std::sync::Arc;

use faceloc_tensor::Size;
use memchr::memchr;

use super::codes;
use super::header::Header;
use crate::driver::PinnedAllocation;
use crate::kernels::args::{CodeSpan, Factor, Jpeg};
use crate::kernels::constants::CODE_ENTRIES;
use crate::memory::PinnedBuffer;

const STUFFING: u8 = 0x00;
const FIRST_RESTART: u8 = 0xd0;
const END_OF_IMAGE: u8 = 0xd9;

/// The packed file starts with four tables of codes. The factors and the coded bits follow.
pub const TABLE_BYTES: usize = 4 * CODE_ENTRIES * size_of::<u16>();
const FACTORS_AT: usize = TABLE_BYTES;
const BITS_AT: usize = FACTORS_AT + 3 * 64 * size_of::<Factor>();

/// A reader can go one code past the end, and reads three words ahead.
const PADDING_BYTES: usize = 32;

/// Each of 64 values has at most 27 bits. A longer scan is no image, and its spans would keep the
/// card busy for seconds.
const MOST_BLOCK_BYTES: usize = 216;

/// A reader falls into step after some units, so a span has about this many, and at least so many
/// bytes.
const SPAN_UNITS: usize = 2;
const LEAST_SPAN_BYTES: usize = 64;

/// A reader starts this many spans before its own.
const RUN_UP_SPANS: usize = 3;

/// A JPEG in pinned memory.
#[derive(Clone)]
pub struct Packed {
    memory: Arc<PinnedAllocation>,
    len: usize,
    /// The table entry so far has only the places in `memory`, which count from its start.
    pub(super) entry: Jpeg,
    /// The EXIF orientation.
    pub orientation: u8,
}

impl Packed {
    /// The most bytes that the packed file can take.
    pub fn most_bytes(header: &Header<'_>) -> usize {
        let intervals = header.intervals().min(header.scan.len());
        let spans = header.scan.len() / LEAST_SPAN_BYTES + intervals;
        spans_at(header.scan.len()) + spans * size_of::<CodeSpan>()
    }

    /// Packs a file into `pinned`, which has [`Packed::most_bytes`]. Returns `None` if the tables
    /// or the markers are irregular.
    pub fn new(
        header: &Header<'_>,
        orientation: u8,
        pinned: &mut PinnedBuffer<'_>,
    ) -> Option<Self> {
        let (entry, len) = Self::write(header, pinned.bytes_mut())?;
        Some(Self {
            memory: pinned.share(),
            len,
            entry,
            orientation,
        })
    }

    /// Returns where everything is in `memory`, and how many of its bytes are used.
    fn write(header: &Header<'_>, memory: &mut [u8]) -> Option<(Jpeg, usize)> {
        write_tables(header, &mut memory[..BITS_AT])?;
        let ends = copy_bits(header, &mut memory[BITS_AT..])?;
        let blocks = header.units().area() * header.unit_blocks();
        let bytes = *ends.last()?;
        if bytes > blocks * MOST_BLOCK_BYTES {
            return None;
        }
        memory[BITS_AT + bytes..spans_at(bytes)].fill(0xff);

        let span_bytes = (SPAN_UNITS * bytes / header.units().area()).max(LEAST_SPAN_BYTES);
        let spans = spans(header, &ends, span_bytes);
        let len = spans_at(bytes) + size_of_val(&spans[..]);
        memory[spans_at(bytes)..len].copy_from_slice(bytemuck::cast_slice(&spans));

        let pair = |size: Size| [size.width as i32, size.height as i32];
        let entry = Jpeg {
            codes: 0,
            factors: FACTORS_AT as u64,
            bits: BITS_AT as u64,
            spans: spans_at(bytes) as u64,
            width: header.size.width as i32,
            height: header.size.height as i32,
            luma: pair(header.luma),
            chroma: pair(header.chroma),
            units_across: header.units().width as i32,
            block_count: blocks as i32,
            span_count: spans.len() as i32,
            run_up: (8 * RUN_UP_SPANS * span_bytes).min(8 * bytes) as i32,
            ..Jpeg::default()
        };
        Some((entry, len))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory.bytes()[..self.len]
    }

    /// The image's size before it is turned upright.
    pub fn size(&self) -> Size {
        Size::new(self.entry.width as usize, self.entry.height as usize)
    }
}

/// Packs a file in ordinary memory for the fuzzer, and returns its size if the card would be given
/// it.
///
/// # Panics
///
/// If a kernel that trusted the result would read or write outside its memory.
pub fn check_jpeg_packing(file: &[u8]) -> Option<Size> {
    let header = Header::read(file)?;
    // Words keep the alignment that pinned memory has.
    let mut words = vec![0_u64; Packed::most_bytes(&header).div_ceil(size_of::<u64>())];
    let memory = &mut bytemuck::cast_slice_mut(&mut words)[..Packed::most_bytes(&header)];
    let (entry, len) = Packed::write(&header, memory)?;

    let spans: &[CodeSpan] = bytemuck::cast_slice(&memory[entry.spans as usize..len]);
    let coded_bits = 8 * (entry.spans - entry.bits - PADDING_BYTES as u64);
    assert_eq!(spans.len(), entry.span_count as usize);
    assert_eq!(
        spans.last().map(|span| span.end_block),
        Some(entry.block_count as u32)
    );
    for (index, span) in spans.iter().enumerate() {
        assert!(
            span.start < span.end && span.end <= span.limit && u64::from(span.limit) <= coded_bits
        );
        assert!(span.first_span as usize <= index && span.end_block <= entry.block_count as u32);
    }
    Some(header.size)
}

/// Where the spans start, after so many bytes of codes.
fn spans_at(coded_bytes: usize) -> usize {
    (BITS_AT + coded_bytes + PADDING_BYTES).next_multiple_of(align_of::<CodeSpan>())
}

fn write_tables(header: &Header<'_>, to: &mut [u8]) -> Option<()> {
    let (tables, factors) = to.split_at_mut(FACTORS_AT);
    let (tables, _) = bytemuck::cast_slice_mut::<_, u16>(tables).as_chunks_mut();
    let (pairs_of_tables, _) = tables.as_chunks_mut();
    for (&stored, to) in header.tables.iter().zip(pairs_of_tables) {
        codes::fill(stored, to)?;
    }
    let all = header
        .scales
        .iter()
        .flat_map(|scales| codes::factors(scales));
    for (to, factor) in bytemuck::cast_slice_mut::<_, Factor>(factors)
        .iter_mut()
        .zip(all)
    {
        *to = factor;
    }
    Some(())
}

/// Copies the scan's own bytes, and returns where each restart interval ends in them.
fn copy_bits(header: &Header<'_>, to: &mut [u8]) -> Option<Vec<usize>> {
    let mut rest = header.scan;
    let mut len = 0;
    let mut ends = Vec::new();
    loop {
        let run = memchr(0xff, rest)?;
        to[len..=len + run].copy_from_slice(&rest[..=run]);
        let marker = *rest.get(run + 1)?;
        rest = &rest[run + 2..];
        len += run;
        if marker == STUFFING {
            // The 0xff before it is one of the coded bytes.
            len += 1;
            continue;
        }
        let is_last = ends.len() + 1 == header.intervals();
        let expected = if is_last {
            END_OF_IMAGE
        } else {
            FIRST_RESTART + (ends.len() % 8) as u8
        };
        if marker != expected || len == ends.last().copied().unwrap_or(0) {
            return None;
        }
        ends.push(len);
        if is_last {
            return Some(ends);
        }
    }
}

/// Cuts each restart interval into spans. `ends` has where each interval ends.
fn spans(header: &Header<'_>, ends: &[usize], span_bytes: usize) -> Vec<CodeSpan> {
    let mut spans = Vec::new();
    let mut interval_start = 0;
    for (number, &interval_end) in (1..).zip(ends) {
        let end_unit = header
            .interval
            .saturating_mul(number)
            .min(header.units().area());
        let first_span = spans.len() as u32;
        let end_block = (end_unit * header.unit_blocks()) as u32;
        for start in (interval_start..interval_end).step_by(span_bytes) {
            let bit = |byte: usize| 8 * byte as u32;
            spans.push(CodeSpan {
                start: bit(start),
                end: bit(interval_end.min(start + span_bytes)),
                limit: bit(interval_end),
                first_span,
                end_block,
            });
        }
        interval_start = interval_end;
    }
    spans
}
