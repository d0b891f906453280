//! All that the GPU does for one group of images, laid out before any of it is done. It is only data: what is
//! unsafe is to run it.

use bytemuck::Pod;

use super::list::List;
use super::upload::{ALIGN, Upload};
use crate::driver::Function;
use crate::kernels::args::{Repack, RepackArgs};
use crate::kernels::{Kernel, cudnn};

/// The most images in one script.
pub const MOST_TASKS: usize = 256;

/// What a step counts toward in a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Upload,
    Upsample,
    Pyramid,
    /// The first and the last layer, counted from 1.
    Layers(usize, usize),
    /// Counted from 1.
    Head(usize),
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
            Self::Head(number) => format!("head {number}"),
            Self::Candidates => "candidates".into(),
        }
    }
}

pub enum Step {
    Launch {
        function: Function,
        grid: [usize; 2],
        table: usize,
        args: Vec<u8>,
    },
    Cudnn(cudnn::Call),
}

#[derive(Default)]
pub struct Script<'a> {
    /// Each with its place in the arena.
    pub uploads: Vec<(u64, Upload<'a>)>,
    /// What needs no staging: its place in the arena, and its bytes in pinned memory.
    pub copies: Vec<(u64, &'a [u8])>,
    /// The tables of all launches. They go after the reserved bytes.
    pub tables: Vec<u8>,
    pub steps: Vec<(Part, Step)>,
    pub list: List,
    /// If there are JPEGs: the place of a byte for each task, which the card sets if it refuses the file.
    pub refusals: Option<u64>,
    pub reserved: usize,
}

impl<'a> Script<'a> {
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

    /// The place of a task's byte among the refusals.
    pub fn refusal(&mut self, job: usize) -> u64 {
        assert!(job < MOST_TASKS);
        let place = self
            .refusals
            .unwrap_or_else(|| self.upload(Upload::Bytes(vec![0; MOST_TASKS])));
        *self.refusals.insert(place) + job as u64
    }

    pub fn arena_bytes(&self) -> usize {
        self.reserved + self.tables.len()
    }

    pub fn launch<Args: Pod, Entry: Pod>(
        &mut self,
        part: Part,
        kernel: &Kernel<Args, Entry>,
        grid: [usize; 2],
        table: &[Entry],
        args: Args,
    ) {
        if grid[0] * grid[1] > 0 {
            let function = kernel.function().clone();
            let args = bytemuck::bytes_of(&args).to_vec();
            self.steps.push((
                part,
                Step::Launch {
                    function,
                    grid,
                    table: self.tables.len(),
                    args,
                },
            ));
            self.tables.extend_from_slice(bytemuck::cast_slice(table));
        }
    }

    /// Launches enough threads for each entry of `table`.
    pub fn launch_each<Args: Pod, Entry: Pod>(
        &mut self,
        part: Part,
        kernel: &Kernel<Args, Entry>,
        table: &[Entry],
        threads: impl Fn(&Entry) -> usize,
        args: Args,
    ) {
        let blocks = table
            .iter()
            .map(threads)
            .max()
            .unwrap_or(0)
            .div_ceil(kernel.function().threads());
        self.launch(part, kernel, [blocks, table.len()], table, args);
    }

    pub fn repack(
        &mut self,
        part: Part,
        kernel: &Kernel<RepackArgs, Repack>,
        table: &[Repack],
        foreign: u64,
    ) {
        self.launch_each(
            part,
            kernel,
            table,
            |op| op.dest.area(),
            RepackArgs { foreign },
        );
    }
}
