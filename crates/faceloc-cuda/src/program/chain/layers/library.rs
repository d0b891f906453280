//! Any network through cuDNN, in NHWC.
//!
//! cuDNN prepares anew for each shape that it meets. So a canvas is padded up to one of a few sizes, and where a layer
//! should read zero padding in that larger map, the cells are zeroed first. A call also takes the host longer than the
//! card, so canvases of one padded size go together, as a stack.
//!
//! The last layer runs on our own f32 kernel. cuDNN is slow on so few outputs, and scores rounded to f16 tie with their
//! neighbours, which moves 2% of the boxes.

use std::sync::Arc;

use faceloc_tensor::{Chain, Conv, Size};

use super::fold::{CANVAS_CHANNELS, Folded, MOST_PIXELS, fold_all};
use super::plain;
use crate::driver::Module;
use crate::kernels::args::{Repack, RepackArgs, View};
use crate::kernels::cudnn::{Call, Filter};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::chain::piece::{Layers, Piece};
use crate::program::planes::planes_bytes;
use crate::program::script::{Part, Script, Step};

const LEAST_ROWS: usize = 64;
const MOST_IN_A_STACK: usize = 8;

pub struct Library {
    element: Element,
    layers: Vec<Folded>,
    /// For each of those.
    filters: Vec<Arc<Filter>>,
    repack: Kernel<RepackArgs, Repack>,
    to_planes: Kernel<RepackArgs, Repack>,
    last: plain::Layer,
}

impl Library {
    pub fn new(module: &Arc<Module>, element: Element, network: &Chain) -> Result<Self> {
        let (layers, last) = network.layers.split_at(network.layers.len() - 1);
        let layers = fold_all(layers, element);
        let filters = layers
            .iter()
            .map(|layer| Filter::new(module.context(), &layer.conv, element).map(Arc::new));
        let kernel = |to: Element| catalog::repack(module, element, to);
        Ok(Self {
            element,
            filters: filters.collect::<Result<_>>()?,
            layers,
            repack: kernel(element)?,
            to_planes: kernel(Element::F32)?,
            last: plain::Layer::new(module, &last[0])?,
        })
    }

    /// Adds the steps up to the last layer for a stack, and returns that layer's inputs. Meanwhile the stack's maps lie
    /// end to end, across the buffers of all its canvases.
    fn append_stack(&self, script: &mut Script<'_>, canvases: &[Piece]) -> Vec<Piece> {
        let [first, second] = canvases[0].buffers;
        let mut stack = Piece {
            size: self.padded(canvases[0].size),
            buffers: [second, first],
        };
        let padded = self.maps(stack, CANVAS_CHANNELS);
        let table = canvases.iter().zip(padded).map(|(canvas, dest)| Repack {
            source: canvas.canvas(),
            dest,
        });
        script.repack(Part::Pyramid, &self.repack, &table.collect::<Vec<_>>(), 0);

        let mut own = canvases
            .iter()
            .map(|canvas| canvas.size)
            .collect::<Vec<_>>();
        let mut channels = CANVAS_CHANNELS;
        for ((number, layer), filter) in (1..).zip(&self.layers).zip(&self.filters) {
            let part = Part::Layers(number, number);
            let conv = &layer.original;
            let [input, output] = stack.buffers;
            let zeros = self
                .maps(stack, channels)
                .zip(&own)
                .flat_map(|(map, &own)| self.padding(map, own, conv));
            script.repack(part, &self.repack, &zeros.collect::<Vec<_>>(), 0);
            let call = Call {
                filter: filter.clone(),
                maps: own.len(),
                size: layer.fold(stack.size),
                input,
                output,
            };
            script.steps.push((part, Step::Cudnn(call)));
            (stack, channels) = (
                Piece {
                    size: layer.output(stack.size),
                    buffers: [output, input],
                },
                layer.outputs,
            );
            own.iter_mut().for_each(|size| *size = conv.output(*size));
        }

        let mut pieces = Vec::new();
        let mut table = Vec::new();
        for ((canvas, size), map) in canvases.iter().zip(own).zip(self.maps(stack, channels)) {
            let mut planes = Piece { size, ..*canvas };
            planes
                .buffers
                .rotate_left(usize::from(stack.buffers[0] == first));
            let source = View {
                width: size.width as i32,
                ..map
            };
            table.push(Repack {
                source,
                dest: planes.planes(self.last.conv.inputs()).whole_view(),
            });
            pieces.push(planes);
        }
        script.repack(
            Part::Layers(self.number(), self.number()),
            &self.to_planes,
            &table,
            0,
        );
        pieces
    }

