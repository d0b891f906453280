//! Decides which part of an image a crop or a thumbnail shows.

use faceloc::hide::Margin;
use faceloc::{Face, Rect};

/// What a thumbnail adds on each side of a face, for its hair and shoulders.
const THUMBNAIL_MARGIN: Margin = Margin::Fraction(0.75);

/// The most pixels that a margin adds. No image is as large, and sums stay finite.
const LARGEST_MARGIN: f64 = 1e9;

/// A stretch along one axis of an image, which may reach beyond the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: f64,
    pub length: f64,
}

impl Span {
    /// The span is at least one pixel long.
    fn between(start: f64, end: f64) -> Self {
        let length = (end - start).max(1.0);
        Self { start, length }
    }

    fn end(self) -> f64 {
        self.start + self.length
    }

    /// A span of this length, with the same middle.
    fn resized(self, length: f64) -> Self {
        let start = self.start + (self.length - length) / 2.0;
        Self { start, length }
    }

    fn widened(self, margin: Margin) -> Self {
        let added = margin.pixels(self.length).round().min(LARGEST_MARGIN);
        self.resized(self.length + 2.0 * added)
    }

    fn union(self, other: Self) -> Self {
        Self::between(self.start.min(other.start), self.end().max(other.end()))
    }

    /// The part within an image's side, of which there is at least one pixel.
    fn clipped(self, image_side: u32) -> Self {
        let image_side = f64::from(image_side);
        let start = self.start.clamp(0.0, image_side - 1.0);
        Self::between(start, self.end().min(image_side))
    }

    /// Moves the span so that it covers `needed`, and lies within an image's side. If it is longer
    /// than that side, it is centred.
    fn placed(self, needed: Self, image_side: u32) -> Self {
        let spare = f64::from(image_side) - self.length;
        let covering = self.start.max(needed.end() - self.length).min(needed.start);
        let start = if spare < 0.0 {
            spare / 2.0
        } else {
            covering.clamp(0.0, spare)
        };
        Self { start, ..self }
    }
}

/// A part of an image, by its spans from left to right and from top to bottom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub across: Span,
    pub down: Span,
}

impl Window {
    fn of(rect: Rect<impl Into<f64>>) -> Self {
        Self {
            across: Span::between(rect.left.into(), rect.right.into()),
            down: Span::between(rect.top.into(), rect.bottom.into()),
        }
    }

    fn whole(width: u32, height: u32) -> Self {
        Self {
            across: Span::between(0.0, width.into()),
            down: Span::between(0.0, height.into()),
        }
    }

    fn widened(self, margin: Margin) -> Self {
        Self {
            across: self.across.widened(margin),
            down: self.down.widened(margin),
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            across: self.across.union(other.across),
            down: self.down.union(other.down),
        }
    }
}

/// The size of a picture before it is turned upright.
///
/// A *scale* here is how many of the image's pixels one pixel of the picture stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Canvas {
    pub width: u32,
    pub height: u32,
}

impl Canvas {
    /// The canvas that has this width and height after so many quarter turns.
    fn before_turns((width, height): (u32, u32), quarter_turns: u8) -> Self {
        if quarter_turns.is_multiple_of(2) {
            Self { width, height }
        } else {
            Self {
                width: height,
                height: width,
            }
        }
    }

    /// The least scale at which it shows all of `window`.
    fn scale_to_cover(self, window: Window) -> f64 {
        let across = window.across.length / f64::from(self.width);
        across.max(window.down.length / f64::from(self.height))
    }

    /// The greatest scale at which it shows nothing beyond `window`.
    fn scale_to_fit_in(self, window: Window) -> f64 {
        let across = window.across.length / f64::from(self.width);
        across.min(window.down.length / f64::from(self.height))
    }

    /// What it shows at this scale, round the middle of `window`.
    fn centred_on(self, window: Window, scale: f64) -> Window {
        Window {
            across: window.across.resized(f64::from(self.width) * scale),
            down: window.down.resized(f64::from(self.height) * scale),
        }
    }
}

