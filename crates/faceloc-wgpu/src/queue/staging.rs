//! Brings the host's bytes to the card, through a buffer that both can reach. What does not fit in
//! that buffer at once goes in several *rounds*.

use std::ops::Range;

use faceloc_tensor::Pixels;
use wgpu::{Buffer, BufferUsages, CommandEncoder, MapMode, WriteOnly};

use super::helpers;
use crate::Result;
use crate::driver::{Connection, Memory, Signal};
use crate::program::{Content, Transfer};

/// A thread copies about this many bytes at a time.
const PIECE_BYTES: usize = 256 << 10;

/// A thread is worth starting for this many bytes.
const BYTES_FOR_A_THREAD: usize = 1 << 20;

/// Some rows of a transfer.
struct Piece<'a> {
    transfer: &'a Transfer<'a>,
    rows: Range<usize>,
}

/// The pieces that are in the buffer at one time, one after the other.
#[derive(Default)]
pub struct Round<'a> {
    pieces: Vec<Piece<'a>>,
    bytes: usize,
}

/// The buffer. It is only ever kept while it has been asked for the host again.
#[derive(Default)]
pub struct Staging(Option<(Memory, Signal)>);

/// A round in its buffer, before the card has been told to fetch it.
pub struct Staged<'a> {
    round: Round<'a>,
    memory: Memory,
}

/// Cuts transfers into rounds of at most `most_bytes`, or of one piece if that is more.
pub fn rounds<'a>(transfers: &'a [Transfer<'a>], most_bytes: usize) -> Vec<Round<'a>> {
    let mut rounds: Vec<Round<'a>> = Vec::new();
    for transfer in transfers {
        let size = transfer.content.size();
        let rows_at_once = (PIECE_BYTES.min(most_bytes) / size.width).max(1);
        for first in (0..size.height).step_by(rows_at_once) {
            let rows = first..size.height.min(first + rows_at_once);
            let piece = Piece { transfer, rows };
            if rounds
                .last()
                .is_none_or(|round| round.bytes + piece.bytes() > most_bytes)
            {
                rounds.push(Round::default());
            }
            let last = rounds.len() - 1;
            rounds[last].bytes += piece.bytes();
            rounds[last].pieces.push(piece);
        }
    }
    rounds
}

impl Piece<'_> {
    fn row_bytes(&self) -> usize {
        self.transfer.content.size().width
    }

    fn bytes(&self) -> usize {
        self.rows.len() * self.row_bytes()
    }

    /// Where it goes in its buffer on the card.
    fn place(&self) -> usize {
        self.transfer.place + self.rows.start * self.row_bytes()
    }

    fn buffer<'b>(&'b self, arena: &'b Buffer) -> &'b Buffer {
        self.transfer.kept.map_or(arena, |kept| &kept.0.buffer)
    }

    fn write(&self, mut out: WriteOnly<'_, [u8]>) {
        let start = self.rows.start * self.row_bytes();
        let whole = match &self.transfer.content {
            Content::Words(words) => bytemuck::cast_slice(words),
            Content::Pixels(pixels) => match pixels.as_packed_rgb() {
                Some(bytes) if 3 * pixels.size().width == self.row_bytes() => bytes,
                _ => return self.write_row_by_row(*pixels, out),
            },
        };
        out.copy_from_slice(&whole[start..][..self.bytes()]);
    }

    fn write_row_by_row(&self, pixels: Pixels<'_>, mut out: WriteOnly<'_, [u8]>) {
        let mut converted = Vec::new();
        for (number, y) in self.rows.clone().enumerate() {
            let row = pixels.rgb_row(y, &mut converted);
            let start = number * self.row_bytes();
            out.slice(start..start + row.len()).copy_from_slice(row);
        }
    }
}

impl Round<'_> {
    fn write(&self, mut out: WriteOnly<'_, [u8]>, threads: usize) {
        let mut parts = Vec::with_capacity(self.pieces.len());
        for piece in &self.pieces {
            let part = out.split_off(..piece.bytes());
            parts.push((piece, part.expect("the buffer holds the round")));
        }
        let threads = threads.min(self.bytes / BYTES_FOR_A_THREAD);
        helpers::map(threads, parts, |(piece, part)| piece.write(part));
    }

    /// Pieces that follow each other on the card too are copied as one.
    fn record(&self, encoder: &mut CommandEncoder, staging: &Buffer, arena: &Buffer) {
        let follows = |first: &Piece<'_>, second: &Piece<'_>| {
            first.buffer(arena) == second.buffer(arena)
                && first.place() + first.bytes() == second.place()
        };
        let mut start = 0;
        for run in self.pieces.chunk_by(follows) {
            let bytes = run.iter().map(Piece::bytes).sum::<usize>() as u64;
            let place = run[0].place() as u64;
            encoder.copy_buffer_to_buffer(staging, start, run[0].buffer(arena), place, bytes);
            start += bytes;
        }
    }
}

impl Staging {
    /// Writes a round into the buffer, once the card has fetched the one before.
    pub fn stage<'a>(
        &mut self,
        connection: &Connection,
        round: Round<'a>,
        most_bytes: usize,
        threads: usize,
    ) -> Result<Staged<'a>> {
        let large_enough = self
            .0
            .take()
            .filter(|(memory, _)| memory.len() >= round.bytes);
        let (memory, mapped) = match large_enough {
            Some(buffer) => buffer,
            None => {
                let bytes = round
                    .bytes
                    .next_power_of_two()
                    .min(most_bytes)
                    .max(round.bytes);
                let memory = Memory::new(
                    connection,
                    bytes,
                    BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
                )?;
                let mapped = memory.map(connection, MapMode::Write)?;
                (memory, mapped)
            }
        };
        memory.write(connection, &mapped, |out| round.write(out, threads))?;
        Ok(Staged { round, memory })
    }

    /// Has the card fetch a round.
    pub fn send(
        &mut self,
        connection: &Connection,
        staged: Staged<'_>,
        arena: &Buffer,
    ) -> Result<()> {
        let Staged { round, memory } = staged;
        connection.submit(|encoder| round.record(encoder, &memory.buffer, arena))?;
        let mapped = memory.map(connection, MapMode::Write)?;
        self.0 = Some((memory, mapped));
        Ok(())
    }
}
