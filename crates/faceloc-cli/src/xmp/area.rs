//! Where a face is, as the Metadata Working Group has it: in fractions of the image as it is stored, before any turn.

use faceloc::Face;

/// Areas that share more of their union than this are one face.
const LEAST_OVERLAP: f64 = 0.3;

/// A drawn region is round a face if it holds this share of it, and is less than so many times as large.
const MOSTLY: f64 = 0.85;
const HEAD_AND_SHOULDERS: f64 = 6.0;

/// Sidecars get six decimals.
const STEPS: f64 = 1e6;

/// For x and for y, the EXIF orientations that mirror that axis of the stored image.
const MIRRORING: [[u8; 4]; 2] = [[2, 3, 7, 8], [3, 4, 6, 7]];

/// Each pair is for x and y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub middle: [f64; 2],
    pub size: [f64; 2],
}

/// How a photo is stored, beside its upright image.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Width and height.
    pub upright_size: [u32; 2],
    /// The EXIF number of the turn that makes it upright.
    pub orientation: u8,
}

impl Layout {
    /// Width and height.
    pub fn stored_size(self) -> [u32; 2] {
        self.swapped(self.upright_size)
    }

    pub fn area_of(self, face: &Face) -> Area {
        let axes = [
            [face.left, face.right, self.upright_size[0]],
            [face.top, face.bottom, self.upright_size[1]],
        ];
        let axes = axes.map(|axis| axis.map(f64::from));
        let middle =
            self.mirrored(self.swapped(axes.map(|[start, end, side]| (start + end) / 2.0 / side)));
        let size = self.swapped(axes.map(|[start, end, side]| (end - start) / side));
        let as_written = |fraction: f64| (fraction * STEPS).round() / STEPS;
        Area {
            middle: middle.map(as_written),
            size: size.map(as_written),
        }
    }

    /// A point in fractions of the stored image, in pixels of the upright one.
    pub fn upright_point(self, point: [f64; 2]) -> [f64; 2] {
        let fractions = self.swapped(self.mirrored(point));
        [0, 1].map(|axis| fractions[axis] * f64::from(self.upright_size[axis]))
    }

    fn swapped<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.orientation >= 5 {
            [y, x]
        } else {
            [x, y]
        }
    }

    fn mirrored(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| {
            if MIRRORING[axis].contains(&self.orientation) {
                1.0 - point[axis]
            } else {
                point[axis]
            }
        })
    }
}

impl Area {
    pub fn is_same_face(self, other: Self) -> bool {
        let intersection = self.intersection(other);
        intersection > LEAST_OVERLAP * (self.extent() + other.extent() - intersection)
    }

    /// The same for a region that somebody has drawn, which may take in the hair and the shoulders too.
    pub fn is_drawn_round(self, face: Self) -> bool {
        let holds_it = self.intersection(face) > MOSTLY * face.extent();
        self.is_same_face(face) || (holds_it && self.extent() < HEAD_AND_SHOULDERS * face.extent())
    }

    fn extent(self) -> f64 {
        self.size[0] * self.size[1]
    }

    fn intersection(self, other: Self) -> f64 {
        let shared = |axis: usize| {
            let apart = (self.middle[axis] - other.middle[axis]).abs();
            ((self.size[axis] + other.size[axis]) / 2.0 - apart)
                .min(self.size[axis])
                .min(other.size[axis])
                .max(0.0)
        };
        shared(0) * shared(1)
    }
}
