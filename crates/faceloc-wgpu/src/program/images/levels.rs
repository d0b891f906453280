//! Makes the smaller 8-bit levels of a padded input.

use faceloc_gpu::Part;
use faceloc_tensor::Plan;

use super::maker::{PixelMaker, Source};
use crate::driver::Kernel;
use crate::program::args::Picture;
use crate::program::script::Script;

pub struct Quarterer(PixelMaker);

impl Quarterer {
    pub fn new() -> Self {
        Self(PixelMaker::new("images/quarter.wgsl", Part::Pyramid))
    }

    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    /// At least the bytes that an image takes here.
    pub fn bytes(plan: &Plan) -> usize {
        let smaller = plan.levels[1..].iter();
        smaller
            .map(|level| Script::room_for(Picture::bytes(level.size)))
            .sum()
    }

    /// The pictures of each level, of which these are the `first`.
    pub fn levels<'a>(
        &'a self,
        script: &mut Script<'a>,
        plan: &Plan,
        first: Picture,
        images: usize,
    ) -> Vec<Picture> {
        let mut levels = vec![first];
        for (before, level) in plan.levels[1..].iter().enumerate() {
            let quarter = script.reserve_pictures(level.size, images);
            let source = Source::in_arena(levels[before], images);
            self.0.make(script, source, Vec::new(), quarter);
            levels.push(quarter);
        }
        levels
    }
}
