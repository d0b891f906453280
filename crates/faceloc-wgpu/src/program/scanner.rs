//! Reads score maps out into the list of candidates. The list's first word is its length, and the
//! entries follow.

use bytemuck::{Pod, Zeroable};
use faceloc_gpu::{CellFormat, Part, Readout, Wanted, WantedRows};
use faceloc_tensor::{Cells, Size};

use super::args::{Stack, WORD};
use super::script::{Launch, Script, VECTOR_WORK};
use super::task::Task;
use crate::Result;
use crate::driver::Kernel;
use crate::shaders::Shader;

/// A list is read back whole, so at first it has room for only this part of an image's cells, or
/// for [`LEAST_ROOM`]. A group that has more candidates is run again with room for all.
const ROOM_SHARE: usize = 16;
const LEAST_ROOM: usize = 1024;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Args {
    scores: Stack,
    details: Stack,
    images: u32,
    first_job: u32,
    level_and_head: u32,
    score_channels: u32,
    first_detail: u32,
    detail_channels: u32,
    threshold: f32,
    first_row: u32,
    rows: u32,
    reported_row: u32,
    list: u32,
    room: u32,
}

pub struct Scanner {
    pub kernel: Kernel,
    format: CellFormat,
}

/// A list in an arena.
pub struct List {
    pub place: usize,
    /// The entries that it has room for.
    room: usize,
    format: CellFormat,
    jobs: Vec<Wanted>,
}

/// The first maps of a stack that have one number in their images.
#[derive(Clone, Copy)]
pub struct Level {
    /// The place of the stack's first image in its group.
    pub first_job: usize,
    pub images: usize,
    pub number: usize,
    pub size: Size,
}

/// What one head has computed for a level.
pub struct HeadMaps<'a> {
    pub readout: &'a Readout,
    pub scores: Stack,
    pub details: Stack,
    pub wanted: WantedRows,
}

impl Scanner {
    pub fn new(format: CellFormat) -> Self {
        let kernel = Kernel::new(Shader::new("layers/scan.wgsl").sharing_if(true));
        Self { kernel, format }
    }

    /// The entries that a task with so many cells gets room for.
    pub fn room(task: &Task<'_>, cells: usize) -> usize {
        if task.lists_all {
            return cells;
        }
        (cells / ROOM_SHARE).max(LEAST_ROOM).min(cells)
    }

    pub fn bytes(&self, room: usize) -> usize {
        list_bytes(&self.format, room)
    }

    pub fn reserve(&self, script: &mut Script<'_>, tasks: &[Task<'_>], room: usize) -> List {
        let wanted = |task: &Task<'_>| Wanted {
            levels: task.plan.levels.len(),
            threshold: task.threshold,
        };
        List {
            place: script.reserve(self.bytes(room)),
            room,
            format: self.format.clone(),
            jobs: tasks.iter().map(wanted).collect(),
        }
    }

    pub fn scan(&self, list: &List, level: Level, head: HeadMaps<'_>) -> Launch<'_> {
        let Readout {
            scores, details, ..
        } = head.readout;
        let details = details.as_ref().map_or(0..0, |part| part.channels.clone());
        let rows = head.wanted.rows;
        let args = Args {
            images: level.images as u32,
            first_job: level.first_job as u32,
            level_and_head: ((level.number << 16) | head.readout.head) as u32,
            scores: head.scores,
            details: head.details,
            score_channels: scores.channels.len() as u32,
            first_detail: details.start as u32,
            detail_channels: details.len() as u32,
            // A shader may assume that it meets no infinity.
            threshold: Wanted::lowest_threshold(&list.jobs).clamp(f32::MIN, f32::MAX),
            first_row: rows.start as u32,
            rows: rows.len() as u32,
            reported_row: head.wanted.first_row as u32,
            list: (list.place / WORD) as u32,
            room: list.room as u32,
        };
        let cells = level.images * rows.len() * head.scores.width as usize;
        let threads = cells * scores.channels.len();
        Launch::new(&self.kernel, Part::Candidates, threads, VECTOR_WORK).with_args(args)
    }
}

fn list_bytes(format: &CellFormat, room: usize) -> usize {
    (1 + room * format.entry_words()) * WORD
}

impl List {
    pub fn bytes(&self) -> usize {
        list_bytes(&self.format, self.room)
    }

    /// Each job's cells, from a copy of the list. Gives `None` if the list had too little room.
    pub fn read(&self, copy: &[u8]) -> Result<Option<Vec<Cells>>> {
        let words: &[u32] = bytemuck::cast_slice(&copy[..self.bytes()]);
        let count = words[0] as usize;
        if count > self.room {
            return Ok(None);
        }
        let entries = &words[1..][..count * self.format.entry_words()];
        self.format.read(&self.jobs, entries).map(Some)
    }
}
