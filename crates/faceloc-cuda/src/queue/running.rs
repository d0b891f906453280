//! Keeps several groups of a batch under way. For as long as the card refuses memory, the groups
//! become smaller.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use faceloc_gpu::{Part, Waiting, too_large};
use faceloc_tensor::Cells;

use super::grouping::{is_staged, waiting};
use super::keeping::Keeper;
use super::slots::{Loan, SLOTS_FOR_A_CALLER, Slots};
use crate::problem::{MORE_MEMORY, Problem, Result};
use crate::program::{Goal, Helpers, Network, Slot, Task};

/// What a batch gives.
pub struct Outcome {
    /// The cells of each task.
    pub cells: Vec<Cells>,
    /// The places of the tasks whose JPEGs the card has refused. Their cells mean nothing.
    pub refused: Vec<usize>,
    /// What each part took, if the batch was profiled.
    pub times: Vec<(Part, Duration)>,
}

/// Some tasks, and what runs them.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// These belong to the card that has the network and any stored image.
    pub slots: &'a Slots,
    pub keeper: &'a Keeper,
    pub network: &'a Network,
    pub tasks: &'a [Task<'a>],
    /// The threads that stage pixels.
    pub helpers: Option<&'a dyn Helpers>,
    pub goal: Goal,
    /// Whether to run one group at a time, and time its parts.
    pub profile: bool,
    /// Once this is set, no further group starts.
    pub cancel: Option<&'a AtomicBool>,
}

/// Why a group has not started.
enum Setback {
    /// The group's one image is over the budget, even in bands.
    TooLarge(Problem),
    /// The card did not have these bytes, though the budget did.
    Refused(usize, Problem),
    Failed(Problem),
}

impl Setback {
    /// The setback for a problem that the driver had with a group of so many bytes.
    fn of(problem: Problem, bytes: usize) -> Self {
        if problem.is_out_of_memory() {
            return Self::Refused(bytes, problem);
        }
        Self::Failed(problem)
    }
}

/// The state of a batch while it runs.
struct Progress<'a> {
    batch: Batch<'a>,
    waiting: Waiting,
    /// Each group's slot, and the places of its tasks.
    under_way: VecDeque<(Loan<'a>, Vec<usize>)>,
    /// Whether the next group has already had its second chance.
    has_looked_again: bool,
    outcome: Outcome,
}

impl Batch<'_> {
    pub fn run(self) -> Result<Outcome> {
        let overlap = is_staged(self.tasks) && !self.profile;
        let mut progress = Progress {
            batch: self,
            waiting: waiting(self.network, self.tasks, overlap),
            under_way: VecDeque::new(),
            has_looked_again: false,
            outcome: Outcome {
                cells: vec![Cells::default(); self.tasks.len()],
                refused: Vec::new(),
                times: Vec::new(),
            },
        };
        while !progress.waiting.is_empty() {
            if self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                // Dropping the loans waits for the groups that are under way.
                return Err(Problem::cancelled());
            }
            let Some(loan) = progress.borrow_slot() else {
                progress.finish_oldest()?;
                continue;
            };
            if let Err(setback) = progress.start_next(loan) {
                progress.recover(setback)?;
            }
        }
        progress.finish_all()?;
        Ok(progress.outcome)
    }
}

impl<'a> Progress<'a> {
    /// Returns `None` if one of this batch's own groups has to finish first.
    fn borrow_slot(&self) -> Option<Loan<'a>> {
        let most = if self.batch.profile {
            1
        } else {
            SLOTS_FOR_A_CALLER
        };
        if self.under_way.len() >= most {
            return None;
        }
        self.batch
            .slots
            .lend(self.batch.network.id, self.under_way.is_empty())
    }

    fn start_next(&mut self, mut loan: Loan<'a>) -> std::result::Result<(), Setback> {
        let bytes_of = |index: usize| self.batch.network.bytes(&self.batch.tasks[index]);
        let group = self.waiting.next_group(loan.budget(), bytes_of);
        let tasks: Vec<Task<'a>> = group.iter().map(|&index| self.batch.tasks[index]).collect();
        let bytes = self.send(&mut loan, &tasks)?;
        self.waiting.remove(&group);
        self.under_way.push_back((loan, group));
        self.has_looked_again = false;
        self.batch.slots.granted(bytes).map_err(Setback::Failed)
    }

    /// Starts a group on a slot, and returns the bytes that it takes there.
    fn send(&self, loan: &mut Loan<'a>, tasks: &[Task<'a>]) -> std::result::Result<usize, Setback> {
        let Batch {
            network,
            helpers,
            goal,
            profile,
            ..
        } = self.batch;
        let budget = loan.budget();
        let write = |slot: &Slot| {
            let scripts = network.scripts(
                tasks,
                slot.arena_address(),
                budget,
                slot.last_search(),
                goal,
            );
            scripts.ok_or_else(|| {
                Setback::TooLarge(too_large(tasks[0].plan.levels[0].size, budget).fix(MORE_MEMORY))
            })
        };
        let slot = loan
            .slot()
            .map_err(|problem| Setback::of(problem, budget))?;
        let mut scripts = write(slot)?;
        let bytes = scripts.arena_bytes();
        let setback = |problem| Setback::of(problem, bytes);
        slot.grow_arena(bytes, budget).map_err(setback)?;
        if slot.arena_address() != scripts.search.arena {
            scripts = write(slot)?;
        }
        // SAFETY: the batch's network wrote the scripts. That network and the tasks outlive the
        // loan, which settles its slot when it is dropped.
        unsafe { slot.start(scripts, helpers, profile) }.map_err(setback)?;
        Ok(bytes)
    }

    /// Prepares for another try, or gives the error.
    fn recover(&mut self, setback: Setback) -> Result<()> {
        match setback {
            Setback::Refused(bytes, problem) => {
                log::debug!("{problem}");
                self.finish_all()?;
                self.batch.slots.refused(bytes);
                Ok(())
            }
            // A shortage may have passed since the budget was set.
            Setback::TooLarge(_) if !self.has_looked_again => {
                self.has_looked_again = true;
                self.finish_all()?;
                self.batch.keeper.give_way();
                self.batch.slots.look_again()
            }
            Setback::TooLarge(problem) | Setback::Failed(problem) => Err(problem),
        }
    }

    fn finish_oldest(&mut self) -> Result<()> {
        let Some((mut loan, group)) = self.under_way.pop_front() else {
            return Ok(());
        };
        let slot = loan.slot()?;
        for (&index, cells) in group.iter().zip(slot.finish()?) {
            self.outcome.cells[index] = cells;
        }
        self.outcome
            .refused
            .extend(slot.refused_jobs().map(|job| group[job]));
        self.outcome.times.extend(slot.times()?);
        Ok(())
    }

    fn finish_all(&mut self) -> Result<()> {
        while !self.under_way.is_empty() {
            self.finish_oldest()?;
        }
        Ok(())
    }
}
