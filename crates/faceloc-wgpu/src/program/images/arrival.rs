//! Puts what is searched of each image into the arena.

use super::cuts::ChipCutter;
#[cfg(test)]
use crate::driver::Kernel;
use crate::program::args::Picture;
use crate::program::script::{Content, Script, Transfer};
use crate::program::task::{Origin, Task};

pub struct Arrival {
    cutter: ChipCutter,
}

impl Arrival {
    pub fn new() -> Self {
        let cutter = ChipCutter::new();
        Self { cutter }
    }

    #[cfg(test)]
    pub fn kernels(&self) -> [&Kernel; 4] {
        self.cutter.kernels()
    }

    /// At least the bytes that a task takes here.
    pub fn bytes(task: &Task<'_>) -> usize {
        let size = task.plan.sizes[0];
        let for_cut = task.cut.map_or(0, |cut| ChipCutter::bytes(cut, size));
        Script::room_for(Picture::bytes(size)) + for_cut
    }

    /// The pictures of a stack's tasks.
    pub fn bring<'a>(&'a self, script: &mut Script<'a>, tasks: &[Task<'a>]) -> Picture {
        let pictures = script.reserve_pictures(tasks[0].plan.sizes[0], tasks.len());
        for (number, task) in tasks.iter().enumerate() {
            self.bring_one(script, task, pictures.nth(number));
        }
        pictures
    }

    fn bring_one<'a>(&'a self, script: &mut Script<'a>, task: &Task<'a>, picture: Picture) {
        let mut send = |pixels, kept, place| {
            let content = Content::Pixels(pixels);
            script.transfers.push(Transfer {
                content,
                kept,
                place,
            });
        };
        let image = match task.origin {
            Origin::Host(pixels) => {
                assert!(task.cut.is_none() && pixels.size() == picture.size());
                return send(pixels, None, picture.place());
            }
            Origin::Arriving(pixels, image) => {
                assert_eq!(pixels.size(), image.size);
                send(pixels, Some(&image.memory), 0);
                image
            }
            Origin::Card(image) => image,
        };
        if let Some(cut) = task.cut {
            return self.cutter.cut(script, image, cut, picture);
        }
        assert_eq!(image.size, picture.size(), "the plan is for another image");
        script.copies.push((&image.memory, picture));
    }
}
