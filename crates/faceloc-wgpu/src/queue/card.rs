//! A card as one detector uses it, and the sending of a whole script to it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use faceloc_gpu::Part;
use faceloc_tensor::{Cells, DeviceOptions};
use wgpu::{BufferUsages, DeviceType, MapMode};

use super::allowance::{Allowance, SetAside};
use super::kept::Keeper;
use super::slots::{Loan, SLOTS, Slots};
use super::staging::{self, Staging};
use super::stopwatch;
use super::submissions::{self, Bound, MOST_DISPATCHES};
use crate::Result;
use crate::driver::{ARGS_BYTES, Connection, Memory, ReadOnly, Signal};
use crate::program::{List, Picture, Script};

/// More memory than this gains nothing on a card. A GPU that shares the host's takes less.
const USEFUL_ON_A_CARD: usize = 3 << 30;
const USEFUL_WHEN_SHARED: usize = 1 << 30;

/// Each slot stages at most this part of the budget at a time, and no more than the limit.
const STAGING_SHARE: usize = 32;
const MOST_STAGED_BYTES: usize = 64 << 20;
const LEAST_STAGED_BYTES: usize = 64 << 10;

/// More threads than these do not fill the bus any faster.
const MOST_THREADS: usize = 8;

pub struct Card {
    pub connection: &'static Connection,
    pub allowance: Arc<Allowance>,
    pub keeper: Arc<Keeper>,
    pub slots: Slots,
    /// Whoever holds this may submit scripts.
    arena: Mutex<Option<Memory>>,
    largest_arena: usize,
    args: Memory,
    nothing: ReadOnly,
    /// The part of the budget for the slots' staging.
    for_staging: SetAside,
    /// The most threads that copy or compile for one caller.
    pub threads: usize,
    /// This is the last field, so that it sees all the others freed.
    _sweeper: Sweeper,
}

/// Has the connection free what was dropped, which it otherwise does only when it is next used.
struct Sweeper(&'static Connection);

/// How a script is sent.
#[derive(Default)]
pub struct Sending<'a> {
    pub cancel: Option<&'a AtomicBool>,
    /// With this, the parts run one at a time, and it gets what each took.
    pub times: Option<&'a mut Vec<(Part, Duration)>>,
}

/// A script that is under way.
pub struct Flight<'a> {
    loan: Loan<'a>,
    list: List,
    readback: Memory,
    mapped: Signal,
}

impl Card {
    pub fn open(connection: &'static Connection, options: &DeviceOptions) -> Result<Arc<Self>> {
        let useful = match connection.kind {
            DeviceType::DiscreteGpu => USEFUL_ON_A_CARD,
            _ => USEFUL_WHEN_SHARED,
        };
        // A user who allows more gets it, for images that would not fit otherwise.
        let allowance = Allowance::new(options.memory, options.memory.unwrap_or(useful));
        let staged = (allowance.whole / STAGING_SHARE).clamp(LEAST_STAGED_BYTES, MOST_STAGED_BYTES);
        let args_usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        Ok(Arc::new(Self {
            connection,
            keeper: Keeper::new(connection, &allowance),
            slots: Slots::new(),
            arena: Mutex::default(),
            largest_arena: Connection::largest_buffer_within(&connection.device.limits()),
            args: Memory::new(connection, MOST_DISPATCHES * ARGS_BYTES, args_usage)?,
            nothing: ReadOnly::new(connection, 0)?,
            for_staging: allowance.set_aside(SLOTS * staged),
            allowance,
            threads: options.threads.min(MOST_THREADS),
            _sweeper: Sweeper(connection),
        }))
    }

    /// The bytes that a script may take now.
    pub fn budget(&self) -> usize {
        self.allowance.bytes().min(self.largest_arena)
    }

    /// The most bytes that one slot stages at a time.
    pub fn most_staged(&self) -> usize {
        self.for_staging.bytes / SLOTS
    }

