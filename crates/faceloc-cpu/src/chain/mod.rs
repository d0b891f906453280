//! A chain of convolutions over a pyramid: one stream from the image to the scores, which skips the empty canvas.

mod blank;
mod parts;
mod planes;
mod pyramid;
mod regions;
mod shrink;
mod windows;

use faceloc_tensor::{Candidate, Chain, Guide, Input, Job, Region};
use pyramid::{Canvas, Pyramid, Relay};
use windows::Windows;

use crate::buffer::Buffer;
use crate::engine::{ImageEngine, Orders, Outcome};
use crate::kernels::{self, Layer};
use crate::memory::{Shelf, Shortage};
use crate::simd::Simd;
use crate::stream::{Blank, Route, Stream};
use crate::upsample::{Packed, upsampled};

const UPSAMPLE: usize = 0;
/// The stages of the layers follow this one.
const PYRAMID: usize = 1;

pub struct ChainEngine<S: Simd> {
    simd: S,
    input: Input,
    layers: Vec<Layer>,
    /// For each layer, the multiply-adds of one cell.
    work: Vec<usize>,
    /// Channels of the score map, without padding.
    outputs: usize,
    blank_values: Vec<Vec<f32>>,
    workers: Shelf<(Stream, [Relay; 2])>,
}

impl<S: Simd> ChainEngine<S> {
    pub fn new(simd: S, input: Input, chain: Chain) -> Self {
        let layers = kernels::pack_chain(simd, &chain.layers);
        let outputs = chain.outputs();
        let blank_values = blank::values(&chain, &layers);
        let work = chain.layers.iter().map(|conv| conv.weights.len()).collect();
        Self {
            simd,
            input,
            layers,
            work,
            outputs,
            blank_values,
            workers: Shelf::default(),
        }
    }

    /// The cells of `region` that score above `threshold`.
    fn search(
        &self,
        route: &Route<'_>,
        pyramid: &Pyramid<'_, S>,
        region: Region,
        threshold: f32,
    ) -> Result<Outcome, Shortage> {
        self.workers.lend(|(stream, relays)| {
            let mut canvas = Canvas::new(pyramid, relays);
            let mut outcome = Outcome::default();
            let mut run = stream.start(route, &mut canvas, region.clone())?;
            for y in region.rows {
                for (x, pixel) in region.columns.clone().zip(run.pixels(y)) {
                    for (channel, &score) in (0..)
                        .zip(&pixel[..self.outputs])
                        .filter(|&(_, &score)| score > threshold)
                    {
                        let cell = Candidate {
                            x: x as u32,
                            y: y as u32,
                            channel,
                            head: 0,
                            level: 0,
                            score,
                        };
                        outcome.cells.push(cell, &[])?;
                    }
                }
            }
            stream
                .times()
                .enumerate()
                .for_each(|(map, time)| outcome.spent(PYRAMID + map, time));
            Ok(outcome)
        })
    }

    /// Searches the windows that a guide asks for, round after round. Returns `None` where the full search is faster.
    fn follow(
        &self,
        guide: &dyn Guide,
        route: &Route<'_>,
        pyramid: &mut Pyramid<'_, S>,
        orders: Orders<'_>,
    ) -> Result<Option<Outcome>, Shortage> {
        let mut windows = Windows::new(&self.layers, &self.work, route.output(), pyramid.filled());
        let mut outcome = Outcome::default();
        while let Some(next) = windows.next(&guide.wants(&outcome.cells)) {
            if next.is_empty() {
                return Ok(Some(outcome));
            }
            pyramid.prepare(
                next.iter().map(|window| windows.reads(window)),
                orders.threads > 1,
            );
            outcome.add_parts(next, orders.threads, |window| {
                self.search(route, pyramid, window, orders.threshold)
            })?;
        }
        Ok(None)
    }
}

impl<S: Simd> ImageEngine for ChainEngine<S> {
    fn stages(&self) -> Vec<String> {
        let layers = (1..=self.layers.len()).map(|layer| format!("layer {layer}"));
        ["upsample".to_owned(), "pyramid".to_owned()]
            .into_iter()
            .chain(layers)
            .collect()
    }

    fn run(
        &self,
        job: Job<'_>,
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Outcome, Shortage> {
        let Orders {
            threshold,
            threads,
            clock,
            guide,
        } = orders;
        let mut route = Route::new(&self.layers, job.plan.canvas);
        let mut outcome = Outcome::default();
        if route.output().area() == 0
            || guide.is_some_and(|guide| guide.wants(&outcome.cells).is_empty())
        {
            return Ok(outcome);
        }
        let start = clock.start();
        let large = upsampled(self.simd, job, threads > 1)?;
        outcome.spent(UPSAMPLE, start.elapsed());

        let start = clock.start();
        let blank_columns = blank::columns(job.plan, &self.layers, &route.sizes);
        route.clock = clock;
        route.blank = Some(Blank {
            values: &self.blank_values,
            columns: &blank_columns,
        });
        let image = large.as_ref().map_or(job.pixels, Packed::pixels);
        let mut pyramid = Pyramid::new(self.simd, image, self.input, job.plan, store, threads > 1)?;
        if let Some(guide) = guide
            && let Some(outcome) = self.follow(guide, &route, &mut pyramid, orders)?
        {
            return Ok(outcome);
        }
        pyramid.prepare(std::iter::once(Region::whole(job.plan.canvas)), threads > 1);
        outcome.spent(PYRAMID, start.elapsed());

        let regions = regions::cut(
            route.output(),
            job.plan.canvas,
            &blank_columns[self.layers.len() - 1],
            threads,
        );
        outcome.add_parts(regions, threads, |region| {
            self.search(&route, &pyramid, region, threshold)
        })?;
        Ok(outcome)
    }
}
