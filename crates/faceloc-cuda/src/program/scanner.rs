//! Reads score maps out into the list of candidates.

use std::sync::Arc;

use faceloc_gpu::{CellFormat, Part, Wanted};

use super::list::{List, list_bytes};
use super::script::Script;
use super::task::Task;
use crate::driver::Module;
use crate::kernels::args::{Scan, ScanArgs};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;

pub struct Scanner {
    kernel: Kernel<ScanArgs, Scan>,
    format: CellFormat,
}

impl Scanner {
    pub fn new(module: &Arc<Module>, format: CellFormat) -> Result<Self> {
        Ok(Self {
            kernel: catalog::scan(module)?,
            format,
        })
    }

    /// The bytes of a list for this many scores.
    pub fn bytes(&self, cells: usize) -> usize {
        list_bytes(&self.format, cells)
    }

    /// Gives a script a list with room for all the `cells` of its tasks.
    pub fn reserve(&self, script: &mut Script<'_>, tasks: &[Task<'_>], cells: usize) {
        let wanted = |task: &Task<'_>| Wanted {
            levels: task.plan.levels.len(),
            threshold: task.threshold,
        };
        script.list = List {
            place: script.reserve(self.bytes(cells)),
            room: cells,
            format: self.format.clone(),
            jobs: tasks.iter().map(wanted).collect(),
        };
    }

    pub fn scan(&self, script: &mut Script<'_>, table: &[Scan]) {
        let args = ScanArgs {
            found: script.list.place,
            threshold: script.list.threshold(),
            unused: 0,
        };
        let threads = |entry: &Scan| entry.scores.area() * entry.scores.channels as usize;
        script.launch_each(Part::Candidates, &self.kernel, table, threads, args);
    }
}
