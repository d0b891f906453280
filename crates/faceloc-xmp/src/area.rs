//! Where a face is in MWG's terms: in fractions of the image as it is stored, before any turn.

use faceloc::Rect;

/// Two areas are one face if they share more than this part of their union.
const LEAST_OVERLAP: f64 = 0.3;

/// A drawn region is round a face if it holds this share of the face, and is less than this many
/// times as large. That leaves room for the hair and the shoulders.
const LEAST_SHARE_HELD: f64 = 0.85;
const MOST_TIMES_AS_LARGE: f64 = 6.0;

/// Sidecars get six decimals.
const STEPS_IN_ONE: f64 = 1e6;

// The EXIF orientations that mirror each axis of the stored image, and the first that swaps the
// two.
const MIRRORING_X: [u8; 4] = [2, 3, 7, 8];
const MIRRORING_Y: [u8; 4] = [3, 4, 6, 7];
const FIRST_SWAPPING: u8 = 5;

/// A region's place as a sidecar has it. MWG gives a middle and a size, and not edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub middle_x: f64,
    pub middle_y: f64,
    pub width: f64,
    pub height: f64,
}

/// How a photo's stored image lies in its upright one.
#[derive(Clone, Copy)]
pub struct PhotoGeometry {
    /// The width and the height of the upright image.
    pub upright_size: [u32; 2],
    /// The EXIF number of the turn that makes the stored image upright.
    pub orientation: u8,
}

impl PhotoGeometry {
    /// The width and the height of the stored image.
    pub fn stored_size(self) -> [u32; 2] {
        self.swapped(self.upright_size)
    }

    /// The area of a box in the upright image, rounded as a sidecar will have it.
    pub fn area_of(self, face: Rect<u32>) -> Area {
        let face = face.map(f64::from);
        let [image_width, image_height] = self.upright_size.map(f64::from);
        let middle = [
            (face.left + face.right) / 2.0 / image_width,
            (face.top + face.bottom) / 2.0 / image_height,
        ];
        let size = [face.width() / image_width, face.height() / image_height];

        let rounded = |fraction: f64| (fraction * STEPS_IN_ONE).round() / STEPS_IN_ONE;
        let [middle_x, middle_y] = self.mirrored(self.swapped(middle)).map(rounded);
        let [width, height] = self.swapped(size).map(rounded);
        Area {
            middle_x,
            middle_y,
            width,
            height,
        }
    }

    /// Turns a box in fractions of the stored image into one in pixels of the upright image.
    pub fn upright_box(self, stored: Rect<f64>) -> Rect<f64> {
        let [x1, y1] = self.upright_point([stored.left, stored.top]);
        let [x2, y2] = self.upright_point([stored.right, stored.bottom]);
        Rect {
            left: x1.min(x2),
            top: y1.min(y2),
            right: x1.max(x2),
            bottom: y1.max(y2),
        }
    }

    fn upright_point(self, stored: [f64; 2]) -> [f64; 2] {
        let [x, y] = self.swapped(self.mirrored(stored));
        let [width, height] = self.upright_size.map(f64::from);
        [x * width, y * height]
    }

    fn swapped<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.orientation >= FIRST_SWAPPING {
            [y, x]
        } else {
            [x, y]
        }
    }

    fn mirrored(self, [mut x, mut y]: [f64; 2]) -> [f64; 2] {
        if MIRRORING_X.contains(&self.orientation) {
            x = 1.0 - x;
        }
        if MIRRORING_Y.contains(&self.orientation) {
            y = 1.0 - y;
        }
        [x, y]
    }
}

impl Area {
    /// A box in fractions of the stored image. The `offsets` of its edges are counted from this
    /// area's middle, in this area's widths and heights.
    pub fn box_at(self, offsets: Rect<f64>) -> Rect<f64> {
        offsets.map_axes(
            |x| self.middle_x + x * self.width,
            |y| self.middle_y + y * self.height,
        )
    }

    pub fn is_same_face(self, other: Self) -> bool {
        let shared = self.shared_extent(other);
        let union = self.extent() + other.extent() - shared;
        shared > LEAST_OVERLAP * union
    }

    /// Whether this area, which somebody may have drawn generously, marks that `face`.
    pub fn is_drawn_round(self, face: Self) -> bool {
        let holds_face = self.shared_extent(face) > LEAST_SHARE_HELD * face.extent();
        let is_close_fit = self.extent() < MOST_TIMES_AS_LARGE * face.extent();
        self.is_same_face(face) || (holds_face && is_close_fit)
    }

    /// The share of the image that the area covers.
    fn extent(self) -> f64 {
        self.width * self.height
    }

    fn shared_extent(self, other: Self) -> f64 {
        let width = shared_length(self.width, other.width, self.middle_x - other.middle_x);
        let height = shared_length(self.height, other.height, self.middle_y - other.middle_y);
        width * height
    }
}

/// How much two stretches of a line overlap, given their lengths and the offset of their middles.
fn shared_length(first: f64, second: f64, offset: f64) -> f64 {
    let overlap = (first + second) / 2.0 - offset.abs();
    overlap.min(first).min(second).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FACE: Rect<u32> = Rect {
        left: 20,
        top: 10,
        right: 60,
        bottom: 20,
    };

    fn geometry(orientation: u8) -> PhotoGeometry {
        PhotoGeometry {
            upright_size: [200, 100],
            orientation,
        }
    }

    #[test]
    fn an_area_is_in_the_image_before_its_turn() {
        let expected = Area {
            middle_x: 0.15,
            middle_y: 0.8,
            width: 0.1,
            height: 0.2,
        };
        let turned_clockwise = geometry(6);
        assert_eq!(turned_clockwise.area_of(FACE), expected);
        assert_eq!(turned_clockwise.stored_size(), [100, 200]);
    }

    #[test]
    fn an_area_leads_back_to_its_box_in_every_orientation() {
        let own_edges = Rect {
            left: -0.5,
            top: -0.5,
            right: 0.5,
            bottom: 0.5,
        };
        for geometry in (1..=8).map(geometry) {
            let upright = geometry.upright_box(geometry.area_of(FACE).box_at(own_edges));
            assert_eq!(upright.map(|edge| edge.round() as u32), FACE);
        }
    }
}
