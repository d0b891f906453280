//! Writes the script for a group of images, and cuts bands where memory is short.

use faceloc_gpu::Band;
use faceloc_tensor::{Layout, Map, Size};

use super::args::{Picture, Stack};
use super::images::{BandPainter, Pyramids, Surface, Upsampler};
use super::network::Network;
use super::ops::Tiles;
use super::scanner::{Level, List, Scanner};
use super::schedule::Frame;
use super::script::Script;
use super::task::Task;

/// A script while it is being written. Its methods give `None` once the budget is spent.
struct Writer<'a> {
    network: &'a Network,
    script: Script<'a>,
    list: List,
    budget: usize,
    tiles: Tiles,
}

/// Some or all rows of the first maps of a level.
struct Piece {
    level: Level,
    band: Band,
}

/// The script and the list for one image, or for several whose [`Network::bytes`] are within
/// `budget`. Returns `None` if the one image does not fit even in bands.
pub fn write_script<'a>(
    network: &'a Network,
    tasks: &[Task<'a>],
    budget: usize,
    tiles: Tiles,
) -> Option<(Script<'a>, List)> {
    let mut script = Script::new();
    let room = |task: &Task<'_>| Scanner::room(task, network.cells(task.plan));
    let mut writer = Writer {
        network,
        list: network
            .scanner
            .reserve(&mut script, tasks, tasks.iter().map(room).sum()),
        script,
        budget,
        tiles,
    };
    let mut first_job = 0;
    for stack in tasks.chunk_by(|first, second| first.plan == second.plan) {
        writer.add_stack(stack, first_job)?;
        first_job += stack.len();
    }
    (writer.script.bytes() <= budget).then_some((writer.script, writer.list))
}

impl Piece {
    fn whole(level: Level) -> Self {
        let band = Band::whole(level.size.height);
        Self { level, band }
    }
}

impl<'a> Writer<'a> {
    fn add_stack(&mut self, tasks: &[Task<'a>], first_job: usize) -> Option<()> {
        let network = self.network;
        let plan = tasks[0].plan;
        let images = tasks.len();
        let arrived = network.arrival.bring(&mut self.script, tasks);
        // A place far beyond the budget would not fit in a shader's 32 bits.
        self.free()?.checked_sub(Upsampler::bytes(plan))?;
        let pictures = network
            .upsampler
            .run(&mut self.script, plan, arrived, images);
        assert_eq!(pictures.size(), plan.levels[0].size);

        let level = |(number, size)| Level {
            first_job,
            images,
            number,
            size,
        };
        let levels: Vec<Level> = network
            .input
            .sizes(plan)
            .into_iter()
            .enumerate()
            .map(level)
            .collect();
        if network.input.layout == Layout::Pyramid {
            let painter = &network.painter;
            let pyramids = painter.prepare(
                &mut self.script,
                &network.first_map,
                plan,
                (pictures, images),
            );
            return self.add_canvases(&pyramids, levels[0]);
        }
        let pictures = network
            .quarterer
            .levels(&mut self.script, plan, pictures, images);
        self.add_padded(&pictures, &levels)
    }

    fn add_canvases(&mut self, pyramids: &Pyramids<'a>, level: Level) -> Option<()> {
        let whole = [Piece::whole(level)];
        if self.fit(&whole)? {
            return self.add_pass(&whole, |script, _, canvases| {
                pyramids.paint(script, canvases);
                Some(())
            });
        }
        let free = self.free()?;
        let painter = BandPainter::new(&mut self.script, pyramids, free)?;
        for piece in self.pieces_that_fit(level)? {
            self.add_pass(&[piece], |script, piece, canvas| {
                painter.paint(script, piece.band.rows.clone(), canvas)
            })?;
        }
        Some(())
    }

    /// Each level has its `pictures`. All go through the graph together if there is room.
    fn add_padded(&mut self, pictures: &[Picture], levels: &[Level]) -> Option<()> {
        let first_map = &self.network.first_map;
        let draw = |script: &mut Script<'a>, Piece { level, band }: &Piece, maps| {
            let surface = Surface::from_row(maps, band.rows.start);
            first_map.make(script, pictures[level.number], level.images, surface);
            Some(())
        };
        let all: Vec<Piece> = levels.iter().copied().map(Piece::whole).collect();
        if self.fit(&all)? {
            return self.add_pass(&all, draw);
        }
        for &level in levels {
            for piece in self.pieces_that_fit(level)? {
                self.add_pass(&[piece], draw)?;
            }
        }
        Some(())
    }

    /// Has `draw` fill the first maps of each piece, and takes those through the graph to the list.
    /// The next pass uses the same memory again.
    fn add_pass(
        &mut self,
        pieces: &[Piece],
        draw: impl Fn(&mut Script<'a>, &Piece, Stack) -> Option<()>,
    ) -> Option<()> {
        let Network {
            schedule, scanner, ..
        } = self.network;
        let mut frames: Vec<Frame> = pieces.iter().map(|piece| self.frame(piece)).collect();
        let mut start = self
            .script
            .scratch(frames.iter().map(|frame| frame.bytes).sum());
        let mut scans = Vec::new();
        for (piece, frame) in pieces.iter().zip(&mut frames) {
            frame.start = start;
            start += frame.bytes;
            draw(&mut self.script, piece, schedule.stack(frame, Map::FIRST))?;
            let heads = schedule.heads(frame, &piece.band).into_iter();
            scans.extend(heads.map(|head| scanner.scan(&self.list, piece.level, head)));
        }
        schedule.append(&mut self.script, &frames, self.tiles);
        self.script.launch_together(scans);
        Some(())
    }

    fn frame(&self, Piece { level, band }: &Piece) -> Frame {
        let size = Size::new(level.size.width, band.rows.len());
        self.network.schedule.frame(size, level.images)
    }

    /// The bytes that a pass may take.
    fn free(&self) -> Option<usize> {
        self.budget.checked_sub(self.script.scratch_start())
    }

    /// Whether some pieces fit in one pass.
    fn fit(&self, pieces: &[Piece]) -> Option<bool> {
        let bytes: usize = pieces.iter().map(|piece| self.frame(piece).bytes).sum();
        Some(bytes <= self.free()?)
    }

    /// The whole level if that fits in a pass, and otherwise its bands.
    fn pieces_that_fit(&self, level: Level) -> Option<Vec<Piece>> {
        let whole = vec![Piece::whole(level)];
        if self.fit(&whole)? {
            return Some(whole);
        }
        assert_eq!(
            level.images, 1,
            "a group of several images is within its budget"
        );
        let bands = self.network.schedule.cut(level.size, self.free()?)?;
        let Size { width, height } = level.size;
        log::debug!("{width}×{height} pixels go in {} bands", bands.len());
        Some(
            bands
                .into_iter()
                .map(|band| Piece { level, band })
                .collect(),
        )
    }
}
