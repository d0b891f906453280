//! Cuts chips and canvases from frames that are on the card. Each launch covers all those of a
//! group.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Cut, Halved, Resized, Size};

use super::frames::{self, area, redraw, size_of_frame};
use crate::driver::Module;
use crate::kernels::args::{Blend, Frame, HalvedCut, Redraw, ResizedCut, TableArgs, WarpCut};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::Script;
use crate::program::upload::{ALIGN, Upload};

/// This covers the alignment and the table entry of one launch.
const STEP_BYTES: usize = 2 * ALIGN;

pub struct CutKernels {
    halve: Kernel<TableArgs, Redraw>,
    warped: Kernel<TableArgs, WarpCut>,
    halved: Kernel<TableArgs, HalvedCut>,
    resized: Kernel<TableArgs, ResizedCut>,
}

/// The cuts of a group, by the kernel that makes them.
#[derive(Default)]
pub struct Cuts {
    /// The first halving of every chip that has one, then the second, and so on.
    halvings: Vec<Vec<Redraw>>,
    warped: Vec<WarpCut>,
    halved: Vec<HalvedCut>,
    resized: Vec<ResizedCut>,
}

impl CutKernels {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            halve: catalog::halve(module)?,
            warped: catalog::cut_warped(module)?,
            halved: catalog::cut_halved(module)?,
            resized: catalog::cut_resized(module)?,
        })
    }

    pub fn launch(&self, script: &mut Script<'_>, cuts: &Cuts) {
        let part = Part::Upload;
        let args = TableArgs::default();
        for table in &cuts.halvings {
            script.launch_each(part, &self.halve, table, area, args);
        }
        script.launch_each(
            part,
            &self.warped,
            &cuts.warped,
            |cut| area(&cut.image),
            args,
        );
        script.launch_each(
            part,
            &self.halved,
            &cuts.halved,
            |cut| area(&cut.image),
            args,
        );
        script.launch_each(
            part,
            &self.resized,
            &cuts.resized,
            |cut| area(&cut.image),
            args,
        );
    }
}

impl Cuts {
    /// At least the bytes that [`Cuts::add`] takes.
    pub fn bytes(cut: &Cut) -> usize {
        let scratch = match cut {
            Cut::Warp(_) => 0,
            Cut::Halved(cut) => halves(cut).map(|half| 3 * half.area() + STEP_BYTES).sum(),
            Cut::Resized(cut) => (cut.columns.len() + cut.rows.len()) * size_of::<Blend>(),
        };
        scratch + STEP_BYTES
    }

    /// Adds the `cut` of an image's source.
    pub fn add(&mut self, script: &mut Script<'_>, cut: &Cut, image: Redraw) {
        match cut {
            Cut::Warp(warp) => self.warped.push(WarpCut {
                image,
                origin: warp.origin,
                across: warp.across,
                down: warp.down,
            }),
            Cut::Halved(cut) => {
                let source = self.halve(script, image.source, cut);
                self.halved.push(HalvedCut {
                    image: Redraw { source, ..image },
                    origin: cut.origin,
                    across: cut.across,
                    down: cut.down,
                });
            }
            Cut::Resized(cut) => self.resized.push(ResizedCut {
                image,
                blends: script.upload(blends(cut, size_of_frame(&image.source))),
                columns: cut.columns.len() as i32,
                rows: cut.rows.len() as i32,
            }),
        }
    }

    /// Returns the last of the halves of a cut's window.
    fn halve(&mut self, script: &mut Script<'_>, whole: Frame, cut: &Halved) -> Frame {
        let mut source = frames::window(whole, &cut.window);
        for (round, half) in halves(cut).enumerate() {
            let place = script.reserve(3 * half.area());
            if round == self.halvings.len() {
                self.halvings.push(Vec::new());
            }
            // The kernel divides by the width.
            if half.area() > 0 {
                self.halvings[round].push(redraw(source, place, half));
            }
            source = frames::packed(place, half);
        }
        source
    }
}

/// The size of a cut's window after each halving.
fn halves(cut: &Halved) -> impl Iterator<Item = Size> {
    let sizes = std::iter::successors(Some(cut.window.size()), |&size| Some(Halved::half_of(size)));
    sizes.skip(1).take(cut.halvings as usize)
}

/// The blends of the columns and then of the rows, which have to be within the `source`.
fn blends(cut: &Resized, source: Size) -> Upload<'static> {
    let mut all = Vec::new();
    for (axis, len) in [(&cut.columns, source.width), (&cut.rows, source.height)] {
        for blend in axis {
            assert!(blend.sources.iter().all(|&place| (place as usize) < len));
            all.push(Blend {
                sources: blend.sources,
                weights: blend.weights.map(u32::from),
            });
        }
    }
    Upload::Bytes(bytemuck::cast_slice(&all).to_vec())
}