    /// Starts a script, whose list then comes back through the slot.
    pub fn send<'a>(
        &self,
        mut loan: Loan<'a>,
        script: &Script<'_>,
        list: List,
        mut sending: Sending<'_>,
    ) -> Result<Flight<'a>> {
        let connection = self.connection;
        let readback = match loan.slot.readback.take() {
            Some(memory) if memory.len() >= list.bytes() => memory,
            _ => Memory::for_reading(connection, list.bytes())?,
        };
        let start = Instant::now();
        let staging = &mut loan.slot.staging;
        let stage = |staging: &mut Staging, round| {
            staging.stage(connection, round, self.most_staged(), self.threads)
        };
        // The first round is mostly the only one, and is staged while others may use the arena.
        let mut rounds = staging::rounds(&script.transfers, self.most_staged()).into_iter();
        let first = rounds
            .next()
            .map(|round| stage(staging, round))
            .transpose()?;

        let mut held = self.arena.lock().unwrap_or_else(PoisonError::into_inner);
        let arena = self.arena_of(&mut held, script.bytes())?;
        if let Some(staged) = first {
            staging.send(connection, staged, &arena.buffer)?;
        }
        for round in rounds {
            let staged = stage(staging, round)?;
            staging.send(connection, staged, &arena.buffer)?;
        }
        if let Some(times) = &mut sending.times {
            connection.settle()?;
            times.push((Part::Upload, start.elapsed()));
        }
        self.launch(script, arena, (&list, &readback), sending)?;
        drop(held);
        Ok(Flight {
            mapped: readback.map(connection, MapMode::Read)?,
            loan,
            list,
            readback,
        })
    }

    /// The arena, which is made anew if it has fewer than `bytes` or more than the budget allows.
    fn arena_of<'m>(&self, held: &'m mut Option<Memory>, bytes: usize) -> Result<&'m Memory> {
        let budget = self.budget().max(bytes).next_multiple_of(Memory::GRAIN);
        match held.take() {
            Some(arena) if (bytes..=budget).contains(&arena.len()) => return Ok(held.insert(arena)),
            Some(arena) => {
                drop(arena);
                self.connection.settle()?;
            }
            None => {}
        }
        // Room to spare keeps a folder of mixed sizes from allocating for every other photo.
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let mut arena = Memory::new(self.connection, (bytes + bytes / 4).min(budget), usage)?;
        arena.bind_as_arena(self.connection, &self.args)?;
        Ok(held.insert(arena))
    }

    /// Submits a script's copies and launches, and then the copy of its list.
    fn launch(
        &self,
        script: &Script<'_>,
        arena: &Memory,
        (list, readback): (&List, &Memory),
        sending: Sending<'_>,
    ) -> Result<()> {
        let connection = self.connection;
        connection.submit(|encoder| {
            encoder.clear_buffer(
                &arena.buffer,
                list.place as u64,
                Some(size_of::<u32>() as u64),
            );
            for (kept, picture) in &script.copies {
                let bytes = Picture::bytes(picture.size()) as u64;
                encoder.copy_buffer_to_buffer(
                    &kept.0.buffer,
                    0,
                    &arena.buffer,
                    picture.place() as u64,
                    bytes,
                );
            }
        })?;
        let bound = Bound {
            arena,
            args: &self.args,
            nothing: &self.nothing.0,
        };
        let planned = submissions::plan(&script.launches, submissions::most_work(connection.kind));
        match sending.times {
            Some(times) => times.extend(stopwatch::time_parts(connection, &planned, &bound)?),
            None => submissions::send(connection, &planned, &bound, sending.cancel)?,
        }
        connection.submit(|encoder| {
            let place = list.place as u64;
            encoder.copy_buffer_to_buffer(
                &arena.buffer,
                place,
                &readback.buffer,
                0,
                list.bytes() as u64,
            );
        })?;
        Ok(())
    }
}

impl Flight<'_> {
    /// Waits for each image's cells. Gives `None` if the list had too little room.
    pub fn finish(mut self, connection: &Connection) -> Result<Option<Vec<Cells>>> {
        let read = |copy: &[u8]| self.list.read(copy);
        let cells = self.readback.read(connection, &self.mapped, read)?;
        self.loan.slot.readback = Some(self.readback);
        cells
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        // A connection that has failed has nothing more to free.
        let _ = self.0.settle();
    }
}
