//! Records all that the GPU does for one group of images, before any of it is done. A script is
//! only data, so writing one is safe, and only running it is not.

use std::ops::Range;

use bytemuck::Pod;
use faceloc_gpu::{MOST_TASKS, Part};

use super::list::List;
use super::upload::{ALIGN, Upload};
use crate::driver::{Event, Function};
use crate::kernels::args::{Prefix, Repack, RepackArgs};
use crate::kernels::{Kernel, cudnn};

/// One of the two [parts](super::phases) of a script. Most scripts have nothing in the first.
#[derive(Clone, Copy)]
pub enum Phase {
    Early,
    Main,
}

/// One thing that the card is told to do.
pub enum Command {
    Launch(Launch),
    Cudnn(cudnn::Call),
}

pub struct Launch {
    pub function: Function,
    pub grid: [usize; 2],
    /// Where its table starts among the script's tables.
    pub table: usize,
    /// The kernel's own arguments, which follow the prefix in its parameter.
    pub args: Vec<u8>,
    /// Without this, the launch may touch anything in the arena.
    pub access: Option<Access>,
}

/// The places that a launch touches, beside those that no later launch writes. Adding to the list
/// of candidates does not count, since launches may do that side by side.
#[derive(Clone, Default)]
pub struct Access {
    pub reads: Vec<Range<u64>>,
    pub writes: Range<u64>,
}

/// The work for one group. Places count bytes from the start of the *arena*, which is the one
/// allocation that the script runs in.
#[derive(Default)]
pub struct Script<'a> {
    /// The events that have to happen before the first command.
    pub waits: Vec<&'a Event>,
    /// What the host has to stage, each with its place.
    pub uploads: Vec<(u64, Upload<'a>)>,
    /// The bytes that are already in pinned memory, each with their place.
    pub copies: Vec<(u64, &'a [u8])>,
    /// The tables of all launches, until the script is finished.
    tables: Vec<u8>,
    /// The place of those tables, once it is.
    pub tables_place: u64,
    pub commands: Vec<(Part, Command)>,
    /// So many of the first uploads belong to the early [phase](super::phases).
    pub early_uploads: usize,
    early_commands: usize,
    pub list: List,
    /// If there are JPEGs, this is the place of a byte for each task. The card sets it if it
    /// refuses the file.
    pub refusals: Option<u64>,
    /// The bytes of the arena that have been given out.
    pub reserved: usize,
}

impl Launch {
    /// The kernel's one parameter, in an arena at this address that has the `tables` at a place.
    pub fn parameter(&self, arena: u64, tables: u64) -> Vec<u8> {
        let table = tables + self.table as u64;
        [bytemuck::bytes_of(&Prefix { arena, table }), &self.args].concat()
    }
}

impl<'a> Script<'a> {
    /// A script that leaves the first bytes of the arena alone.
    pub fn after(reserved: usize) -> Self {
        Self {
            reserved,
            ..Self::default()
        }
    }

    /// Sets `bytes` more bytes of the arena aside, and returns their place.
    pub fn reserve(&mut self, bytes: usize) -> u64 {
        let place = self.reserved;
        self.reserved += bytes.next_multiple_of(ALIGN);
        place as u64
    }

    /// Returns the place that `upload` is copied to, before the commands of its phase.
    pub fn upload(&mut self, upload: Upload<'a>) -> u64 {
        let place = self.reserve(upload.len());
        self.uploads.push((place, upload));
        place
    }

    /// The place of a task's byte among the refusals.
    pub fn refusal(&mut self, job: usize) -> u64 {
        assert!(job < MOST_TASKS);
        let refusals = match self.refusals {
            Some(place) => place,
            None => self.upload(Upload::Bytes(vec![0; MOST_TASKS])),
        };
        self.refusals = Some(refusals);
        refusals + job as u64
    }

    pub fn arena_bytes(&self) -> usize {
        self.reserved + self.tables.len().next_multiple_of(ALIGN)
    }

    /// Makes the tables the last of the uploads. No command may be added after this.
    pub fn finish(&mut self) {
        let tables = std::mem::take(&mut self.tables);
        if !tables.is_empty() {
            self.tables_place = self.upload(Upload::Bytes(tables));
        }
    }

    /// Puts all that has been added so far into the early phase.
    pub fn end_early_phase(&mut self) {
        self.early_uploads = self.uploads.len();
        self.early_commands = self.commands.len();
    }

    pub fn commands_of(&self, phase: Phase) -> &[(Part, Command)] {
        match phase {
            Phase::Early => &self.commands[..self.early_commands],
            Phase::Main => &self.commands[self.early_commands..],
        }
    }

    /// Notes what the launches that `add` adds will touch.
    pub fn with_access(&mut self, access: Access, add: impl FnOnce(&mut Self)) {
        let first = self.commands.len();
        add(self);
        for (_, command) in &mut self.commands[first..] {
            if let Command::Launch(launch) = command {
                launch.access = Some(access.clone());
            }
        }
    }

    /// Adds a launch, unless its grid is empty.
    pub fn launch<Args: Pod, Entry: Pod>(
        &mut self,
        part: Part,
        kernel: &Kernel<Args, Entry>,
        grid: [usize; 2],
        table: &[Entry],
        args: Args,
    ) {
        if grid.contains(&0) {
            return;
        }
        let launch = Launch {
            function: kernel.function().clone(),
            grid,
            table: self.tables.len(),
            args: bytemuck::bytes_of(&args).to_vec(),
            access: None,
        };
        self.commands.push((part, Command::Launch(launch)));
        self.tables.extend_from_slice(bytemuck::cast_slice(table));
    }

    /// Launches a row of blocks for each entry of `table`, long enough for the most `threads` that
    /// any entry needs.
    pub fn launch_each<Args: Pod, Entry: Pod>(
        &mut self,
        part: Part,
        kernel: &Kernel<Args, Entry>,
        table: &[Entry],
        threads: impl Fn(&Entry) -> usize,
        args: Args,
    ) {
        let most_threads = table.iter().map(threads).max().unwrap_or(0);
        let blocks = most_threads.div_ceil(kernel.function().threads());
        self.launch(part, kernel, [blocks, table.len()], table, args);
    }

    /// Launches a kernel that copies within the arena, a pixel to a thread.
    pub fn repack(&mut self, part: Part, kernel: &Kernel<RepackArgs, Repack>, table: &[Repack]) {
        self.launch_each(
            part,
            kernel,
            table,
            |entry| entry.dest.area(),
            RepackArgs::default(),
        );
    }
}
