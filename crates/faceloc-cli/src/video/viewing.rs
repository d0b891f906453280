//! How a player is to show a track's pictures: on a sphere, or one to each eye.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewing {
    pub sphere: Option<Sphere>,
    pub stereo: Option<Stereo>,
    /// It has a projection or a packing of the eyes that is not among these.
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
    /// With the pixels of the whole sphere that lie beyond the picture's left, top, right and bottom.
    Equirectangular([f64; 4]),
    /// The front half of such a sphere.
    HalfEquirectangular,
    /// With so many pixels round each face of the cube.
    Cubemap(u32),
}

/// Where the left eye's picture is, and where the right eye's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stereo {
    TopBottom,
    LeftRight,
    RightLeft,
}

/// The `N` numbers between two brackets.
fn numbers_within<const N: usize>(text: &str, brackets: [char; 2]) -> Option<[f64; N]> {
    let inner = text.split(brackets).nth(1)?;
    let numbers: Vec<f64> = inner
        .split(['/', ',', ' '])
        .filter_map(|word| word.parse().ok())
        .collect();
    numbers.try_into().ok()
}

impl Viewing {
    /// Takes ffmpeg's words, such as `tiled equirectangular (90.0/0.0/0.0) [480, 0, 480, 0]`.
    pub fn note_sphere(&mut self, text: &str) {
        let projection = match text.split(['(', '[']).next().unwrap_or_default().trim() {
            "equirectangular" | "tiled equirectangular" => {
                Projection::Equirectangular(numbers_within(text, ['[', ']']).unwrap_or_default())
            }
            "half equirectangular" => Projection::HalfEquirectangular,
            "cubemap" => Projection::Cubemap(
                numbers_within(text, ['[', ']']).map_or(0, |[padding]| padding as u32),
            ),
            "rectilinear" => return,
            _ => {
                self.has_unknown_part = true;
                return;
            }
        };
        self.sphere = Some(Sphere {
            projection,
            pose: numbers_within(text, ['(', ')']).unwrap_or_default(),
        });
    }

    /// Takes ffmpeg's words, such as `side by side (inverted)`.
    pub fn note_stereo(&mut self, text: &str) {
        let packing = text.split([',', '(']).next().unwrap_or_default().trim();
        match (packing, text.contains("(inverted)")) {
            ("top and bottom", false) => self.stereo = Some(Stereo::TopBottom),
            ("side by side", false) => self.stereo = Some(Stereo::LeftRight),
            ("side by side", true) => self.stereo = Some(Stereo::RightLeft),
            ("2D" | "unspecified", _) => {}
            _ => self.has_unknown_part = true,
        }
    }

    /// Whether the pictures go all the way round, so that their left and right edges meet.
    pub fn has_seam(&self) -> bool {
        let projection = self.sphere.map(|sphere| sphere.projection);
        matches!(
            projection,
            Some(Projection::Equirectangular([0.0, _, 0.0, _]))
        )
    }

    pub fn is_plain(&self) -> bool {
        self.sphere.is_none() && self.stereo.is_none()
    }
}
