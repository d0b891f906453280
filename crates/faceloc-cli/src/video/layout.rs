//! The size and shape of a frame, as ffmpeg's `showinfo` filter prints them.

/// Scaling to an even size often leaves pixels that are off square by less than this share, which nobody sees.
pub const SHAPE_SLACK: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// Of the stored pixels.
    pub width: u32,
    pub height: u32,
    /// The width and the height of one pixel.
    pub pixel_aspect: [u32; 2],
    pub is_interlaced: bool,
}

/// What follows `name:` in one of `showinfo`'s lines.
pub fn fact<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_whitespace()
        .find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
}

fn pair(text: &str, separator: char) -> Option<[u32; 2]> {
    let (first, second) = text.split_once(separator)?;
    Some([first.parse().ok()?, second.parse().ok()?])
}

impl Layout {
    pub fn parse(line: &str) -> Option<Self> {
        let [width, height] = pair(fact(line, "s")?, 'x')?;
        if width == 0 || height == 0 {
            return None;
        }
        let pixel_aspect = match pair(fact(line, "sar")?, '/') {
            Some(aspect) if !aspect.contains(&0) => aspect,
            _ => [1, 1],
        };
        let is_interlaced = matches!(fact(line, "i")?, "T" | "B");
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

    /// In square pixels. One side grows, so that no detail is lost.
    pub fn shown_size(self) -> [u32; 2] {
        let ratio = self.pixel_ratio();
        let stretched = |side: u32, factor: f64| (f64::from(side) * factor).round() as u32;
        if (ratio - 1.0).abs() < SHAPE_SLACK {
            self.stored_size()
        } else if ratio > 1.0 {
            [stretched(self.width, ratio), self.height]
        } else {
            [self.width, stretched(self.height, 1.0 / ratio)]
        }
    }

    /// The width of the picture as it is shown, over its height.
    pub fn shape(self) -> f64 {
        self.pixel_ratio() * f64::from(self.width) / f64::from(self.height)
    }

    fn pixel_ratio(self) -> f64 {
        f64::from(self.pixel_aspect[0]) / f64::from(self.pixel_aspect[1])
    }
}
