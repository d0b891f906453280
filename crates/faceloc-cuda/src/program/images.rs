//! Brings images into the arena: upright, as packed red, green and blue, and upsampled.

use std::sync::Arc;

use faceloc_tensor::{Pixels, Plan, Size, resize};

use super::jpeg::{Decoder, Packed};
use super::script::{Part, Script};
use super::upload::Upload;
use crate::driver::Module;
use crate::kernels::args::{Repack, RepackArgs, TableArgs, Upsample, View};
use crate::kernels::constants::DRAW_ROWS;
use crate::kernels::{Kernel, catalog};
use crate::memory::{SharedImage, Storage};
use crate::problem::Result;

/// This covers the table entries of one image or level, and the alignment of its parts.
const SLACK_BYTES: usize = 1024;

/// With these EXIF orientations, the stored columns are seen in reverse.
const REVERSING_COLUMNS: [u8; 4] = [2, 3, 7, 8];
/// With these, the stored rows are.
const REVERSING_ROWS: [u8; 4] = [3, 4, 6, 7];
/// With these, the stored columns are seen as rows.
const TRANSPOSING: [u8; 4] = [5, 6, 7, 8];

/// Where an image's pixels come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Host(Pixels<'a>),
    Stored(&'a SharedImage),
    Jpeg(&'a Packed),
}

/// An image to search.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub origin: Origin<'a>,
    pub plan: &'a Plan,
    pub threshold: f32,
}

/// The kernels that decode, turn and upsample images.
pub struct Loader {
    decoder: Decoder,
    orient: Kernel<RepackArgs, Repack>,
    upsample: Kernel<TableArgs, Upsample>,
}

impl Origin<'_> {
    fn upright_size(self) -> Size {
        match self {
            Self::Host(pixels) => pixels.size(),
            Self::Stored(stored) => turned(stored.size(), stored.orientation()),
            Self::Jpeg(jpeg) => turned(jpeg.size(), jpeg.orientation),
        }
    }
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
    pub fn bytes(task: &Task<'_>) -> usize {
        // An image may arrive on its side, and be turned into a second copy.
        let mut bytes = 3 * task.plan.sizes[0].area();
        for &size in &task.plan.sizes {
            bytes += 3 * size.area() + table_bytes(size);
        }
        if let Origin::Jpeg(jpeg) = task.origin {
            bytes += Decoder::bytes(jpeg);
        }
        bytes
    }

    /// Returns the place of each task's upsampled image.
    pub fn load<'a>(&self, script: &mut Script<'a>, tasks: &[Task<'a>]) -> Vec<u64> {
        let mut places = self.bring_upright(script, tasks);
        let rounds = tasks.iter().map(|task| task.plan.upsample()).max();
        for round in 0..rounds.unwrap_or(0) {
            let mut table = Vec::new();
            for (task, place) in tasks.iter().zip(&mut places) {
                if let [from, to, ..] = task.plan.sizes[round.min(task.plan.upsample())..] {
                    let entry = upsampling(script, *place, from, to);
                    *place = entry.dest;
                    table.push(entry);
                }
            }
            let threads = |entry: &Upsample| {
                entry.width as usize * (entry.height as usize).div_ceil(DRAW_ROWS)
            };
            script.launch_each(
                Part::Upsample,
                &self.upsample,
                &table,
                threads,
                TableArgs::default(),
            );
        }
        places
    }

    /// Returns the place of each upright image.
    fn bring_upright<'a>(&self, script: &mut Script<'a>, tasks: &[Task<'a>]) -> Vec<u64> {
        let mut places = Vec::new();
        let mut jpegs = Vec::new();
        let mut turns = Vec::new();
        for (job, &Task { origin, plan, .. }) in tasks.iter().enumerate() {
            let size = plan.sizes[0];
            assert!(plan.sizes.iter().all(|size| size.area() > 0));
            assert_eq!(plan.levels[0].size, plan.sizes[plan.upsample()]);
            assert_eq!(origin.upright_size(), size, "the plan is for another image");
            let place = script.reserve(3 * size.area());
            let dest = View::packed(place, size);
            match origin {
                Origin::Host(pixels) => {
                    for (offset, rows) in Upload::pixels(pixels) {
                        script.uploads.push((place + offset as u64, rows));
                    }
                }
                Origin::Stored(stored) => self.bring_stored(script, stored, dest, &mut turns),
                Origin::Jpeg(jpeg) => {
                    let source = upright_view(jpeg.size(), jpeg.orientation);
                    let arrival = arrival_place(script, source, dest, &mut turns);
                    jpegs.push(Decoder::prepare(script, jpeg, job, arrival));
                }
            }
            places.push(place);
        }
        self.decoder.decode(script, &jpegs);
        script.repack(Part::Upload, &self.orient, &turns);
        places
    }

    fn bring_stored<'a>(
        &self,
        script: &mut Script<'a>,
        stored: &'a SharedImage,
        dest: View,
        turns: &mut Vec<Repack>,
    ) {
        let source = upright_view(stored.size(), stored.orientation());
        match stored.storage() {
            Storage::Card(memory) => {
                let args = RepackArgs {
                    foreign: memory.address(),
                };
                let table = [Repack { source, dest }];
                script.launch_each(Part::Upload, &self.orient, &table, |_| dest.area(), args);
            }
            Storage::Pinned(memory) => {
                let arrival = arrival_place(script, source, dest, turns);
                script
                    .copies
                    .push((arrival, &memory.bytes()[..3 * dest.area()]));
            }
        }
    }
}

