//! The part of an image that becomes a chip.

use std::ops::Range;

use faceloc_tensor::{Cut, Halved, Size, Window};

use crate::similarity::{Point, Similarity, minus};

/// A chip's width and height.
pub const SIDE: usize = 150;

/// The pixels that dlib keeps around the square, at each size that the image goes through.
const MARGIN: f64 = 2.0;

/// A square in an image, which may be turned.
#[derive(Clone, Copy)]
pub struct Square {
    pub centre: Point,
    /// The distance from the centre to the middle of the outermost pixels, before the turn.
    pub reach: f64,
    /// The turn about the centre, in radians.
    pub angle: f64,
}

impl Square {
    /// dlib's `extract_image_chip`, which halves the image around the square until that is nearly a
    /// chip's size, and then samples it.
    pub fn cut_from(mut self, image: Size) -> Cut {
        let halvings = self.halvings();
        let window = self.window(full_size_margin(halvings), image);
        let corner = [window.columns.start, window.rows.start];
        self.centre = minus(self.centre, corner.map(|place| place as f64));
        let last_half = (0..halvings).fold(self, |square, _| square.halved());
        let [origin, top_right, bottom_left, _] = last_half.corners();
        let step_toward =
            |corner: Point| minus(corner, origin).map(|span| span / (SIDE - 1) as f64);
        Cut::Halved(Halved {
            window,
            halvings,
            origin,
            across: step_toward(top_right),
            down: step_toward(bottom_left),
        })
    }

    /// The top left, top right, bottom left and bottom right corners.
    fn corners(self) -> [Point; 4] {
        let [x, y] = self.centre;
        let turn = Similarity::turn(self.centre, self.angle);
        let directions = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
        directions.map(|[right, down]| turn.apply([x + right * self.reach, y + down * self.reach]))
    }

    /// Where dlib takes the square to be in the halved image. dlib's two offsets differ from each
    /// other and from the filter's true one, and are kept so that the chips match.
    fn halved(self) -> Self {
        let [x, y] = self.centre;
        Self {
            centre: [x / 2.0 - 1.25, y / 2.0 - 0.75],
            reach: self.reach / 2.0,
            angle: self.angle,
        }
    }

    /// How often the image is halved before it is sampled. It is halved for as long as the square
    /// then stays larger than a chip.
    fn halvings(self) -> u32 {
        let mut halvings = 0;
        let mut smaller = self.halved();
        while 2.0 * smaller.reach + 1.0 > SIDE as f64 {
            halvings += 1;
            smaller = smaller.halved();
        }
        halvings
    }

    /// The part of an image that lies within `margin` of the upright box around the square.
    fn window(self, margin: f64, image: Size) -> Window {
        let corners = self.corners();
        Window {
            columns: pixels_around(corners.map(|[x, _]| x), margin, image.width),
            rows: pixels_around(corners.map(|[_, y]| y), margin, image.height),
        }
    }
}

/// All the margins together, in the image's own pixels. This has to be dlib's number: it decides
/// where the window starts, and so which pixels a halving keeps.
fn full_size_margin(halvings: u32) -> f64 {
    let mut margin = MARGIN;
    for _ in 0..halvings {
        margin = 2.0 * margin + MARGIN;
    }
    margin
}

/// The pixels, on an axis of `len`, that lie between `places` or within `margin` of them.
fn pixels_around(places: [f64; 4], margin: f64, len: usize) -> Range<usize> {
    let lowest = places.into_iter().fold(f64::INFINITY, f64::min);
    let highest = places.into_iter().fold(f64::NEG_INFINITY, f64::max);
    let first = (lowest - margin).max(0.0);
    let last = (highest + margin).min(len as f64 - 1.0);
    if first > last {
        return 0..0;
    }
    first.round() as usize..last.round() as usize + 1
}
