//! How a player is to show a video track: on a sphere, or with a picture for each eye.

use faceloc::Rect;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewing {
    pub sphere: Option<Sphere>,
    pub stereo: Option<Stereo>,
    /// The track has a projection or a packing of the eyes that these types cannot express.
    pub has_unknown_part: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    pub projection: Projection,
    /// Yaw, pitch and roll, in degrees.
    pub pose: [f64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    Equirectangular {
        /// How many pixels of the whole sphere lie beyond each edge of the picture.
        cropped: Rect<f64>,
    },
    /// The front half of an equirectangular sphere.
    HalfEquirectangular,
    Cubemap {
        /// The pixels round each face of the cube.
        padding: u32,
    },
}

/// Where the left eye's picture is, and where the right eye's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stereo {
    TopBottom,
    LeftRight,
    RightLeft,
}

impl Viewing {
    /// Reads ffmpeg's words, such as `tiled equirectangular (90.0/0.0/0.0) [480, 0, 480, 0]`.
    pub fn read_sphere(&mut self, text: &str) {
        let name = text.split(['(', '[']).next().unwrap_or_default().trim();
        let projection = match name {
            "equirectangular" | "tiled equirectangular" => {
                let [left, top, right, bottom] = numbers_within(text, ['[', ']']);
                let cropped = Rect {
                    left,
                    top,
                    right,
                    bottom,
                };
                Projection::Equirectangular { cropped }
            }
            "half equirectangular" => Projection::HalfEquirectangular,
            "cubemap" => {
                let [padding] = numbers_within(text, ['[', ']']).map(|number| number as u32);
                Projection::Cubemap { padding }
            }
            "rectilinear" => return,
            _ => {
                self.has_unknown_part = true;
                return;
            }
        };
        let pose = numbers_within(text, ['(', ')']);
        self.sphere = Some(Sphere { projection, pose });
    }

    /// Reads ffmpeg's words, such as `side by side (inverted)`.
    pub fn read_stereo(&mut self, text: &str) {
        let packing = text.split([',', '(']).next().unwrap_or_default().trim();
        let is_inverted = text.contains("(inverted)");
        match packing {
            "top and bottom" if !is_inverted => self.stereo = Some(Stereo::TopBottom),
            "side by side" if is_inverted => self.stereo = Some(Stereo::RightLeft),
            "side by side" => self.stereo = Some(Stereo::LeftRight),
            "2D" | "unspecified" => {}
            _ => self.has_unknown_part = true,
        }
    }

    /// Whether the pictures go all the way round, so that their left and right edges meet.
    pub fn has_seam(&self) -> bool {
        match self.sphere.map(|sphere| sphere.projection) {
            Some(Projection::Equirectangular { cropped }) => {
                cropped.left == 0.0 && cropped.right == 0.0
            }
            _ => false,
        }
    }

    /// Whether the track is an ordinary flat one.
    pub fn is_flat(&self) -> bool {
        self.sphere.is_none() && self.stereo.is_none()
    }
}

/// The numbers between two brackets, or zeros unless there are exactly `N`.
fn numbers_within<const N: usize>(text: &str, brackets: [char; 2]) -> [f64; N] {
    let inner = text.split(brackets).nth(1).unwrap_or_default();
    let words = inner.split(['/', ',', ' ']);
    let numbers: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    numbers.try_into().unwrap_or([0.0; N])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_sphere(text: &str) -> Viewing {
        let mut viewing = Viewing::default();
        viewing.read_sphere(text);
        viewing
    }

    #[test]
    fn only_a_sphere_of_full_width_has_a_seam() {
        assert!(with_sphere("equirectangular (0.0/0.0/0.0)").has_seam());
        assert!(with_sphere("tiled equirectangular (0.0/0.0/0.0) [0, 90, 0, 90]").has_seam());
        assert!(!with_sphere("tiled equirectangular (0.0/0.0/0.0) [480, 0, 480, 0]").has_seam());
        assert!(!with_sphere("cubemap (0.0/0.0/0.0) [pad 2]").has_seam());
    }

    #[test]
    fn a_sphere_keeps_its_numbers_and_an_unknown_one_is_noted() {
        let cube = Sphere {
            projection: Projection::Cubemap { padding: 2 },
            pose: [90.0, -5.0, 0.0],
        };
        let viewing = with_sphere("cubemap (90.0/-5.0/0.0) [pad 2]");
        assert_eq!(viewing.sphere, Some(cube));
        assert!(with_sphere("fisheye").has_unknown_part);
        assert_eq!(with_sphere("rectilinear"), Viewing::default());
    }
}
