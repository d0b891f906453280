//! Takes each image from its origin to the place where its search starts.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{PixelFormat, Size};

use super::cuts::{CutKernels, Cuts};
use super::frames::{self, Landing, redraw};
use crate::driver::Module;
use crate::kernels::args::{ConvertArgs, Frame, Jpeg, Redraw, Repack, RepackArgs, View};
use crate::kernels::constants::{FRAME_THREAD_PIXELS, PLAIN_THREADS};
use crate::kernels::{Kernel, catalog};
use crate::memory::{SharedImage, Storage};
use crate::problem::Result;
use crate::program::jpeg::Decoder;
use crate::program::orientation::upright_view;
use crate::program::script::Script;
use crate::program::task::{Origin, Task};
use crate::program::upload::SLACK_BYTES;

/// The kernels that decode, turn, convert and cut images.
pub struct Loader {
    decoder: Decoder,
    orient: Kernel<RepackArgs, Repack>,
    convert: Kernel<ConvertArgs, Redraw>,
    cuts: CutKernels,
}

/// The tables of a group's launches, in the order in which those run.
#[derive(Default)]
struct Tables {
    jpegs: Vec<Jpeg>,
    turns: Vec<Repack>,
    conversions: Vec<Redraw>,
    cuts: Cuts,
}

