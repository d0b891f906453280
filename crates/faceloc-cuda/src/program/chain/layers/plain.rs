//! The f32 kernels of `kernels/conv_f32.cuh`, which run any network.

use std::sync::Arc;

use faceloc_tensor::{Chain, Conv, Size};

use crate::driver::Module;
use crate::kernels::args::{Map, Repack, RepackArgs, View};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::chain::piece::{Layers, Piece};
use crate::program::conv::DenseConv;
use crate::program::planes::{plane, planes_bytes};
use crate::program::script::{Part, Script};

/// One layer, from f32 planes to f32 planes.
pub struct Layer {
    pub conv: Conv,
    loaded: DenseConv,
}

impl Layer {
    pub fn new(module: &Arc<Module>, conv: &Conv) -> Result<Self> {
        Ok(Self {
            conv: conv.clone(),
            loaded: DenseConv::new(module, conv)?,
        })
    }

    /// Adds the layer with this `number`, after which the pieces stand for its outputs.
    pub fn append(&self, script: &mut Script<'_>, number: usize, pieces: &mut [Piece]) {
        let step = |piece: &mut Piece| {
            let size = self.conv.output(piece.size);
            piece.step(plane(piece.size), size, plane(size))
        };
        let table: Vec<Map> = pieces.iter_mut().map(step).collect();
        self.loaded
            .launch(script, Part::Layers(number, number), &table);
    }
}

pub struct Plain {
    to_planes: Kernel<RepackArgs, Repack>,
    layers: Vec<Layer>,
}

impl Plain {
    pub fn new(module: &Arc<Module>, network: &Chain) -> Result<Self> {
        let layers = network
            .layers
            .iter()
            .map(|conv| Layer::new(module, conv))
            .collect::<Result<_>>()?;
        Ok(Self {
            to_planes: catalog::repack(module, Element::F32, Element::F32)?,
            layers,
        })
    }
}

impl Layers for Plain {
    fn element(&self) -> Element {
        Element::F32
    }

    fn map_bytes(&self, mut size: Size) -> Vec<usize> {
        let canvas = planes_bytes(size, 3);
        let maps = self.layers.iter().map(|layer| {
            size = layer.conv.output(size);
            planes_bytes(size, layer.conv.outputs())
        });
        std::iter::once(canvas).chain(maps).collect()
    }

    fn append(&self, script: &mut Script<'_>, pieces: &[Piece]) -> Vec<View> {
        let mut pieces = pieces.to_vec();
        let to_planes = pieces.iter_mut().map(|piece| {
            let source = piece.canvas();
            piece.buffers.swap(0, 1);
            Repack {
                source,
                dest: piece.planes(3).whole_view(),
            }
        });
        script.repack(
            Part::Pyramid,
            &self.to_planes,
            &to_planes.collect::<Vec<_>>(),
            0,
        );

        (1..)
            .zip(&self.layers)
            .for_each(|(number, layer)| layer.append(script, number, &mut pieces));
        let outputs = self.layers[self.layers.len() - 1].conv.outputs();
        pieces
            .iter()
            .map(|piece| piece.planes(outputs).view())
            .collect()
    }
}
