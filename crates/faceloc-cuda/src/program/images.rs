//! The steps that bring images into the arena: upright, as packed red, green and blue, and upsampled.

use std::sync::Arc;

use faceloc_tensor::{Pixels, Plan, Size, resize};

use super::jpeg::{Decoder, Packed};
use super::script::{Part, Script};
use super::upload::Upload;
use crate::driver::Module;
use crate::kernels::args::{Items, Repack, RepackArgs, Upsample, View};
use crate::kernels::{Kernel, catalog};
use crate::memory::{Storage, Stored};
use crate::problem::Result;

/// Rows that one thread draws, as in `kernels/pyramid.cuh`.
pub const DRAW_ROWS: usize = 4;

/// Where an image's pixels are.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Host(Pixels<'a>),
    Stored(&'a Stored),
    Jpeg(&'a Packed),
}

impl Input<'_> {
    /// Upright.
    fn size(self) -> Size {
        match self {
            Self::Host(pixels) => pixels.size(),
            Self::Stored(stored) => turned(stored.size(), stored.orientation()),
            Self::Jpeg(jpeg) => turned(jpeg.size(), jpeg.orientation),
        }
    }
}

/// An image to search.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub input: Input<'a>,
    pub plan: &'a Plan,
    pub threshold: f32,
}

pub struct Loader {
    decoder: Decoder,
    orient: Kernel<RepackArgs, Repack>,
    upsample: Kernel<Items, Upsample>,
}

impl Loader {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            decoder: Decoder::new(module)?,
            orient: catalog::orient(module)?,
            upsample: catalog::upsample(module)?,
        })
    }

    /// At least the bytes that [`Loader::load`] takes for a task, with the tables of its launches.
    pub fn bytes(&Task { input, plan, .. }: &Task<'_>) -> usize {
        let images: usize = plan
            .sizes
            .iter()
            .map(|&size| 3 * size.area() + table_bytes(size))
            .sum();
        let decoding = if let Input::Jpeg(jpeg) = input {
            Decoder::bytes(jpeg)
        } else {
            0
        };
        // An image may arrive on its side, and be turned into a second copy.
        images + 3 * plan.sizes[0].area() + decoding
    }

    /// Returns the place of each task's level 0.
    pub fn load<'a>(&self, script: &mut Script<'a>, tasks: &[Task<'a>]) -> Vec<u64> {
        let mut places = self.bring(script, tasks);
        for round in 0..tasks
            .iter()
            .map(|task| task.plan.upsample())
            .max()
            .unwrap_or(0)
        {
            let mut table = Vec::new();
            for (task, place) in tasks
                .iter()
                .zip(&mut places)
                .filter(|(task, _)| round < task.plan.upsample())
            {
                let op = upsampling(
                    script,
                    *place,
                    task.plan.sizes[round],
                    task.plan.sizes[round + 1],
                );
                *place = op.dest;
                table.push(op);
            }
            let threads =
                |op: &Upsample| op.width as usize * (op.height as usize).div_ceil(DRAW_ROWS);
            script.launch_each(
                Part::Upsample,
                &self.upsample,
                &table,
                threads,
                Items::default(),
            );
        }
        places
    }

    /// Returns the place of each upright image.
    fn bring<'a>(&self, script: &mut Script<'a>, tasks: &[Task<'a>]) -> Vec<u64> {
        let mut places = Vec::new();
        let mut jpegs = Vec::new();
        let mut turns = Vec::new();
        for (job, &Task { input, plan, .. }) in tasks.iter().enumerate() {
            let size = plan.sizes[0];
            assert!(plan.sizes.iter().all(|size| size.area() > 0));
            assert_eq!(plan.levels[0].size, plan.sizes[plan.upsample()]);
            assert_eq!(input.size(), size, "the plan is for another image");
            let place = script.reserve(3 * size.area());
            let dest = View::packed(place, size);
            match input {
                Input::Host(pixels) => {
                    script
                        .uploads
                        .extend(Upload::pixels(pixels).map(|(at, rows)| (place + at as u64, rows)));
                }
                Input::Stored(stored) => {
                    let source = upright(stored.size(), stored.orientation());
                    match stored.storage() {
                        Storage::Card(memory) => {
                            script.repack(
                                Part::Upload,
                                &self.orient,
                                &[Repack { source, dest }],
                                memory.address(),
                            );
                        }
                        Storage::Pinned(memory) => {
                            let landing = landing(script, source, dest, &mut turns);
                            script
                                .copies
                                .push((landing, &memory.bytes()[..3 * size.area()]));
                        }
                    }
                }
                Input::Jpeg(jpeg) => {
                    let landing = landing(
                        script,
                        upright(jpeg.size(), jpeg.orientation),
                        dest,
                        &mut turns,
                    );
                    jpegs.push(Decoder::prepare(script, jpeg, job, landing));
                }
            }
            places.push(place);
        }
        self.decoder.decode(script, &jpegs);
        script.repack(Part::Upload, &self.orient, &turns, 0);
        places
    }
}

/// Where stored pixels have to arrive. That is `dest` itself, unless `source` turns them on their way there.
fn landing(script: &mut Script<'_>, mut source: View, dest: View, turns: &mut Vec<Repack>) -> u64 {
    if (source.pixel_step, source.row_step) == (dest.pixel_step, dest.row_step) {
        return dest.offset;
    }
    let place = script.reserve(3 * dest.area());
    source.offset += place;
    turns.push(Repack { source, dest });
    place
}

/// At least the bytes of the tables that make an image or a level of this size.
pub fn table_bytes(size: Size) -> usize {
    8 * (size.width + size.height) + 1024
}

/// What a stored size is when it is seen with an EXIF orientation.
pub fn turned(size: Size, orientation: u8) -> Size {
    let View { width, height, .. } = upright(size, orientation);
    Size::new(width as usize, height as usize)
}

/// Packed pixels of this size, walked so that they come out upright.
fn upright(size: Size, orientation: u8) -> View {
    let mut across = (size.width as i32, 3);
    let mut down = (size.height as i32, 3 * size.width as i32);
    let mut offset = 0;
    for (axis, reversed) in [(&mut across, [2, 3, 7, 8]), (&mut down, [3, 4, 6, 7])] {
        if reversed.contains(&orientation) {
            offset += (axis.0 - 1) as u64 * axis.1 as u64;
            axis.1 = -axis.1;
        }
    }
    let ((width, pixel_step), (height, row_step)) = if (5..=8).contains(&orientation) {
        (down, across)
    } else {
        (across, down)
    };
    View {
        offset,
        width,
        height,
        channels: 3,
        pixel_step,
        row_step,
        channel_step: 1,
    }
}

fn upsampling(script: &mut Script<'_>, source: u64, from: Size, size: Size) -> Upsample {
    let columns = script.upload(Upload::Positions(from, size));
    Upsample {
        source,
        dest: script.reserve(3 * size.area()),
        columns,
        rows: columns + 8 * size.width as u64,
        source_width: from.width as i32,
        source_height: from.height as i32,
        width: size.width as i32,
        height: size.height as i32,
        first_precise: resize::columns(from.width, size.width).first_precise as i32,
        unused: 0,
    }
}