impl Loader {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            decoder: Decoder::new(module)?,
            orient: catalog::orient(module)?,
            convert: catalog::convert_frame(module)?,
            cuts: CutKernels::new(module)?,
        })
    }

    /// The bytes to reserve for packed red, green and blue, which are written in whole words.
    pub fn image_bytes(size: Size) -> usize {
        3 * size.area().next_multiple_of(FRAME_THREAD_PIXELS)
    }

    /// At least the bytes that [`Loader::load`] takes for a task, with the tables of its launches.
    pub fn bytes(task: &Task<'_>) -> usize {
        let image = Self::image_bytes(task.origin.upright_size()) + SLACK_BYTES;
        // An image that arrives on its side is turned into a second copy. The host copies only into
        // the arena, so the same goes for its pixels if they are kept.
        let second_copy = |is_needed: bool| if is_needed { image } else { 0 };
        let is_kept = task.keep.is_some();
        let on_the_way = match task.origin {
            Origin::Host(pixels) if pixels.format() == PixelFormat::RGB && !is_kept => 0,
            Origin::Host(pixels) => frames::uploaded_bytes(pixels),
            Origin::Card(..) => 0,
            Origin::Stored(stored) => second_copy(stored.orientation() != 1 || is_kept),
            Origin::Jpeg(jpeg) => second_copy(jpeg.orientation != 1) + Decoder::bytes(jpeg),
        };
        let for_cut = match (task.cut, task.origin) {
            (None, _) => 0,
            (Some(cut), Origin::Card(..)) => Cuts::bytes(cut),
            (Some(cut), _) => Cuts::bytes(cut) + second_copy(!is_kept),
        };
        on_the_way + for_cut + 2 * SLACK_BYTES
    }

    /// Puts what each task searches at its place in `dests`, for an arena at this address.
    pub fn load<'a>(&self, script: &mut Script<'a>, tasks: &[Task<'a>], dests: &[u64], arena: u64) {
        let mut tables = Tables::default();
        for (job, (task, &dest)) in tasks.iter().zip(dests).enumerate() {
            let searched = task.plan.sizes[0];
            let Some(cut) = task.cut else {
                assert_eq!(
                    task.origin.upright_size(),
                    searched,
                    "the plan is for another image"
                );
                self.land(script, &mut tables, task, job, dest);
                continue;
            };
            let source = self.source_of_cut(script, &mut tables, task, job, arena);
            tables.cuts.add(script, cut, redraw(source, dest, searched));
        }

        self.decoder.decode(script, &tables.jpegs);
        script.repack(Part::Upload, &self.orient, &tables.turns);
        self.convert(script, &tables.conversions);
        self.cuts.launch(script, &tables.cuts);
    }

    /// Puts a frame from the host at `dest`, and its first `early_rows` in the early phase.
    pub fn load_in_phases<'a>(
        &self,
        script: &mut Script<'a>,
        task: &Task<'a>,
        dest: u64,
        early_rows: usize,
    ) {
        let (Origin::Host(pixels), None) = (task.origin, task.cut) else {
            unreachable!("only a whole frame from the host has phases");
        };
        assert_eq!(
            pixels.size(),
            task.plan.sizes[0],
            "the plan is for another image"
        );
        let landing = Landing::new(script, pixels, dest, task.keep.is_some());
        let upper = landing.send(script, 0..early_rows);
        self.convert(script, upper.as_slice());
        script.end_early_phase();
        let lower = landing.send(script, early_rows..pixels.size().height);
        self.convert(script, lower.as_slice());
    }

    fn convert(&self, script: &mut Script<'_>, table: &[Redraw]) {
        let [first, others @ ..] = table else {
            return;
        };
        let most_pixels = table.iter().map(frames::area).max().unwrap_or(0);
        let blocks = most_pixels.div_ceil(FRAME_THREAD_PIXELS * PLAIN_THREADS);
        let args = ConvertArgs { first: *first };
        script.launch(
            Part::Upload,
            &self.convert,
            [blocks, table.len()],
            others,
            args,
        );
    }

    /// A frame that is on the card is cut where it is. Any other image lands first.
    fn source_of_cut<'a>(
        &self,
        script: &mut Script<'a>,
        tables: &mut Tables,
        task: &Task<'a>,
        job: usize,
        arena: u64,
    ) -> Frame {
        if let Origin::Card(frame, written) = task.origin {
            script.waits.extend(written);
            return frames::on_card(&frame);
        }
        let size = task.origin.upright_size();
        let place = task
            .kept_place(arena)
            .unwrap_or_else(|| script.reserve(Self::image_bytes(size)));
        self.land(script, tables, task, job, place);
        frames::packed(place, size)
    }

    /// Puts a task's whole image at `place`, which is outside the arena if it is kept.
    fn land<'a>(
        &self,
        script: &mut Script<'a>,
        tables: &mut Tables,
        task: &Task<'a>,
        job: usize,
        place: u64,
    ) {
        let size = task.origin.upright_size();
        let dest = View::packed(place, size);
        match task.origin {
            Origin::Host(pixels) => {
                let landing = Landing::new(script, pixels, place, task.keep.is_some());
                tables
                    .conversions
                    .extend(landing.send(script, 0..size.height));
            }
            Origin::Card(frame, written) => {
                script.waits.extend(written);
                tables
                    .conversions
                    .push(redraw(frames::on_card(&frame), place, size));
            }
            Origin::Stored(stored) => {
                self.bring_stored(script, stored, dest, task.keep.is_some(), &mut tables.turns)
            }
            Origin::Jpeg(jpeg) => {
                let source = upright_view(jpeg.size(), jpeg.orientation);
                let arrival = arrival_place(script, source, dest, &mut tables.turns);
                tables
                    .jpegs
                    .push(Decoder::prepare(script, jpeg, job, arrival));
            }
        }
    }

    fn bring_stored<'a>(
        &self,
        script: &mut Script<'a>,
        stored: &'a SharedImage,
        dest: View,
        is_kept: bool,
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
                let arrival = if is_kept {
                    second_place(script, source, dest, turns)
                } else {
                    arrival_place(script, source, dest, turns)
                };
                script
                    .copies
                    .push((arrival, &memory.bytes()[..3 * dest.area()]));
            }
        }
    }
}

/// Where stored pixels have to arrive. That is `dest` itself if they are upright.
fn arrival_place(
    script: &mut Script<'_>,
    source: View,
    dest: View,
    turns: &mut Vec<Repack>,
) -> u64 {
    if source.pixel_step == dest.pixel_step && source.row_step == dest.row_step {
        return dest.offset;
    }
    second_place(script, source, dest, turns)
}

/// A place of their own for stored pixels. `turns` gets the entry that copies them from there.
fn second_place(
    script: &mut Script<'_>,
    mut source: View,
    dest: View,
    turns: &mut Vec<Repack>,
) -> u64 {
    let place = script.reserve(3 * dest.area());
    source.offset += place;
    turns.push(Repack { source, dest });
    place
}
