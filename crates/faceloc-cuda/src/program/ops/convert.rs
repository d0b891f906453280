//! Copies a map from one layout into another, with the kernels of `kernels/maps/`.

use faceloc_gpu::Part;
use faceloc_tensor::Input;

use super::operation::{Load, Operation, Work, boxed, entry_for_each_image};
use crate::kernels::args::{MeanArgs, Repack, RepackArgs, View};
use crate::kernels::constants::VECTOR_BYTES;
use crate::kernels::{Element, Kernel, catalog};
use crate::program::maps::{MapLayout, Stack};
use crate::program::script::Script;

/// Makes a first map from 8-bit pixels.
struct Normalize {
    kernel: Kernel<MeanArgs, Repack>,
    args: MeanArgs,
}

/// Copies a stored map.
struct Rearrange {
    kernel: Kernel<RepackArgs, Repack>,
    share: Share,
}

/// What one thread copies.
#[derive(Clone, Copy)]
enum Share {
    /// One value, where the two layouts differ only in their type.
    Value,
    Vector,
    Pixel,
}

/// The kernel that converts between two layouts in one step, if there is one. Every layout can be
/// converted to `general`, which is the map's layout for the general kernels. That one can be
/// converted to every layout that a kernel asks for.
pub fn conversion(
    from: &MapLayout,
    to: &MapLayout,
    general: &MapLayout,
    input: Input,
) -> Option<Load<'static>> {
    let args = MeanArgs::of(input);
    let to_element = to.element()?;
    match (from, to) {
        (MapLayout::Bytes, MapLayout::Planes { .. }) => Some(boxed(move |module| {
            let kernel = catalog::normalize_to_planes(module)?;
            Ok(Normalize { kernel, args })
        })),
        (MapLayout::Bytes, MapLayout::Pixels { .. }) if to.element() == general.element() => {
            Some(boxed(move |module| {
                let kernel = catalog::normalize_to_pixels(module, to_element)?;
                Ok(Normalize { kernel, args })
            }))
        }
        (MapLayout::Pairs { .. }, _) if to == general => Some(boxed(|module| {
            Ok(Rearrange::new(
                catalog::pairs_to_pixels(module)?,
                Share::Vector,
            ))
        })),
        (_, MapLayout::Pairs { .. }) if from == general => Some(boxed(|module| {
            Ok(Rearrange::new(
                catalog::pixels_to_pairs(module)?,
                Share::Vector,
            ))
        })),
        (MapLayout::Pairs { .. }, _) | (_, MapLayout::Pairs { .. }) => None,
        (MapLayout::Pixels { depth, .. }, MapLayout::Pixels { .. }) if *depth == to.depth() => {
            Some(repacking(from.element()?, to_element, Share::Value))
        }
        _ => Some(repacking(from.element()?, to_element, Share::Pixel)),
    }
}

fn repacking(from: Element, to: Element, share: Share) -> Load<'static> {
    boxed(move |module| Ok(Rearrange::new(catalog::repack(module, from, to)?, share)))
}

impl Operation for Normalize {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let table = entry_for_each_image(work, |item, index| Repack {
            source: item.images[index].rows(item.rows.clone(), size_of::<u8>()),
            dest: item.output.stored_rows(index, item.rows.clone()),
        });
        // For planes a thread makes one vector in each channel, and for pixels one in all.
        let threads = match work[0].output.layout {
            MapLayout::Planes { depth } => most_vectors(work) / depth,
            _ => most_vectors(work),
        };
        script.launch_each(part, &self.kernel, &table, |_| threads, self.args);
    }
}

impl Rearrange {
    fn new(kernel: Kernel<RepackArgs, Repack>, share: Share) -> Self {
        Self { kernel, share }
    }
}

impl Operation for Rearrange {
    fn takes_any_rows(&self) -> bool {
        matches!(self.share, Share::Pixel)
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let of_image = |item: &Work<'_>, index: usize| Repack {
            source: item.input.rows(index, item.rows.clone()),
            dest: item.output.stored_rows(index, item.rows.clone()),
        };
        let of_stack = |item: &Work<'_>| Repack {
            source: as_one_row(item.input),
            dest: as_one_row(item.output),
        };
        match self.share {
            Share::Value => {
                let table: Vec<Repack> = work.iter().map(of_stack).collect();
                script.repack(part, &self.kernel, &table);
            }
            Share::Vector => {
                let table = entry_for_each_image(work, of_image);
                let threads = most_vectors(work);
                script.launch_each(
                    part,
                    &self.kernel,
                    &table,
                    |_| threads,
                    RepackArgs::default(),
                );
            }
            Share::Pixel => {
                script.repack(part, &self.kernel, &entry_for_each_image(work, of_image))
            }
        }
    }
}

/// The number of vectors in the largest of the output maps.
fn most_vectors(work: &[Work<'_>]) -> usize {
    let bytes = work.iter().map(|item| item.output.map_bytes);
    bytes.max().unwrap_or(0) / VECTOR_BYTES
}

/// All values of a stack that is stored as pixels, as one row of a map with one channel.
fn as_one_row(stack: Stack<'_>) -> View {
    View {
        offset: stack.place,
        width: (stack.count * stack.size.area() * stack.layout.depth()) as i32,
        height: 1,
        channels: 1,
        pixel_step: 1,
        row_step: 0,
        channel_step: 0,
    }
}
