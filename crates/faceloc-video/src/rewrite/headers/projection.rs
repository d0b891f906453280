//! The numbers of a projection, which MP4 and Matroska hold in the same form.

use faceloc::Rect;

use crate::ffmpeg::FrameLayout;
use crate::viewing::Projection;

const VERSION_AND_FLAGS: u32 = 0;

/// The only layout of a cube's faces that the specification has.
const CUBE_LAYOUT: u32 = 0;

/// The front half of a sphere lacks a quarter of the whole width on each side.
const BEYOND_FRONT_HALF: Rect<f64> = Rect {
    left: 0.25,
    top: 0.0,
    right: 0.25,
    bottom: 0.0,
};

pub fn projection_bytes(projection: Projection, layout: FrameLayout) -> Vec<u8> {
    let numbers = match projection {
        Projection::Cubemap { padding } => vec![VERSION_AND_FLAGS, CUBE_LAYOUT, padding],
        Projection::HalfEquirectangular => bounds(BEYOND_FRONT_HALF),
        Projection::Equirectangular { cropped } => {
            let full_width = cropped.left + f64::from(layout.width) + cropped.right;
            let full_height = cropped.top + f64::from(layout.height) + cropped.bottom;
            bounds(cropped.map_axes(|x| x / full_width, |y| y / full_height))
        }
    };
    numbers.into_iter().flat_map(u32::to_be_bytes).collect()
}

/// The shares of the sphere that lie beyond each edge, as fractions with 32 bits after the point.
fn bounds(shares: Rect<f64>) -> Vec<u32> {
    let fixed = shares.map(|share| (share * f64::from(u32::MAX)) as u32);
    vec![
        VERSION_AND_FLAGS,
        fixed.top,
        fixed.bottom,
        fixed.left,
        fixed.right,
    ]
}
