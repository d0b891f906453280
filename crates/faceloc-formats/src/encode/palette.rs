//! Chooses the 256 colours of a GIF's frame.
//!
//! The copy of a GIF has that GIF's colours, and the new colours of what was hidden. The GIF's own
//! come first, so that the rest of the picture stays as it is and does not flicker. A photo has far
//! more colours, and is left to a quantiser.

use std::cmp::Reverse;
use std::collections::HashMap;

use color_quant::NeuQuant;

const MOST_COLORS: usize = 256;

/// With more colours than this, weighing each against all others takes too long.
const MOST_WEIGHED_COLORS: usize = 1 << 16;

/// The quantiser learns from one pixel in so many.
const SAMPLING: usize = 10;

type Color = [u8; 3];

#[derive(Clone, Copy)]
pub enum Pixel {
    Transparent,
    /// The pixel is as it was in the original.
    Original(Color),
    New(Color),
}

impl Pixel {
    fn color(self) -> Option<Color> {
        match self {
            Self::Transparent => None,
            Self::Original(color) | Self::New(color) => Some(color),
        }
    }
}

/// A frame as a palette, and the index of each pixel in it.
pub struct Indexed {
    pub palette: Vec<Color>,
    /// The index of the transparent pixels, which is the palette's last.
    pub transparent: Option<u8>,
    pub indexes: Vec<u8>,
}

/// One of a frame's colours.
struct UsedColor {
    color: Color,
    /// How many pixels have the colour.
    count: u64,
    is_original: bool,
    /// The index of the nearest colour in the palette so far.
    nearest: u8,
    /// The square of the distance to that nearest colour.
    error: u64,
}

impl Indexed {
    /// Chooses a palette for these pixels. Unless `has_alpha`, none of them is transparent.
    pub fn of(pixels: impl Iterator<Item = Pixel> + Clone, has_alpha: bool) -> Self {
        let room = MOST_COLORS - usize::from(has_alpha);
        let mut indexed = match used_colors(pixels.clone()) {
            Some(used) => Self::weighed(pixels, used, room),
            None => Self::quantised(pixels, room),
        };
        if has_alpha {
            indexed.transparent = Some(indexed.palette.len() as u8);
            indexed.palette.push([0; 3]);
        }
        indexed
    }

    /// Picks at most `room` of the colours that are used.
    fn weighed(pixels: impl Iterator<Item = Pixel>, mut used: Vec<UsedColor>, room: usize) -> Self {
        let palette = choose(&mut used, room);
        let nearest: HashMap<Color, u8> =
            used.iter().map(|used| (used.color, used.nearest)).collect();
        Self::with_palette(pixels, palette, |color| nearest[&color])
    }

    /// Lets the quantiser make up `room` colours.
    fn quantised(pixels: impl Iterator<Item = Pixel> + Clone, room: usize) -> Self {
        let opaque = |[red, green, blue]: Color| [red, green, blue, u8::MAX];
        let colors = pixels.clone().filter_map(Pixel::color);
        let samples: Vec<u8> = colors.step_by(SAMPLING).flat_map(opaque).collect();
        let quantiser = NeuQuant::new(1, room, &samples);
        let palette = quantiser.color_map_rgb().as_chunks().0.to_vec();
        Self::with_palette(pixels, palette, |color| {
            quantiser.index_of(&opaque(color)) as u8
        })
    }

    /// Gives each pixel its index. A transparent one gets the index after all colours.
    fn with_palette(
        pixels: impl Iterator<Item = Pixel>,
        palette: Vec<Color>,
        index_of: impl Fn(Color) -> u8,
    ) -> Self {
        let after_all_colors = palette.len() as u8;
        let indexes = pixels
            .map(|pixel| pixel.color().map_or(after_all_colors, &index_of))
            .collect();
        Self {
            palette,
            transparent: None,
            indexes,
        }
    }
}