    /// Each map of a stack, without end.
    fn maps(&self, stack: Piece, channels: usize) -> impl Iterator<Item = View> {
        let first = stack.view(channels, [channels, channels * stack.size.width, 1]);
        let bytes = (stack.size.area() * channels * self.element.bytes()) as u64;
        (0..).map(move |index| View {
            offset: first.offset + index * bytes,
            ..first
        })
    }

    /// The entries that zero what `conv` reads of a padded `map` past its `own` size.
    fn padding(&self, map: View, own: Size, conv: &Conv) -> impl Iterator<Item = Repack> {
        let zero = |x: usize, y: usize, width: i32, height: i32| {
            let offset = map.offset
                + ((y * map.row_step as usize + x * map.pixel_step as usize) * self.element.bytes())
                    as u64;
            let width = width.min(map.width - x as i32);
            let height = height.min(map.height - y as i32);
            Repack {
                source: View::default(),
                dest: View {
                    offset,
                    width,
                    height,
                    ..map
                },
            }
        };
        let right = zero(own.width, 0, conv.columns.pad as i32, map.height);
        [right, zero(0, own.height, map.width, conv.rows.pad as i32)]
            .into_iter()
            .filter(|op| op.dest.area() > 0)
    }

    /// Whether `next` can follow `piece` in a stack.
    fn follows(&self, piece: &Piece, next: &Piece) -> bool {
        let bytes = self.buffer_bytes(piece.size);
        let is_adjacent = (0..2)
            .all(|buffer| piece.buffers[buffer] + bytes[buffer] as u64 == next.buffers[buffer]);
        is_adjacent && self.padded(piece.size) == self.padded(next.size)
    }

    /// The size that a canvas is padded to: each map is then whole folded pixels, and holds all of its own.
    fn padded(&self, canvas: Size) -> Size {
        let mut widths = vec![canvas.width];
        for layer in &self.layers {
            widths.push(layer.original.columns.output(widths[widths.len() - 1]));
        }
        let canvas_width = |last: usize| {
            let mut maps = self.layers.iter().zip(&widths).rev();
            maps.try_fold(last, |width, (layer, &own)| {
                Some(layer.reads(width)).filter(|&width| width >= own.max(1))
            })
        };
        let mut last = bucket(widths[self.layers.len()].max(1), MOST_PIXELS);
        loop {
            match canvas_width(last) {
                Some(width) => return Size::new(width, bucket(canvas.height, LEAST_ROWS)),
                None => last = bucket(last + 1, MOST_PIXELS),
            }
        }
    }

    /// The last layer's number.
    fn number(&self) -> usize {
        self.filters.len() + 1
    }
}

/// Rounds a side up to one of eight sizes in its octave, and to a multiple of `least`.
fn bucket(side: usize, least: usize) -> usize {
    side.next_multiple_of((side.next_power_of_two() / 16).max(least))
}

impl Layers for Library {
    fn element(&self) -> Element {
        self.element
    }

    fn map_bytes(&self, canvas: Size) -> Vec<usize> {
        let mut size = self.padded(canvas);
        let mut bytes = vec![size.area() * CANVAS_CHANNELS * self.element.bytes()];
        for layer in &self.layers {
            size = layer.output(size);
            bytes.push(size.area() * layer.outputs * self.element.bytes());
        }
        let last = &self.last.conv;
        bytes.extend([
            planes_bytes(size, last.inputs()),
            planes_bytes(last.output(size), last.outputs()),
        ]);
        bytes
    }

    fn append(&self, script: &mut Script<'_>, canvases: &[Piece]) -> Vec<View> {
        let mut pieces = Vec::new();
        for mut alike in canvases.chunk_by(|piece, next| self.follows(piece, next)) {
            // Each number of maps is another shape to prepare for, so it is a power of two.
            while let Some(count) = alike.len().min(MOST_IN_A_STACK).checked_ilog2() {
                let (stack, rest) = alike.split_at(1 << count);
                pieces.extend(self.append_stack(script, stack));
                alike = rest;
            }
        }
        self.last.append(script, self.number(), &mut pieces);
        pieces
            .iter()
            .map(|piece| piece.planes(self.last.conv.outputs()).view())
            .collect()
    }
}