/// How to make a picture: `window` is scaled to `canvas`, which has its shape, and is then turned.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub window: Window,
    pub canvas: Canvas,
    /// How often the picture is turned clockwise by a quarter.
    pub quarter_turns: u8,
}

impl Framing {
    /// A crop with the image's own pixels, which ends where the image does.
    pub fn plain_crop(face: &Face, margin: Margin, (width, height): (u32, u32)) -> Self {
        let widened = Window::of(face.rect()).widened(margin);
        let across = widened.across.clipped(width);
        let down = widened.down.clipped(height);
        Self {
            window: Window { across, down },
            canvas: Canvas {
                width: across.length as u32,
                height: down.length as u32,
            },
            quarter_turns: face.quarter_turns,
        }
    }

    /// A crop of a fixed size. The face is in the middle and at the same scale, even if the image's
    /// edge cuts it.
    pub fn sized_crop(face: &Face, margin: Margin, size: (u32, u32)) -> Self {
        let wanted = Window::of(face.unclipped).widened(margin);
        let canvas = Canvas::before_turns(size, face.quarter_turns);
        Self {
            window: canvas.centred_on(wanted, canvas.scale_to_cover(wanted)),
            canvas,
            quarter_turns: face.quarter_turns,
        }
    }

    /// A picture of all faces, upright for the first, or else of the image's middle. It reaches
    /// beyond the image only where it would otherwise cut a face.
    pub fn thumbnail(faces: &[&Face], size: (u32, u32), (width, height): (u32, u32)) -> Self {
        let quarter_turns = faces.first().map_or(0, |best| best.quarter_turns);
        let canvas = Canvas::before_turns(size, quarter_turns);
        let image = Window::whole(width, height);
        let largest_inside = canvas.scale_to_fit_in(image);

        let boxes = faces.iter().map(|face| Window::of(face.rect()));
        let window = match boxes.clone().reduce(Window::union) {
            None => canvas.centred_on(image, largest_inside),
            Some(needed) => {
                let with_margins = boxes.map(|window| window.widened(THUMBNAIL_MARGIN));
                let wished = with_margins.fold(needed, Window::union);
                // Pixels are enlarged only if the image has too few.
                let wished_scale = canvas.scale_to_cover(wished).max(1.0).min(largest_inside);
                let scale = wished_scale.max(canvas.scale_to_cover(needed));
                let centred = canvas.centred_on(wished, scale);
                Window {
                    across: centred.across.placed(needed.across, width),
                    down: centred.down.placed(needed.down, height),
                }
            }
        };
        Self {
            window,
            canvas,
            quarter_turns,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square_face(left: u32, top: u32, side: u32) -> Face {
        let rect = Rect {
            left,
            top,
            right: left + side,
            bottom: top + side,
        };
        Face::new(rect, 1.0)
    }

    #[test]
    fn a_plain_crop_ends_at_the_edge_and_a_sized_one_keeps_the_face_in_the_middle() {
        let face = square_face(5, 50, 20);
        let plain = Framing::plain_crop(&face, Margin::Pixels(10.0), (100, 100));
        assert_eq!(plain.window.across, Span::between(0.0, 35.0));
        assert_eq!((plain.canvas.width, plain.canvas.height), (35, 40));

        let sized = Framing::sized_crop(&face, Margin::Pixels(10.0), (20, 10));
        assert_eq!(sized.window.across, Span::between(-25.0, 55.0));
        assert_eq!(sized.window.down, Span::between(40.0, 80.0));
    }

    #[test]
    fn a_thumbnail_leaves_the_image_only_to_show_all_faces() {
        let left = square_face(0, 0, 40);
        let right = square_face(360, 0, 40);
        let of_one = Framing::thumbnail(&[&left], (50, 50), (400, 100));
        assert_eq!(of_one.window, Window::whole(100, 100));

        let of_both = Framing::thumbnail(&[&left, &right], (50, 50), (400, 100));
        assert_eq!(of_both.window.across, Span::between(0.0, 400.0));
        assert_eq!(of_both.window.down, Span::between(-150.0, 250.0));
    }
}
