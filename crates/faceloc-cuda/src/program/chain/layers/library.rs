//! Any network through cuDNN, in NHWC.
//!
//! cuDNN prepares anew for each shape that it meets. So a canvas is padded up to one of a few sizes, and where a layer
//! should read zero padding in that larger map, the cells are zeroed first.
//!
//! The last layer runs on our own f32 kernel. cuDNN is slow on so few outputs, and scores rounded to f16 tie with their
//! neighbours, which moves 2% of the boxes.

use std::sync::Arc;

use faceloc_tensor::{Chain, Size};

use super::plain;
use crate::driver::Module;
use crate::kernels::args::{Repack, RepackArgs, View};
use crate::kernels::cudnn::{Call, Filter};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::chain::piece::{Layers, Piece};
use crate::program::planes::planes_bytes;
use crate::program::script::{Part, Script, Step};

/// Channels are padded to a multiple of this for the tensor cores, but for the canvas's.
const CHANNEL_STEP: usize = 8;
/// In f16, cuDNN takes a third of the time for 64 channels that it takes for 48.
const WIDE_CHANNEL_STEP: usize = 32;
const CANVAS_CHANNELS: usize = 4;

pub struct Library {
    element: Element,
    filters: Vec<Arc<Filter>>,
    repack: Kernel<RepackArgs, Repack>,
    to_planes: Kernel<RepackArgs, Repack>,
    last: plain::Layer,
}

impl Library {
    pub fn new(module: &Arc<Module>, element: Element, network: &Chain) -> Result<Self> {
        let mut inputs = CANVAS_CHANNELS;
        let (layers, last) = network.layers.split_at(network.layers.len() - 1);
        let filters = layers.iter().map(|conv| {
            let wide = element == Element::F16 && conv.outputs() > WIDE_CHANNEL_STEP;
            let outputs = conv.outputs().next_multiple_of(if wide { WIDE_CHANNEL_STEP } else { CHANNEL_STEP });
            Filter::new(module.context(), conv, element, std::mem::replace(&mut inputs, outputs), outputs).map(Arc::new)
        });
        let kernel = |to: Element| catalog::repack(module, element, to);
        Ok(Self {
            element,
            filters: filters.collect::<Result<_>>()?,
            repack: kernel(element)?,
            to_planes: kernel(Element::F32)?,
            last: plain::Layer::new(module, &last[0])?,
        })
    }

    /// Adds the steps up to the last layer, and returns its input.
    fn append_one(&self, script: &mut Script<'_>, canvas: Piece) -> Piece {
        let nhwc = |piece: &Piece, channels: usize| piece.view(channels, [channels, channels * piece.size.width, 1]);
        let mut piece = Piece { size: bucket(canvas.size), buffers: [canvas.buffers[1], canvas.buffers[0]] };
        script.repack(
            Part::Pyramid,
            &self.repack,
            &[Repack { source: canvas.canvas(), dest: nhwc(&piece, CANVAS_CHANNELS) }],
            0,
        );
        let (mut valid, mut channels) = (canvas.size, CANVAS_CHANNELS);
        for (number, filter) in (1..).zip(&self.filters) {
            let (part, conv, all) = (Part::Layers(number, number), filter.conv(), nhwc(&piece, channels));
            let zero = |x: usize, y: usize, width: usize, height: usize| {
                let offset = all.offset + ((y * piece.size.width + x) * channels * self.element.bytes()) as u64;
                let (width, height) = (width.min(piece.size.width - x).max(1), height.min(piece.size.height - y));
                let height = if x == piece.size.width { 0 } else { height };
                Repack {
                    source: View::default(),
                    dest: View { offset, width: width as i32, height: height as i32, ..all },
                }
            };
            if conv.rows.pad + conv.columns.pad > 0 {
                let right = zero(valid.width, 0, conv.columns.pad, piece.size.height);
                script.repack(part, &self.repack, &[right, zero(0, valid.height, piece.size.width, conv.rows.pad)], 0);
            }
            let [input, output] = piece.buffers;
            script.steps.push((part, Step::Cudnn(Call { filter: filter.clone(), size: piece.size, input, output })));
            piece = Piece { size: conv.output(piece.size), buffers: [output, input] };
            (valid, channels) = (conv.output(valid), filter.outputs());
        }
        let (planes, number) = (Piece { size: valid, buffers: [piece.buffers[1], piece.buffers[0]] }, self.number());
        let source = View { width: valid.width as i32, ..nhwc(&piece, channels) };
        let dest = planes.planes(self.last.conv.inputs()).whole_view();
        script.repack(Part::Layers(number, number), &self.to_planes, &[Repack { source, dest }], 0);
        planes
    }

    /// The last layer's number.
    fn number(&self) -> usize {
        self.filters.len() + 1
    }
}

/// Rounds each side up to one of eight sizes in its octave.
fn bucket(size: Size) -> Size {
    let round = |side: usize| side.next_multiple_of((side.next_power_of_two() / 16).max(64));
    Size::new(round(size.width), round(size.height))
}

impl Layers for Library {
    fn element(&self) -> Element {
        self.element
    }

    fn map_bytes(&self, canvas: Size) -> Vec<usize> {
        let mut size = bucket(canvas);
        let mut bytes = vec![size.area() * CANVAS_CHANNELS * self.element.bytes()];
        for filter in &self.filters {
            size = filter.conv().output(size);
            bytes.push(size.area() * filter.outputs() * self.element.bytes());
        }
        let last = &self.last.conv;
        bytes.extend([planes_bytes(size, last.inputs()), planes_bytes(last.output(size), last.outputs())]);
        bytes
    }

    fn append(&self, script: &mut Script<'_>, pieces: &[Piece]) -> Vec<View> {
        let mut pieces: Vec<Piece> = pieces.iter().map(|&piece| self.append_one(script, piece)).collect();
        self.last.append(script, self.number(), &mut pieces);
        pieces.iter().map(|piece| piece.planes(self.last.conv.outputs()).view()).collect()
    }
}
