//! Chooses the 256 colours of a GIF's frame.
//!
//! The copy of a GIF has that GIF's colours, and the new ones of what was hidden. Its own come first, so that the rest of
//! the picture stays as it is and does not flicker. A photo has far more, and is left to a quantiser.

use std::cmp::Reverse;
use std::collections::HashMap;

use color_quant::NeuQuant;

const MOST_COLORS: usize = 256;

/// With more colours than this, weighing each against all takes too long.
const MOST_WEIGHED_COLORS: usize = 1 << 16;

/// The quantiser learns from one pixel in so many.
const SAMPLING: usize = 10;

type Color = [u8; 3];

#[derive(Clone, Copy)]
pub enum Pixel {
    Transparent,
    /// It is as it was in the original.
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

pub struct Indexed {
    pub palette: Vec<Color>,
    pub transparent: Option<u8>,
    pub indexes: Vec<u8>,
}

/// One of a frame's colours.
struct Entry {
    color: Color,
    count: u64,
    is_original: bool,
    /// Its nearest in the palette so far, and the square of the distance to that.
    index: u8,
    error: u64,
}

impl Indexed {
    /// Unless `has_alpha`, no pixel is transparent.
    pub fn of(pixels: impl Iterator<Item = Pixel> + Clone, has_alpha: bool) -> Self {
        let room = MOST_COLORS - usize::from(has_alpha);
        // The transparent pixels get the index after all colours.
        let (mut palette, indexes) = match entries(pixels.clone()) {
            Some(mut entries) => {
                let palette = choose(&mut entries, room);
                let index_of: HashMap<Color, u8> = entries
                    .iter()
                    .map(|entry| (entry.color, entry.index))
                    .collect();
                let index = |pixel: Pixel| {
                    pixel
                        .color()
                        .map_or(palette.len() as u8, |color| index_of[&color])
                };
                let indexes = pixels.map(index).collect();
                (palette, indexes)
            }
            None => quantised(pixels, room),
        };
        let transparent = has_alpha.then_some(palette.len() as u8);
        if has_alpha {
            palette.push([0; 3]);
        }
        Self {
            palette,
            transparent,
            indexes,
        }
    }
}

/// The frame's colours, the most frequent first, unless there are too many.
fn entries(pixels: impl Iterator<Item = Pixel>) -> Option<Vec<Entry>> {
    let mut entries = HashMap::new();
    for pixel in pixels {
        let Some(color) = pixel.color() else { continue };
        let unseen = Entry {
            color,
            count: 0,
            is_original: false,
            index: 0,
            error: u32::MAX.into(),
        };
        let entry = entries.entry(color).or_insert(unseen);
        entry.count += 1;
        entry.is_original |= matches!(pixel, Pixel::Original(_));
        if entries.len() > MOST_WEIGHED_COLORS {
            return None;
        }
    }
    let mut entries: Vec<Entry> = entries.into_values().collect();
    entries.sort_unstable_by_key(|entry| (Reverse(entry.count), entry.color));
    Some(entries)
}

/// Returns the palette, and gives each entry its index.
fn choose(entries: &mut [Entry], room: usize) -> Vec<Color> {
    let mut palette = Vec::new();
    let originals: Vec<Color> = entries
        .iter()
        .filter(|entry| entry.is_original)
        .map(|entry| entry.color)
        .collect();
    if originals.len() <= MOST_COLORS {
        // One place stays free for a new colour that none is near, such as the black of a solid box.
        for &color in originals.iter().take(room - 1) {
            add(color, &mut palette, entries);
        }
    }
    while palette.len() < room {
        let worst = entries
            .iter()
            .filter(|entry| entry.error > 0)
            .max_by_key(|entry| entry.error * entry.count);
        let Some(color) = worst.map(|entry| entry.color) else {
            break;
        };
        add(color, &mut palette, entries);
    }
    palette
}

fn add(color: Color, palette: &mut Vec<Color>, entries: &mut [Entry]) {
    for entry in entries {
        let error = entry
            .color
            .iter()
            .zip(color)
            .map(|(own, other)| u64::from(own.abs_diff(other)).pow(2))
            .sum();
        if error < entry.error {
            entry.error = error;
            entry.index = palette.len() as u8;
        }
    }
    palette.push(color);
}

/// A palette of `room` colours, and each pixel's index.
fn quantised(pixels: impl Iterator<Item = Pixel> + Clone, room: usize) -> (Vec<Color>, Vec<u8>) {
    let opaque = |[red, green, blue]: Color| [red, green, blue, u8::MAX];
    let samples: Vec<u8> = pixels
        .clone()
        .filter_map(Pixel::color)
        .step_by(SAMPLING)
        .flat_map(opaque)
        .collect();
    let quantiser = NeuQuant::new(1, room, &samples);
    let index = |pixel: Pixel| {
        pixel
            .color()
            .map_or(room, |color| quantiser.index_of(&opaque(color))) as u8
    };
    (
        quantiser.color_map_rgb().as_chunks().0.to_vec(),
        pixels.map(index).collect(),
    )
}
