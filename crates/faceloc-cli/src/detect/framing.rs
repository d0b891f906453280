//! Which part of an image a crop or a thumbnail shows.

use faceloc::Face;

use crate::args::Margin;

/// What a thumbnail adds on each side of a face, for its hair and shoulders.
const THUMBNAIL_MARGIN: Margin = Margin::Fraction(0.75);

/// Along the width, then along the height.
type Pair = [f64; 2];

/// A part of an image, which may reach beyond it.
#[derive(Clone, Copy)]
pub struct Window {
    pub corner: Pair,
    pub sides: Pair,
}

/// A window, and what becomes of it.
#[derive(Clone, Copy)]
pub struct Framing {
    pub window: Window,
    /// The pixels that it is scaled to, which have its shape.
    pub size: [u32; 2],
    /// How often it is then turned clockwise.
    pub quarter_turns: u8,
}

fn each(along: impl Fn(usize) -> f64) -> Pair {
    [along(0), along(1)]
}

impl Window {
    fn between(corner: Pair, end: Pair) -> Self {
        Self {
            corner,
            sides: each(|axis| (end[axis] - corner[axis]).max(1.0)),
        }
    }

    fn of(face: &Face) -> Self {
        Self::between(
            [face.left, face.top].map(f64::from),
            [face.right, face.bottom].map(f64::from),
        )
    }

    pub fn end(self) -> Pair {
        each(|axis| self.corner[axis] + self.sides[axis])
    }

    fn with_sides(self, sides: Pair) -> Self {
        Self {
            corner: each(|axis| self.corner[axis] + (self.sides[axis] - sides[axis]) / 2.0),
            sides,
        }
    }

    fn widened(self, margin: Margin) -> Self {
        // No image is as large, and sums stay finite.
        self.with_sides(
            self.sides
                .map(|side| side + 2.0 * margin.pixels(side).round().min(1e9)),
        )
    }

    fn joined(self, other: Self) -> Self {
        let corner = each(|axis| self.corner[axis].min(other.corner[axis]));
        Self::between(corner, each(|axis| self.end()[axis].max(other.end()[axis])))
    }

    /// At least one pixel is left.
    fn clipped(self, image: Pair) -> Self {
        let corner = each(|axis| self.corner[axis].clamp(0.0, image[axis] - 1.0));
        Self::between(corner, each(|axis| self.end()[axis].min(image[axis])))
    }

    /// By how much a `shape` has to grow to hold it.
    fn scale_for(self, shape: Pair) -> f64 {
        (self.sides[0] / shape[0]).max(self.sides[1] / shape[1])
    }
}

/// The size before the turns.
fn unturned((width, height): (u32, u32), quarter_turns: u8) -> [u32; 2] {
    if quarter_turns.is_multiple_of(2) {
        [width, height]
    } else {
        [height, width]
    }
}

impl Framing {
    /// The image's own pixels, as far as it goes.
    pub fn plain_crop(face: &Face, margin: Margin, image: (u32, u32)) -> Self {
        let window = Window::of(face)
            .widened(margin)
            .clipped([image.0, image.1].map(f64::from));
        Self {
            window,
            size: window.sides.map(|side| side as u32),
            quarter_turns: face.quarter_turns,
        }
    }

    /// The face is in the middle and at the same scale, even if the image's edge cuts it.
    pub fn sized_crop(face: &Face, margin: Margin, size: (u32, u32)) -> Self {
        let faceloc::Rect {
            left,
            top,
            right,
            bottom,
        } = face.unclipped.map(f64::from);
        let window = Window::between([left, top], [right, bottom]).widened(margin);
        let size = unturned(size, face.quarter_turns);
        let scale = window.scale_for(size.map(f64::from));
        Self {
            window: window.with_sides(size.map(|side| f64::from(side) * scale)),
            size,
            quarter_turns: face.quarter_turns,
        }
    }

    /// It shows all faces, upright for the best, or else the middle. It leaves the image only where it would cut a face.
    pub fn thumbnail<'a>(
        faces: impl Iterator<Item = &'a Face> + Clone,
        size: (u32, u32),
        image: (u32, u32),
    ) -> Self {
        let quarter_turns = faces.clone().next().map_or(0, |best| best.quarter_turns);
        let size = unturned(size, quarter_turns);
        let image = [image.0, image.1].map(f64::from);
        let shape = size.map(f64::from);
        let whole = Window {
            corner: [0.0; 2],
            sides: image,
        };
        let largest_inside = (image[0] / shape[0]).min(image[1] / shape[1]);
        let Some(needed) = faces.clone().map(Window::of).reduce(Window::joined) else {
            return Self {
                window: whole.with_sides(shape.map(|side| side * largest_inside)),
                size,
                quarter_turns,
            };
        };
        let wished = faces
            .map(|face| Window::of(face).widened(THUMBNAIL_MARGIN))
            .fold(needed, Window::joined);

        // Pixels are enlarged only if the image has too few.
        let scale = wished
            .scale_for(shape)
            .max(1.0)
            .min(largest_inside)
            .max(needed.scale_for(shape));
        let window = wished.with_sides(shape.map(|side| side * scale));
        let corner = each(|axis| {
            let side = window.sides[axis];
            let spare = image[axis] - window.sides[axis];
            let with_faces = window.corner[axis]
                .max(needed.end()[axis] - side)
                .min(needed.corner[axis]);
            if spare < 0.0 {
                spare / 2.0
            } else {
                with_faces.clamp(0.0, spare)
            }
        });
        Self {
            window: Window { corner, ..window },
            size,
            quarter_turns,
        }
    }
}
