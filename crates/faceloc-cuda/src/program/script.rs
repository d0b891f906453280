//! All that the GPU does for one group of images, laid out before any of it is done.

use bytemuck::Pod;

use crate::args::{Repack, RepackArgs};
use crate::cudnn;
use crate::device::Kernel;
use crate::upload::Upload;

/// Every part of the arena starts on a multiple of this.
pub const ALIGN: usize = 256;

/// What a step counts toward in a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Upload,
    Upsample,
    Pyramid,
    /// The first and the last layer, counted from 1.
    Layers(usize, usize),
    Candidates,
}

impl Part {
    pub fn name(self) -> String {
        match self {
            Self::Upload => "upload".into(),
            Self::Upsample => "upsample".into(),
            Self::Pyramid => "pyramid".into(),
            Self::Layers(first, last) if first == last => format!("layer {first}"),
            Self::Layers(first, last) => format!("layers {first}-{last}"),
            Self::Candidates => "candidates".into(),
        }
    }
}

pub enum Step {
    Launch { kernel: Kernel, grid: [usize; 2], table: usize, args: Vec<u8> },
    Cudnn(cudnn::Call),
}

#[derive(Default)]
pub struct Program<'a> {
    /// Each with its place in the arena.
    pub uploads: Vec<(u64, Upload<'a>)>,
    /// What needs no staging: its place in the arena, its address in pinned memory, and its length.
    pub copies: Vec<(u64, usize, usize)>,
    /// The tables of all launches. They go after the reserved bytes.
    pub tables: Vec<u8>,
    pub steps: Vec<(Part, Step)>,
    /// The place of the list of candidates.
    pub found: u64,
    pub reserved: usize,
}

impl<'a> Program<'a> {
    /// The place of `bytes` more bytes in the arena.
    pub fn reserve(&mut self, bytes: usize) -> u64 {
        let place = self.reserved;
        self.reserved += bytes.next_multiple_of(ALIGN);
        place as u64
    }

    /// The place that `upload` is copied to before the first step.
    pub fn upload(&mut self, upload: Upload<'a>) -> u64 {
        let place = self.reserve(upload.len());
        self.uploads.push((place, upload));
        place
    }

    pub fn arena_bytes(&self) -> usize {
        self.reserved + self.tables.len()
    }

    pub fn launch<T: Pod>(&mut self, part: Part, kernel: Kernel, grid: [usize; 2], table: &[T], args: impl Pod) {
        if grid[0] * grid[1] > 0 {
            let args = bytemuck::bytes_of(&args).to_vec();
            self.steps.push((part, Step::Launch { kernel, grid, table: self.tables.len(), args }));
            self.tables.extend_from_slice(bytemuck::cast_slice(table));
        }
    }

    /// Launches enough threads for each entry of `table`.
    pub fn launch_each<T: Pod>(
        &mut self,
        part: Part,
        kernel: Kernel,
        table: &[T],
        threads: impl Fn(&T) -> usize,
        args: impl Pod,
    ) {
        let blocks = table.iter().map(threads).max().unwrap_or(0).div_ceil(kernel.threads);
        self.launch(part, kernel, [blocks, table.len()], table, args);
    }

    pub fn repack(&mut self, part: Part, kernel: Kernel, table: &[Repack], foreign: u64) {
        let pixels = |op: &Repack| op.dest.width as usize * op.dest.height as usize;
        self.launch_each(part, kernel, table, pixels, RepackArgs { foreign });
    }
}
