//! Keeps several groups of a batch under way. For as long as the card refuses memory, the groups
//! become smaller.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use faceloc_gpu::{GroupSize, Part, Waiting, too_large};
use faceloc_tensor::{BackendError, Cells};

use super::card::{Card, Flight, Sending};
use super::slots::Loan;
use crate::Result;
use crate::driver::MORE_MEMORY;
use crate::program::{Network, Task, Tiles, write_script};

/// How some tasks are run.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub card: &'a Card,
    pub network: &'a Network,
    pub tiles: Tiles,
    /// Whether to run one part at a time, and time it.
    pub profile: bool,
    pub cancel: Option<&'a AtomicBool>,
}

/// What a batch gives.
pub struct Outcome {
    /// The cells of each task.
    pub cells: Vec<Cells>,
    /// What each part took, if the batch was profiled.
    pub times: Vec<(Part, Duration)>,
}

/// The state of a batch while it runs.
struct Progress<'a> {
    batch: Batch<'a>,
    tasks: Vec<Task<'a>>,
    /// Each group, with the places of its tasks.
    under_way: VecDeque<(Flight<'a>, Vec<usize>)>,
    /// The places of the tasks whose list had too little room.
    overflowed: Vec<usize>,
    /// Whether the next group has already had its second chance.
    has_looked_again: bool,
    outcome: Outcome,
}

impl<'a> Batch<'a> {
    pub fn run(self, tasks: Vec<Task<'a>>) -> Result<Outcome> {
        self.card.connection.check()?;
        let has_cells = |place: &usize| self.network.cells(tasks[*place].plan) > 0;
        let mut places: Vec<usize> = (0..tasks.len()).filter(has_cells).collect();
        let mut progress = Progress {
            batch: self,
            under_way: VecDeque::new(),
            overflowed: Vec::new(),
            has_looked_again: false,
            outcome: Outcome {
                cells: vec![Cells::default(); tasks.len()],
                times: Vec::new(),
            },
            tasks,
        };
        while !places.is_empty() {
            progress.run_all(&places)?;
            places = std::mem::take(&mut progress.overflowed);
        }
        Ok(progress.outcome)
    }
}

impl<'a> Progress<'a> {
    fn run_all(&mut self, places: &[usize]) -> Result<()> {
        let Batch { card, network, .. } = self.batch;
        let work = |place: usize| faceloc_gpu::work(network.layout(), self.tasks[place].plan);
        let works = places.iter().map(|&place| (place, work(place)));
        // Smaller groups would overlap more, but each dispatch costs more than that would gain.
        let mut waiting = Waiting::new(works, GroupSize::Full);
        while !waiting.is_empty() {
            if self
                .batch
                .cancel
                .is_some_and(|flag| flag.load(Ordering::Relaxed))
            {
                return Err(BackendError::cancelled());
            }
            let loan = if self.under_way.is_empty() {
                Some(card.slots.lend())
            } else {
                card.slots.lend_spare()
            };
            match loan {
                Some(loan) => self.start_next(&mut waiting, loan)?,
                None => self.finish_oldest()?,
            }
        }
        self.finish_all()
    }

    /// Starts the next group, or else prepares for another try.
    fn start_next(&mut self, waiting: &mut Waiting, loan: Loan<'a>) -> Result<()> {
        let Batch {
            card,
            network,
            tiles,
            ..
        } = self.batch;
        let budget = card.budget();
        let group = waiting.next_group(budget, |place| network.bytes(&self.tasks[place]));
        let tasks: Vec<Task<'a>> = group.iter().map(|&place| self.tasks[place]).collect();
        let Some((script, list)) = write_script(network, &tasks, budget, tiles) else {
            return self
                .look_again(too_large(tasks[0].plan.levels[0].size, budget).fix(MORE_MEMORY));
        };
        let sending = Sending {
            cancel: self.batch.cancel,
            times: self.batch.profile.then_some(&mut self.outcome.times),
        };
        match card.send(loan, &script, list, sending) {
            Ok(flight) => {
                waiting.remove(&group);
                self.under_way.push_back((flight, group));
                self.has_looked_again = false;
                card.allowance.granted(script.bytes());
                Ok(())
            }
            Err(error) if error.is_out_of_memory() => {
                log::debug!("{error}");
                card.allowance.refused(script.bytes());
                self.finish_all()
            }
            Err(error) => Err(error),
        }
    }

    /// Gives an image that does not fit its second chance, or else the `error`.
    fn look_again(&mut self, error: BackendError) -> Result<()> {
        if std::mem::replace(&mut self.has_looked_again, true) {
            return Err(error);
        }
        self.batch.card.keeper.give_way();
        self.batch.card.allowance.look_again();
        Ok(())
    }

    fn finish_oldest(&mut self) -> Result<()> {
        let Some((flight, group)) = self.under_way.pop_front() else {
            return Ok(());
        };
        let Some(all_cells) = flight.finish(self.batch.card.connection)? else {
            return self.note_overflow(group);
        };
        for (place, cells) in group.into_iter().zip(all_cells) {
            self.outcome.cells[place] = cells;
        }
        Ok(())
    }

    fn note_overflow(&mut self, group: Vec<usize>) -> Result<()> {
        if group.iter().all(|&place| self.tasks[place].lists_all) {
            return Err(BackendError::new(
                "the GPU gave more candidates than there are cells",
            ));
        }
        for place in group {
            self.tasks[place].lists_all = true;
            self.overflowed.push(place);
        }
        Ok(())
    }

    fn finish_all(&mut self) -> Result<()> {
        while !self.under_way.is_empty() {
            self.finish_oldest()?;
        }
        Ok(())
    }
}
