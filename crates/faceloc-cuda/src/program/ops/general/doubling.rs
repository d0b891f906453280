//! Doubles both sides of a map.

use faceloc_gpu::Part;
use faceloc_tensor::Op;

use super::launch::{operands, vectors};
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::{Element, Kernel, catalog};
use crate::program::ops::operation::{Operation, Work};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

struct Doubling {
    kernel: Kernel<GeneralArgs, Operands>,
    /// The kernel copies pixels as if they were f32, and so many floats take the bytes of one.
    floats_in_pixel: i32,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Upsample, ..] = site.ops[..] else {
        return None;
    };
    let layout = site.pixels(site.output(1));
    let pixel_bytes = layout.depth() * site.target.element.bytes();
    Some(Match::new(1, vec![layout.clone()], layout, move |module| {
        Ok(Doubling {
            kernel: catalog::doubling(module)?,
            floats_in_pixel: (pixel_bytes / size_of::<f32>()) as i32,
        })
    }))
}

impl Operation for Doubling {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table: Vec<Operands> = work.iter().map(operands).collect();
        for entry in &mut table {
            entry.input.pixel_step = self.floats_in_pixel;
            entry.output.pixel_step = self.floats_in_pixel;
        }
        let threads = |entry: &Operands| vectors(entry, Element::F32);
        script.launch_each(part, &self.kernel, &table, threads, GeneralArgs::default());
    }
}
