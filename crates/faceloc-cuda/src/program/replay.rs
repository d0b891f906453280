//! Turns a search that comes again and again, as a camera's does, into a graph of launches for
//! each of its phases.

use std::ops::Range;
use std::sync::Arc;

use super::lane::Lane;
use super::script::{Access, Command, Launch, Phase};
use super::search::Search;
use crate::driver::{Context, Current, GraphBuilder, LaunchGraph};
use crate::problem::Result;

/// Making a graph takes about as long as a few runs, so a search first has to run this often.
const RUNS_BEFORE_GRAPH: usize = 3;

/// A search with more launches than this is in bands, and so long that its gaps do not matter.
const MOST_LAUNCHES: usize = 512;

/// A search whose uploads are in a slot's arena.
pub struct Replay {
    /// These are by phase. They come first, so that they are freed before their kernels.
    graphs: [Option<LaunchGraph>; 2],
    pub search: Arc<Search>,
    runs: usize,
}

impl Replay {
    pub fn new(search: Arc<Search>) -> Self {
        Self {
            graphs: [None, None],
            search,
            runs: 0,
        }
    }

    /// Queues one phase of the search.
    ///
    /// # Safety
    /// The promises of [`Lane::send`] hold for that phase, in the search's own arena.
    pub unsafe fn send(&self, phase: Phase, lane: &mut Lane, current: &Current<'_>) -> Result<()> {
        let Search { script, arena, .. } = &*self.search;
        match &self.graphs[phase as usize] {
            // SAFETY: the caller's promise, and the graph has the phase's launches.
            Some(graph) if !lane.is_profiling() => unsafe { graph.launch(current, &lane.stream) },
            // SAFETY: the caller's promise.
            _ => unsafe { lane.send(script, phase, *arena, current) },
        }
    }

    /// Counts a run, and makes the graphs once that is due. Without them the launches are sent
    /// singly, so a failure costs only time.
    pub fn note_run(&mut self, context: &Arc<Context>, current: &Current<'_>) {
        self.runs += 1;
        if self.runs != RUNS_BEFORE_GRAPH {
            return;
        }
        for phase in [Phase::Early, Phase::Main] {
            match self.make_graph(phase, context, current) {
                Ok(graph) => self.graphs[phase as usize] = graph,
                Err(problem) => log::debug!("launches are not replayed as a graph: {problem}"),
            }
        }
    }

    fn make_graph(
        &self,
        phase: Phase,
        context: &Arc<Context>,
        current: &Current<'_>,
    ) -> Result<Option<LaunchGraph>> {
        let Search { script, arena, .. } = &*self.search;
        let mut launches = Vec::new();
        for (_, command) in script.commands_of(phase) {
            match command {
                Command::Launch(launch) if launches.len() < MOST_LAUNCHES => launches.push(launch),
                Command::Launch(_) | Command::Cudnn(_) => return Ok(None),
            }
        }
        if launches.is_empty() {
            return Ok(None);
        }
        let Some(mut builder) = GraphBuilder::new(context, current)? else {
            return Ok(None);
        };
        let accesses: Vec<_> = launches
            .iter()
            .map(|launch| launch.access.as_ref())
            .collect();
        for (launch, after) in launches.into_iter().zip(predecessors(&accesses)) {
            let Launch { function, grid, .. } = launch;
            let parameter = launch.parameter(*arena, script.tables_place);
            builder.add(function, *grid, &parameter, &after)?;
        }
        builder.finish().map(Some)
    }
}

/// For each launch, the earlier ones that it has to wait for. Those that another of them waits for
/// anyway are left out. So a network's heads run side by side.
fn predecessors(accesses: &[Option<&Access>]) -> Vec<Vec<usize>> {
    let mut all: Vec<Vec<usize>> = Vec::new();
    for (number, &access) in accesses.iter().enumerate() {
        let mut direct = Vec::new();
        let mut is_waited_for = vec![false; number];
        for earlier in (0..number).rev() {
            if !is_waited_for[earlier] {
                if !conflict(accesses[earlier], access) {
                    continue;
                }
                direct.push(earlier);
            }
            for &indirect in &all[earlier] {
                is_waited_for[indirect] = true;
            }
        }
        all.push(direct);
    }
    all
}

/// Whether one of two launches may write what the other touches.
fn conflict(first: Option<&Access>, second: Option<&Access>) -> bool {
    let (Some(first), Some(second)) = (first, second) else {
        return true;
    };
    let overlap = |a: &Range<u64>, b: &Range<u64>| a.start.max(b.start) < a.end.min(b.end);
    let disturbs = |writer: &Access, other: &Access| {
        let mut touched = other.reads.iter().chain([&other.writes]);
        touched.any(|place| overlap(place, &writer.writes))
    };
    disturbs(first, second) || disturbs(second, first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_waits_for_those_whose_maps_it_reads_or_overwrites() {
        let map = |number: u64| 10 * number..10 * number + 10;
        let step = |from: u64, to: u64| Access {
            reads: vec![map(from)],
            writes: map(to),
        };
        // Two heads read the first layer's map, and the last step then overwrites it.
        let steps = [step(0, 1), step(1, 2), step(1, 3), step(2, 4), step(4, 1)];
        let mut accesses = vec![None];
        accesses.extend(steps.iter().map(Some));
        accesses.push(None);
        let expected: [&[usize]; 7] = [&[], &[0], &[1], &[1], &[2], &[4, 3], &[5]];
        assert_eq!(predecessors(&accesses), expected);
    }
}