/// The frame's colours, the most frequent first, unless there are too many.
fn used_colors(pixels: impl Iterator<Item = Pixel>) -> Option<Vec<UsedColor>> {
    let mut by_color = HashMap::new();
    for pixel in pixels {
        let Some(color) = pixel.color() else { continue };
        let unseen = UsedColor {
            color,
            count: 0,
            is_original: false,
            nearest: 0,
            error: u32::MAX.into(),
        };
        let used = by_color.entry(color).or_insert(unseen);
        used.count += 1;
        used.is_original |= matches!(pixel, Pixel::Original(_));
        if by_color.len() > MOST_WEIGHED_COLORS {
            return None;
        }
    }
    let mut used: Vec<UsedColor> = by_color.into_values().collect();
    used.sort_unstable_by_key(|used| (Reverse(used.count), used.color));
    Some(used)
}

/// Returns a palette of at most `room` colours, and tells each used colour its nearest in that.
fn choose(used: &mut [UsedColor], room: usize) -> Vec<Color> {
    let mut palette = Vec::new();
    let originals: Vec<Color> = used
        .iter()
        .filter(|used| used.is_original)
        .map(|used| used.color)
        .collect();
    if originals.len() <= MOST_COLORS {
        // One place stays free for a new colour that none is near, such as a solid box's black.
        for &color in originals.iter().take(room - 1) {
            add(color, &mut palette, used);
        }
    }
    while palette.len() < room
        && let Some(color) = worst_served(used)
    {
        add(color, &mut palette, used);
    }
    palette
}

/// The colour whose pixels together are furthest from the palette, unless all colours are in it.
fn worst_served(used: &[UsedColor]) -> Option<Color> {
    let missing = used.iter().filter(|used| used.error > 0);
    let worst = missing.max_by_key(|used| used.error * used.count)?;
    Some(worst.color)
}

fn add(color: Color, palette: &mut Vec<Color>, used: &mut [UsedColor]) {
    for used in used {
        let error = squared_distance(used.color, color);
        if error < used.error {
            used.error = error;
            used.nearest = palette.len() as u8;
        }
    }
    palette.push(color);
}

fn squared_distance(one: Color, other: Color) -> u64 {
    let pairs = one.into_iter().zip(other);
    pairs
        .map(|(own, others)| u64::from(own.abs_diff(others)).pow(2))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn color_at(indexed: &Indexed, pixel: usize) -> Color {
        indexed.palette[usize::from(indexed.indexes[pixel])]
    }

    #[test]
    fn few_colours_are_kept_exactly_and_transparency_comes_after_them() {
        let pixels = [
            Pixel::New([1, 2, 3]),
            Pixel::Transparent,
            Pixel::Original([4, 5, 6]),
        ];
        let indexed = Indexed::of(pixels.into_iter(), true);
        assert_eq!(color_at(&indexed, 0), [1, 2, 3]);
        assert_eq!(color_at(&indexed, 2), [4, 5, 6]);
        assert_eq!(indexed.transparent, Some(2));
        assert_eq!(indexed.indexes[1], 2);
    }

    #[test]
    fn the_originals_colours_win_over_more_frequent_new_ones() {
        let originals = (0..200).map(|red| Pixel::Original([red, 0, 0]));
        let new = (0..10_000_u32).map(|index| Pixel::New([0, (index % 250) as u8, 255]));
        let indexed = Indexed::of(originals.chain(new), false);
        assert_eq!(indexed.palette.len(), MOST_COLORS);
        for red in 0..200 {
            assert_eq!(color_at(&indexed, red.into()), [red, 0, 0]);
        }
    }

    #[test]
    fn a_full_palette_leaves_room_for_a_solid_box() {
        let originals = (0..=u8::MAX).map(|red| Pixel::Original([red, 200, 200]));
        let indexed = Indexed::of(originals.chain([Pixel::New([0; 3])]), false);
        assert_eq!(color_at(&indexed, 256), [0; 3]);
    }
}
