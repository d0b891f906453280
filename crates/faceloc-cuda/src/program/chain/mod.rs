//! A chain of convolutions over a pyramid on one canvas. It runs on every tier.

mod bands;
mod canvas;
mod cascade;
mod layers;
mod piece;

use std::sync::Arc;

use bands::Bands;
use canvas::{Painter, Resident};
use faceloc_tensor::{Chain, Plan};
pub use layers::check;
use piece::{Layers, Piece};

use super::images::{Loader, Task};
use super::list::Format;
use super::network::Network;
use super::scanner::Scanner;
use super::script::Script;
use crate::driver::Module;
use crate::kernels::Choice;
use crate::kernels::args::Scan;
use crate::problem::Result;

pub struct ChainNetwork {
    chain: Chain,
    loader: Loader,
    painter: Painter,
    layers: Box<dyn Layers>,
    scanner: Scanner,
}

impl ChainNetwork {
    pub fn new(module: &Arc<Module>, choice: &Choice, chain: Chain) -> Result<Self> {
        let layers = layers::load(module, choice, &chain)?;
        Ok(Self {
            loader: Loader::new(module)?,
            painter: Painter::new(module, layers.element(), &chain)?,
            scanner: Scanner::new(
                module,
                Format {
                    score_channels: vec![chain.outputs()],
                    details: 0,
                },
            )?,
            layers,
            chain,
        })
    }

    /// Adds the steps from the upsampled images to their candidates, with each canvas whole.
    fn append_whole(&self, script: &mut Script<'_>, images: &[Resident<'_>]) {
        // Like buffers lie end to end, for layers that take several maps as one.
        let mut pieces: Vec<Piece> = images
            .iter()
            .map(|image| Piece {
                size: image.plan.canvas,
                buffers: [0; 2],
            })
            .collect();
        for buffer in 0..2 {
            for piece in &mut pieces {
                piece.buffers[buffer] =
                    script.reserve(self.layers.buffer_bytes(piece.size)[buffer]);
            }
        }
        let canvases: Vec<_> = images
            .iter()
            .zip(&pieces)
            .map(|(image, piece)| (image, piece.buffers[0]))
            .collect();
        self.painter.paint(script, &canvases);
        let maps = self.layers.append(script, &pieces);
        let scans: Vec<Scan> = (0..)
            .zip(maps)
            .map(|(job, scores)| Scan {
                scores,
                job,
                ..Scan::default()
            })
            .collect();
        self.scanner.scan(script, &scans);
    }
}

// SAFETY: each place in a table comes from `Script::reserve`, at the size that its kernel covers. The loader and the
// painter assert that a plan's levels lie within its image and its canvas.
unsafe impl Network for ChainNetwork {
    fn work(&self, plan: &Plan) -> usize {
        plan.canvas.area()
    }

    fn cells(&self, plan: &Plan) -> usize {
        self.chain.output(plan.canvas).area() * self.chain.outputs()
    }

    fn bytes(&self, task @ Task { plan, .. }: &Task<'_>) -> usize {
        let buffers: usize = self.layers.buffer_bytes(plan.canvas).iter().sum();
        Loader::bytes(task) + Resident::bytes(plan) + self.scanner.bytes(self.cells(plan)) + buffers
    }

    fn script<'a>(&self, tasks: &[Task<'a>], budget: usize) -> Option<Script<'a>> {
        let mut script = Script::default();
        let pixels = self.loader.load(&mut script, tasks);
        let images = Resident::all(&mut script, tasks, &pixels);
        self.scanner.reserve(
            &mut script,
            tasks,
            tasks.iter().map(|task| self.cells(task.plan)).sum(),
        );
        match &images[..] {
            [image] if self.bytes(&tasks[0]) > budget => {
                let Self {
                    chain: network,
                    painter,
                    layers,
                    scanner,
                    ..
                } = self;
                Bands {
                    network,
                    painter,
                    layers: &**layers,
                    scanner,
                    image,
                }
                .append(&mut script, budget)?;
            }
            images => self.append_whole(&mut script, images),
        }
        Some(script)
    }
}
