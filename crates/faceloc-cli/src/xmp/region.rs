//! A face as the Metadata Working Group describes it: in fractions of the image as it is stored, before any turn.

use faceloc::Face;

use crate::detect::Found;

/// Regions that share more of their union than this are one face.
const LEAST_OVERLAP: f64 = 0.3;

#[derive(Clone)]
pub struct Region {
    pub area: Area,
    pub name: Option<String>,
}

/// Each for `x` and `y`.
#[derive(Clone, Copy)]
pub struct Area {
    pub middle: [f64; 2],
    pub size: [f64; 2],
}

fn swaps_sides(found: &Found) -> bool {
    found.orientation >= 5
}

/// Width and height.
pub fn stored_size(found: &Found) -> [u32; 2] {
    if swaps_sides(found) { [found.height, found.width] } else { [found.width, found.height] }
}

impl Area {
    pub fn stored(face: &Face, found: &Found) -> Self {
        let axes = [[face.left, face.right, found.width], [face.top, face.bottom, found.height]]
            .map(|axis| axis.map(f64::from));
        let mut middle = axes.map(|[start, end, side]| (start + end) / 2.0 / side);
        let mut size = axes.map(|[start, end, side]| (end - start) / side);
        if swaps_sides(found) {
            middle.reverse();
            size.reverse();
        }
        for (middle, mirrored) in middle.iter_mut().zip([[2, 3, 7, 8], [3, 4, 6, 7]]) {
            if mirrored.contains(&found.orientation) {
                *middle = 1.0 - *middle;
            }
        }
        Self { middle, size }
    }

    pub fn is_same_face(self, other: Self) -> bool {
        let shared = |axis: usize| {
            let apart = (self.middle[axis] - other.middle[axis]).abs();
            ((self.size[axis] + other.size[axis]) / 2.0 - apart).min(self.size[axis]).min(other.size[axis]).max(0.0)
        };
        let inner = shared(0) * shared(1);
        inner > LEAST_OVERLAP * (self.size[0] * self.size[1] + other.size[0] * other.size[1] - inner)
    }
}
