//! The processor as an open device: the threads and the memory that all its programs share.

use std::sync::Arc;

use faceloc_tensor::{BackendError, Graph, KernelChoice, OpenDevice, Pixels, Program, Tier};

use crate::images::{RgbBuffer, reduced};
use crate::isa::Isa;
use crate::program::CpuProgram;
use crate::reuse::ReusePool;
use crate::schedule::{self, Schedule, StorePool};
use crate::team::Team;
use crate::threads::Threads;

/// Some of the processor's threads, and the memory that is kept from one image to the next. Clones
/// share both.
#[derive(Clone)]
pub struct Cpu {
    threads: Arc<Threads>,
    stores: Arc<StorePool>,
}

impl Cpu {
    /// No thread is started until one is needed.
    pub fn new(threads: usize) -> Self {
        Self {
            threads: Arc::new(Threads::new(threads)),
            stores: Arc::default(),
        }
    }

    /// Packs a graph for an instruction set. It fails only if the processor lacks that.
    pub fn load_for(
        &self,
        isa: Isa,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<CpuProgram, BackendError> {
        let schedule = schedule::for_isa(isa, graph, kernels).ok_or_else(|| isa.lacking())?;
        Ok(self.program(schedule))
    }

    pub(crate) fn program(&self, schedule: Box<dyn Schedule>) -> CpuProgram {
        CpuProgram::new(schedule, self.threads.clone(), self.stores.clone())
    }

    /// The mean of each block of `SIDE`×`SIDE` pixels, of which the image has at least one. The
    /// result is `None` if memory is short.
    pub fn reduced<const SIDE: usize>(&self, isa: Isa, image: Pixels<'_>) -> Option<RgbBuffer> {
        self.with_a_team(|team| reduced::<SIDE>(isa, image, team).ok())
    }

    /// Does `work` on each of the `parts` with the threads of the programs, which are then awake
    /// for a run.
    pub fn share_before_a_run<T: Send>(&self, parts: Vec<T>, work: impl Fn(T) + Sync) {
        if !parts.is_empty() {
            self.with_a_team(|team| team.map(parts, work));
        }
    }

    fn with_a_team<R>(&self, lead: impl FnOnce(&mut Team<'_>) -> R) -> R {
        let scratch = ReusePool::default();
        self.threads
            .for_one_image(|staff| lead(&mut Team::gather(staff, &scratch)))
    }

    /// Does `work` on each of some short `pieces`, on the calling thread and on as many others as
    /// no program is using. The results are in the order of the pieces.
    pub fn spread<P: Sync, T: Send>(&self, pieces: &[P], work: impl Fn(&P) -> T + Sync) -> Vec<T> {
        self.threads
            .for_pieces(pieces.len(), |index| work(&pieces[index]))
    }
}

impl OpenDevice for Cpu {
    fn load(
        &self,
        tier: &Tier,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<Box<dyn Program>, BackendError> {
        let unknown = || BackendError::new(format!("the CPU has no {} kernels", tier.name));
        let isa = Isa::named(tier.name).ok_or_else(unknown)?;
        Ok(Box::new(self.load_for(isa, graph, kernels)?))
    }
}
