//! Gives dense convolutions to cuDNN.
//!
//! Maps over chips have one size, so cuDNN takes them as the general kernels store them. Maps over
//! images have any size, so they are folded and oversized as `maps/fold.rs` explains. Where a layer
//! should read zero padding in such a larger map, the cells are zeroed first.
//!
//! A call takes the host longer than the card, so maps that are stored at one size go together.
//!
//! A layer whose result is read out is left to our own kernels in f32. cuDNN is slow on so few
//! outputs, and scores that are rounded to f16 tie with their neighbours.

use std::sync::Arc;

use faceloc_gpu::{Extent, MOST_TASKS, Part};
use faceloc_tensor::{Conv, Op, Size};

use super::general::depthwise;
use super::operation::{Operation, Work, entry_for_each_image};
use super::site::{Match, Site};
use crate::driver::Module;
use crate::kernels::args::{Repack, RepackArgs, View};
use crate::kernels::cudnn::{Call, Filter};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::maps::{Fold, FoldedChain, MapLayout, Oversized};
use crate::program::script::{Command, Script};

/// One call takes at most this many maps of images. Each number is another shape to prepare for.
const MOST_IMAGES_IN_A_CALL: usize = 8;

struct LibraryConv {
    filter: Arc<Filter>,
    fold: Fold,
    element: Element,
    /// The zeros that the layer reads past the right and the bottom edge of its input.
    padding: Size,
    /// This kernel writes those zeros.
    repack: Kernel<RepackArgs, Repack>,
    /// cuDNN has no PReLU, so this applies one to its result, in place.
    prelu: Option<Box<dyn Operation>>,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    if site.is_result(1) {
        return None;
    }
    let element = site.target.element;
    let load =
        move |fold: Fold| move |module: &Arc<Module>| LibraryConv::new(module, conv, fold, element);
    if let Extent::Fixed(_) = site.input_extent() {
        let reads = MapLayout::pixels(element, conv.inputs());
        let writes = MapLayout::pixels(element, conv.outputs());
        let fold = Fold::new(conv, reads.depth(), writes.depth(), 1);
        return Some(Match::new(1, vec![reads], writes, load(fold)));
    }

    // Our own PReLU cannot work on an oversized map.
    if !conv.activation.is_floor() {
        return None;
    }
    let input = match site.input_layout() {
        MapLayout::Oversized(input) if input.chain.fold(input.position).is_some() => input.clone(),
        _ => new_chain(site),
    };
    let fold = input.chain.fold(input.position)?;
    let writes = MapLayout::Oversized(Oversized {
        position: input.position + 1,
        ..input.clone()
    });
    Some(Match::new(
        1,
        vec![MapLayout::Oversized(input)],
        writes,
        load(fold),
    ))
}

/// Plans all the convolutions that follow each other at a site, and returns their input's layout.
fn new_chain(site: &Site<'_>) -> Oversized {
    let mut layers = Vec::new();
    for op in &site.ops {
        match op {
            Op::Conv(conv) if !site.is_result(layers.len() + 1) && conv.activation.is_floor() => {
                layers.push(conv)
            }
            _ => break,
        }
    }
    Oversized {
        chain: Arc::new(FoldedChain::new(&layers, site.target.element)),
        input: site.inputs[0].0,
        position: 0,
    }
}

impl LibraryConv {
    fn new(module: &Arc<Module>, conv: &Conv, fold: Fold, element: Element) -> Result<Self> {
        let mut prelu: Option<Box<dyn Operation>> = None;
        if !conv.activation.is_floor() {
            let ones = vec![1.0; conv.outputs()];
            let zeros = vec![0.0; conv.outputs()];
            let layer = Conv::scale_and_shift(ones, zeros, conv.activation.clone());
            prelu = Some(Box::new(depthwise::load(module, &layer, element)?));
        }
        Ok(Self {
            prelu,
            filter: Arc::new(Filter::new(module.context(), &fold.filters(conv), element)?),
            fold,
            element,
            padding: Size::new(conv.columns.pad, conv.rows.pad),
            repack: catalog::repack(module, element, element)?,
        })
    }

    /// The entries that zero what the layer reads of a `stored` map past the map's `own` size.
    fn zeroing(&self, stored: View, own: Size) -> [Repack; 2] {
        let zero = |x: usize, y: usize, size: Size| {
            let skipped = y * stored.row_step as usize + x * stored.pixel_step as usize;
            let dest = View {
                offset: stored.offset + (skipped * self.element.bytes()) as u64,
                width: size.width.min(stored.width as usize - x) as i32,
                height: size.height.min(stored.height as usize - y) as i32,
                ..stored
            };
            Repack {
                source: View::default(),
                dest,
            }
        };
        [
            zero(own.width, 0, Size::new(self.padding.width, usize::MAX)),
            zero(0, own.height, Size::new(usize::MAX, self.padding.height)),
        ]
    }

    /// Adds the calls for stacks that together are one. Each takes a power of two of its maps.
    fn append_calls(&self, script: &mut Script<'_>, part: Part, adjacent: &[Work<'_>]) {
        let Work { input, output, .. } = adjacent[0];
        let most = match input.layout {
            MapLayout::Oversized(_) => MOST_IMAGES_IN_A_CALL,
            _ => MOST_TASKS,
        };
        let count: usize = adjacent.iter().map(|item| item.input.count).sum();
        let mut done = 0;
        while done < count {
            let maps = 1 << (count - done).min(most).ilog2();
            let call = Call {
                filter: self.filter.clone(),
                maps,
                size: self.fold.folded(input.room),
                input: input.place_of(done),
                output: output.place_of(done),
            };
            script.commands.push((part, Command::Cudnn(call)));
            done += maps;
        }
    }
}

impl Operation for LibraryConv {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        if let MapLayout::Oversized(_) = work[0].input.layout {
            let edges = entry_for_each_image(work, |item, index| {
                self.zeroing(item.input.whole_view(index), item.input.size)
            });
            let mut table = edges.into_flattened();
            table.retain(|entry| entry.dest.area() > 0);
            script.repack(part, &self.repack, &table);
        }
        for adjacent in work.chunk_by(is_continued_by) {
            self.append_calls(script, part, adjacent);
        }
        if let Some(prelu) = &self.prelu {
            let in_place: Vec<Work<'_>> = work
                .iter()
                .map(|item| Work {
                    input: item.output,
                    rows: item.rows.clone(),
                    ..*item
                })
                .collect();
            prelu.append(script, part, &in_place);
        }
    }
}

/// Whether the maps of `next` are stored at the size of those of `item`, and right after them.
fn is_continued_by(item: &Work<'_>, next: &Work<'_>) -> bool {
    let count = item.input.count;
    item.input.room == next.input.room
        && item.input.place_of(count) == next.input.place
        && item.output.place_of(count) == next.output.place
}
