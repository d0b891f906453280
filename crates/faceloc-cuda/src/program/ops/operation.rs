//! What a kernel offers once it is loaded, and what it is given to work on.

use std::ops::Range;
use std::sync::Arc;

use faceloc_gpu::Part;

use crate::driver::Module;
use crate::kernels::args::{LayerMaps, View};
use crate::problem::Result;
use crate::program::maps::Stack;
use crate::program::script::Script;

/// Packs a chosen kernel's weights and copies them to the card.
pub type Load<'a> = Box<dyn FnOnce(&Arc<Module>) -> Result<Box<dyn Operation>> + 'a>;

/// A kernel with its weights on the card.
pub trait Operation: Send + Sync {
    /// Whether the kernel heeds [`Work::rows`]. Any other is always asked for whole maps.
    fn takes_any_rows(&self) -> bool {
        false
    }

    /// Adds the launches for all of `work`. There is at least one item, and no output is empty. The
    /// maps have the layouts that the kernel's entry asked for.
    ///
    /// The launches may touch only those maps and the kernel's own weights, since nothing checks
    /// them on the card.
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]);
}

/// What a kernel reads and writes for some images whose first maps have one size.
pub struct Work<'a> {
    pub input: Stack<'a>,
    /// The second input of a sum.
    pub other: Option<Stack<'a>>,
    pub output: Stack<'a>,
    /// The rows of each output to compute. Input rows that they do not depend on may hold anything.
    pub rows: Range<usize>,
    /// The 8-bit pixels of each image, for a kernel that reads those in place of a first map.
    pub images: &'a [View],
}

impl Work<'_> {
    /// The table entry for one of the images, in a kernel that takes planes or pairs.
    pub fn layer_maps(&self, index: usize) -> LayerMaps {
        LayerMaps {
            input: self.input.place_of(index),
            output: self.output.place_of(index),
            input_width: self.input.size.width as i32,
            input_height: self.input.size.height as i32,
            input_plane: self.input.room.width as i32,
            width: self.output.size.width as i32,
            height: self.output.size.height as i32,
            plane: self.output.room.width as i32,
            first_row: self.rows.start as i32,
            end_row: self.rows.end as i32,
            first_task: 0,
            strips: 0,
        }
    }
}

/// A table with an entry for each image, which is made from its stack and its index there.
pub fn entry_for_each_image<'a, Entry>(
    work: &[Work<'a>],
    entry: impl Fn(&Work<'a>, usize) -> Entry,
) -> Vec<Entry> {
    let mut table = Vec::with_capacity(work.iter().map(|item| item.output.count).sum());
    for item in work {
        table.extend((0..item.output.count).map(|index| entry(item, index)));
    }
    table
}

/// Hides the type of the operation that `load` makes.
pub fn boxed<'a, O: Operation + 'static>(
    load: impl FnOnce(&Arc<Module>) -> Result<O> + 'a,
) -> Load<'a> {
    Box::new(|module| Ok(Box::new(load(module)?)))
}