/// Where stored pixels have to arrive. That is `dest` itself if they are upright. Otherwise it is a
/// place of their own, and `turns` gets the entry that copies them from there.
fn arrival_place(
    script: &mut Script<'_>,
    mut source: View,
    dest: View,
    turns: &mut Vec<Repack>,
) -> u64 {
    if source.pixel_step == dest.pixel_step && source.row_step == dest.row_step {
        return dest.offset;
    }
    let place = script.reserve(3 * dest.area());
    source.offset += place;
    turns.push(Repack { source, dest });
    place
}

/// At least the bytes of the tables that make an image or a level of this size.
pub fn table_bytes(size: Size) -> usize {
    Upload::axes_bytes(size) + SLACK_BYTES
}

/// The size of a stored image when it is seen with an EXIF orientation.
pub fn turned(size: Size, orientation: u8) -> Size {
    if TRANSPOSING.contains(&orientation) {
        return Size::new(size.height, size.width);
    }
    size
}

/// The view that walks packed pixels of this size so that they come out upright.
fn upright_view(size: Size, orientation: u8) -> View {
    let mut view = View::packed(0, size);
    if REVERSING_COLUMNS.contains(&orientation) {
        view.offset += (view.width - 1) as u64 * view.pixel_step as u64;
        view.pixel_step = -view.pixel_step;
    }
    if REVERSING_ROWS.contains(&orientation) {
        view.offset += (view.height - 1) as u64 * view.row_step as u64;
        view.row_step = -view.row_step;
    }
    if TRANSPOSING.contains(&orientation) {
        std::mem::swap(&mut view.width, &mut view.height);
        std::mem::swap(&mut view.pixel_step, &mut view.row_step);
    }
    view
}

/// Uploads the positions for one upsampling of the image at `source`, and reserves its result.
fn upsampling(script: &mut Script<'_>, source: u64, from: Size, to: Size) -> Upsample {
    let columns = script.upload(Upload::Positions {
        source: from,
        dest: to,
    });
    Upsample {
        source,
        dest: script.reserve(3 * to.area()),
        columns,
        rows: columns + (to.width * size_of::<f64>()) as u64,
        source_width: from.width as i32,
        source_height: from.height as i32,
        width: to.width as i32,
        height: to.height as i32,
        first_precise: resize::columns(from.width, to.width).first_precise as i32,
        unused: 0,
    }
}
