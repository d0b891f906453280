//! What ffmpeg's `showinfo` filter logs of each frame that passes it.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// The `showinfo` filter, under a random name. The log also holds titles and file names, and none
/// of those can pass for a line of this filter's.
pub static SHOWINFO: LazyLock<String> =
    LazyLock::new(|| format!("showinfo@{:x}", RandomState::new().hash_one(())));

/// Two shapes count as one if they differ by less than this share. Scaling a video to even sides
/// often leaves such a difference, and nobody sees it.
pub const SHAPE_TOLERANCE: f64 = 0.01;

/// The size and shape of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameLayout {
    /// The stored pixels in a row.
    pub width: u32,
    /// The stored rows.
    pub height: u32,
    /// The width and the height of one pixel, as a ratio.
    pub pixel_aspect: [u32; 2],
    pub is_interlaced: bool,
}

/// The value that follows `name:` in the filter's lines.
pub fn showinfo_field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_whitespace()
        .find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
}

impl FrameLayout {
    /// Reads a line such as `n: 0 fmt:yuv420p sar:16/15 s:720x576 i:T iskey:1`.
    pub fn parse(line: &str) -> Option<Self> {
        let [width, height] = positive_pair(showinfo_field(line, "s")?, 'x')?;
        // The filter prints 0/1 where the video does not say what shape its pixels have.
        let pixel_aspect = positive_pair(showinfo_field(line, "sar")?, '/').unwrap_or([1, 1]);
        // Either the top or the bottom field comes first, or the frame is progressive.
        let is_interlaced = matches!(showinfo_field(line, "i")?, "T" | "B");
        Some(Self {
            width,
            height,
            pixel_aspect,
            is_interlaced,
        })
    }

    pub fn stored_size(self) -> [u32; 2] {
        [self.width, self.height]
    }

    /// The size in square pixels. One side grows and neither shrinks, so that no detail is lost.
    pub fn shown_size(self) -> [u32; 2] {
        let ratio = self.pixel_ratio();
        let stretched = |side: u32, factor: f64| (f64::from(side) * factor).round() as u32;
        if (ratio - 1.0).abs() < SHAPE_TOLERANCE {
            self.stored_size()
        } else if ratio > 1.0 {
            [stretched(self.width, ratio), self.height]
        } else {
            [self.width, stretched(self.height, 1.0 / ratio)]
        }
    }

    /// The width of the picture as it is shown, divided by its height.
    pub fn shape(self) -> f64 {
        self.pixel_ratio() * f64::from(self.width) / f64::from(self.height)
    }

    fn pixel_ratio(self) -> f64 {
        let [pixel_width, pixel_height] = self.pixel_aspect.map(f64::from);
        pixel_width / pixel_height
    }
}

fn positive_pair(text: &str, separator: char) -> Option<[u32; 2]> {
    let (first, second) = text.split_once(separator)?;
    let pair = [first.parse().ok()?, second.parse().ok()?];
    if pair.contains(&0) {
        return None;
    }
    Some(pair)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown_size(aspect: &str) -> [u32; 2] {
        let line = format!("n: 0 sar:{aspect} s:720x480 i:P");
        FrameLayout::parse(&line).unwrap().shown_size()
    }

    #[test]
    fn a_side_grows_until_the_pixels_are_square() {
        assert_eq!(shown_size("4/3"), [960, 480]);
        assert_eq!(shown_size("8/9"), [720, 540]);
        assert_eq!(shown_size("1280/1281"), [720, 480]);
        assert_eq!(shown_size("0/1"), [720, 480]);
    }

    #[test]
    fn a_frame_without_pixels_has_no_layout() {
        assert_eq!(FrameLayout::parse("n: 0 sar:1/1 s:0x480 i:P"), None);
    }
}
