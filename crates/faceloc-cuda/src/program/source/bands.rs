//! Draws bands of a canvas that is too large for the memory at hand, with the bits of the whole
//! one.
//!
//! The chains that lead to a level are made in memory that the layers are not using yet.

use std::ops::Range;

use faceloc_gpu::{Chains, Link};
use faceloc_tensor::Size;

use super::canvas::{ImageTables, Painter, Surface};
use crate::program::maps::canvas_pitch;
use crate::program::script::Script;
use crate::program::upload::ALIGN;

pub struct BandPainter<'a> {
    painter: &'a Painter,
    image: ImageTables<'a>,
    chains: Chains<'a>,
    kept: Option<KeptLevel>,
}

#[derive(Clone, Copy)]
struct KeptLevel {
    surface: Surface,
    is_drawn: bool,
}

/// Two equal parts of the arena, which the levels of a chain take in turn.
#[derive(Clone, Copy)]
struct Scratch {
    start: u64,
    half_bytes: usize,
}

impl<'a> BandPainter<'a> {
    /// Reserves the kept level out of the `free` bytes.
    pub fn new(
        script: &mut Script<'_>,
        painter: &'a Painter,
        image: ImageTables<'a>,
        free: usize,
    ) -> Self {
        let whole_bytes = |size| level_bytes(painter, size).next_multiple_of(ALIGN);
        let chains = Chains::new(image.plan, free, whole_bytes);
        let kept = chains.kept().map(|link| {
            let size = chains.size(&link);
            let surface = Surface {
                origin: script.reserve(level_bytes(painter, size)),
                pitch: canvas_pitch(size.width),
            };
            KeptLevel {
                surface,
                is_drawn: false,
            }
        });
        Self {
            painter,
            image,
            chains,
            kept,
        }
    }

    pub fn kept_level(&self) -> Option<usize> {
        self.chains.kept().map(|link| link.level)
    }

    /// Draws these rows of the canvas at `place`. Returns `None` if `spare` is too small for the
    /// chains.
    pub fn paint(
        &mut self,
        script: &mut Script<'_>,
        band: Range<usize>,
        place: u64,
        spare: Range<u64>,
    ) -> Option<()> {
        let plan = self.image.plan;
        let scratch = Scratch {
            start: spare.start,
            half_bytes: (spare.end - spare.start) as usize / 2 / ALIGN * ALIGN,
        };
        if let Some(kept) = self.kept
            && !kept.is_drawn
        {
            self.draw(script, scratch, self.chains.kept()?, kept.surface)?;
            self.kept = Some(KeptLevel {
                is_drawn: true,
                ..kept
            });
        }

        self.painter
            .clear(script, &[self.image.clear_entry(place, band.clone())]);
        for shown in self.chains.shown_in(band.clone()) {
            let dest = self.painter.level_on(plan, place, band.start, shown.level);
            self.draw(script, scratch, shown, dest)?;
        }
        Some(())
    }

    /// Draws some rows of a level on `dest`, in as many parts as the scratch needs.
    fn draw(
        &self,
        script: &mut Script<'_>,
        scratch: Scratch,
        target: Link,
        dest: Surface,
    ) -> Option<()> {
        let target_level = target.level;
        let fits = |size| level_bytes(self.painter, size) <= scratch.half_bytes;
        for chain in self.chains.to(target, &fits)? {
            let mut source = match self.kept {
                Some(kept) if chain[0].level > 0 => kept.surface,
                _ => Surface::default(),
            };
            for link in chain {
                let surface = if link.level == target_level {
                    dest
                } else {
                    self.in_scratch(scratch, &link)
                };
                let Link { level, rows } = link;
                let entry = self
                    .painter
                    .draw_entry(&self.image, level, rows, source, surface);
                self.painter.launch_draws(script, level, &[entry]);
                source = surface;
            }
        }
        Some(())
    }

    fn in_scratch(&self, scratch: Scratch, link: &Link) -> Surface {
        let half = scratch.start + (link.level % 2 * scratch.half_bytes) as u64;
        let pitch = canvas_pitch(self.chains.size(link).width);
        self.painter.surface_from(half, link.rows.start, pitch)
    }
}

/// The bytes of some rows of a level.
fn level_bytes(painter: &Painter, size: Size) -> usize {
    size.height * canvas_pitch(size.width) * painter.element.bytes()
}
