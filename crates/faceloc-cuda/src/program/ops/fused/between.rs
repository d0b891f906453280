//! Computes the pools and sums that lie between units, so that their maps need no conversion. The
//! entries take only maps that are already stored as planes or pairs.

use faceloc_gpu::Part;
use faceloc_tensor::{Activation, Op, Pool};

use crate::kernels::args::{SumArgs, SumMaps};
use crate::kernels::constants::{CHUNK, VECTOR_BYTES};
use crate::kernels::{Element, Kernel, catalog};
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

struct Between {
    kernel: Kernel<SumArgs, SumMaps>,
    args: SumArgs,
    element: Element,
}

/// Takes a max pool over blocks of 2×2.
pub fn halving<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::MaxPool(Pool::HALVING), ..] = site.ops[..] else {
        return None;
    };
    offer(site, "halve", 1, false)
}

/// Takes a doubling, and the sum of its result with a map of that shape.
pub fn doubled_sum<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Upsample, &Op::Add { relu }, ..] = site.ops[..] else {
        return None;
    };
    if !site.adds_like_shapes(1) {
        return None;
    }
    offer(site, "doubled_sum", 2, relu)
}

/// Both kernels read as many maps as they compute layers.
fn offer<'a>(site: &Site<'a>, name: &'static str, layers: usize, relu: bool) -> Option<Match<'a>> {
    let (layout, channels) = match *site.input_layout() {
        MapLayout::Planes { depth } => (MapLayout::Planes { depth }, depth),
        MapLayout::Pairs { depth, .. } => (MapLayout::pairs(depth, false), depth / CHUNK),
        _ => return None,
    };
    if !site.inputs[..layers]
        .iter()
        .all(|(_, stored)| stored.serves(&layout))
    {
        return None;
    }
    let element = layout.element()?;
    let args = SumArgs {
        channels: channels as i32,
        floor: Activation::relu_if(relu).floor(),
    };
    Some(Match::new(
        layers,
        vec![layout.clone(); layers],
        layout,
        move |module| {
            Ok(Between {
                kernel: catalog::between(module, name, element)?,
                args,
                element,
            })
        },
    ))
}

impl Operation for Between {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let table = entry_for_each_image(work, |item, index| SumMaps {
            maps: item.layer_maps(index),
            other: item.other.map_or(0, |other| other.place_of(index)),
        });
        // A thread makes one vector of planes, or one vector in each chunk of pairs.
        let values_in_pixel = match self.element {
            Element::F32 => self.args.channels as usize,
            Element::F16 => CHUNK,
        };
        let threads = |SumMaps { maps, .. }: &SumMaps| {
            let values = maps.plane as usize * maps.height as usize * values_in_pixel;
            values * self.element.bytes() / VECTOR_BYTES
        };
        script.launch_each(part, &self.kernel, &table, threads, self.args);
    }
}
