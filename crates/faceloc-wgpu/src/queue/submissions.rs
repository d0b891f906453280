//! Cuts launches into dispatches, and gathers those into submissions.
//!
//! Windows resets a card that spends two seconds on one submission, and the screen stands still
//! meanwhile. So each submission has a limited amount of work, however large the image is.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};
use faceloc_tensor::BackendError;
use wgpu::{ComputePass, ComputePipeline, DeviceType};

use crate::Result;
use crate::driver::{ARGS_BYTES, Connection, Memory, Signal};
use crate::program::{Launch, MOST_ARGS_WORDS};

/// The most dispatches in a submission.
pub const MOST_DISPATCHES: usize = 256;

/// No adapter has to take more workgroups in one dispatch.
const MOST_GROUPS: usize = 65_535;

/// A cancelled run ends after this many submissions at most.
const MOST_UNDER_WAY: usize = 4;

const MOST_SHARES: usize = ARGS_BYTES / size_of::<ShareArgs>();

/// Some workgroups of a launch.
pub struct Share<'a> {
    pub launch: &'a Launch<'a>,
    pub groups: Range<usize>,
}

/// Shares of launches that differ only in their arguments. There is at least one.
pub struct Dispatch<'a> {
    pub shares: Vec<Share<'a>>,
}

/// A share as `shaders/common/basics.wgsl` has it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ShareArgs {
    first_group: u32,
    groups: u32,
    unused: [u32; 2],
    args: [u32; MOST_ARGS_WORDS],
}

impl<'a> Dispatch<'a> {
    /// The first launch, whose kernel, part and weights are those of all.
    pub fn launch(&self) -> &'a Launch<'a> {
        self.shares[0].launch
    }

    pub fn groups(&self) -> usize {
        self.shares.iter().map(|share| share.groups.len()).sum()
    }

    fn has_room_for(&self, share: &Share<'_>) -> bool {
        let groups = self.groups() + share.groups.len();
        share.launch.joins_the_last && self.shares.len() < MOST_SHARES && groups <= MOST_GROUPS
    }

    fn args(&self) -> [ShareArgs; MOST_SHARES] {
        let mut all = [ShareArgs::zeroed(); MOST_SHARES];
        for (args, Share { launch, groups }) in all.iter_mut().zip(&self.shares) {
            args.first_group = groups.start as u32;
            args.groups = groups.len() as u32;
            args.args = launch.args;
        }
        all
    }
}

/// The most work in a submission, counted in products. An H100 does a card's share in 2 ms, so one
/// that is a hundred times slower takes a tenth of the watchdog's time.
pub fn most_work(kind: DeviceType) -> usize {
    match kind {
        DeviceType::DiscreteGpu => 32_000_000_000,
        _ => 8_000_000_000,
    }
}

/// The dispatches of each submission.
pub fn plan<'a>(launches: &'a [Launch<'a>], most_work: usize) -> Vec<Vec<Dispatch<'a>>> {
    let mut submissions = Vec::new();
    let mut current: Vec<Dispatch<'a>> = Vec::new();
    let mut work = 0;
    for share in launches.iter().flat_map(|launch| shares(launch, most_work)) {
        let own_work = share.groups.len() * share.launch.group_work;
        let is_full = work + own_work > most_work || current.len() == MOST_DISPATCHES;
        if is_full && !current.is_empty() {
            submissions.push(std::mem::take(&mut current));
            work = 0;
        }
        work += own_work;
        match current.last_mut() {
            Some(last) if last.has_room_for(&share) => last.shares.push(share),
            _ => current.push(Dispatch {
                shares: vec![share],
            }),
        }
    }
    submissions.push(current);
    submissions
}

/// Cuts a launch into equal shares. Those waste the least, since the card idles at the end of each.
fn shares<'a>(launch: &'a Launch<'a>, most_work: usize) -> impl Iterator<Item = Share<'a>> {
    let most_groups = (most_work / launch.group_work.max(1)).clamp(1, MOST_GROUPS);
    let at_once = launch.groups.div_ceil(launch.groups.div_ceil(most_groups));
    (0..launch.groups).step_by(at_once).map(move |first| Share {
        launch,
        groups: first..launch.groups.min(first + at_once),
    })
}

/// Sends the submissions that were planned, and keeps a few of them under way.
pub fn send(
    connection: &Connection,
    planned: &[Vec<Dispatch<'_>>],
    bound: &Bound<'_>,
    cancel: Option<&AtomicBool>,
) -> Result<()> {
    let mut under_way = VecDeque::new();
    for dispatches in planned {
        if under_way.len() == MOST_UNDER_WAY
            && let Some(oldest) = under_way.pop_front()
        {
            connection.wait(&oldest)?;
        }
        if cancel.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(BackendError::cancelled());
        }
        under_way.push_back(Prepared::new(connection, dispatches, bound)?.submit(connection)?);
    }
    Ok(())
}

/// The buffers that every dispatch binds.
pub struct Bound<'a> {
    pub arena: &'a Memory,
    pub args: &'a Memory,
    /// This stands in group 1 for a launch that reads nothing there.
    pub nothing: &'a Memory,
}

/// Dispatches whose shaders are compiled, and whose arguments go with the next submission.
pub struct Prepared<'a> {
    dispatches: &'a [Dispatch<'a>],
    pipelines: Vec<&'a ComputePipeline>,
    bound: &'a Bound<'a>,
}

impl<'a> Prepared<'a> {
    pub fn new(
        connection: &Connection,
        dispatches: &'a [Dispatch<'a>],
        bound: &'a Bound<'a>,
    ) -> Result<Self> {
        let mut pipelines = Vec::with_capacity(dispatches.len());
        for dispatch in dispatches {
            pipelines.push(dispatch.launch().kernel.pipeline(connection)?);
        }
        let all_args: Vec<_> = dispatches.iter().map(Dispatch::args).collect();
        let bytes = bytemuck::cast_slice(all_args.as_flattened());
        connection.guarded(|| connection.queue.write_buffer(&bound.args.buffer, 0, bytes))?;
        Ok(Self {
            dispatches,
            pipelines,
            bound,
        })
    }

    pub fn submit(&self, connection: &Connection) -> Result<Signal> {
        connection.submit(|encoder| self.record(encoder.begin_compute_pass(&Default::default())))
    }

    pub fn record(&self, mut pass: ComputePass<'_>) {
        let Bound { arena, nothing, .. } = *self.bound;
        for (number, dispatch) in self.dispatches.iter().enumerate() {
            let read_only = dispatch
                .launch()
                .read_only
                .map_or(nothing, |buffer| &buffer.0);
            pass.set_pipeline(self.pipelines[number]);
            pass.set_bind_group(0, arena.bindings(), &[(number * ARGS_BYTES) as u32]);
            pass.set_bind_group(1, read_only.bindings(), &[]);
            pass.dispatch_workgroups(dispatch.groups() as u32, 1, 1);
        }
    }
}
