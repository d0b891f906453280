//! From a printer's four inks to sRGB, by the profile that says how they look.

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

use super::pixels;

/// The shares of red, green and blue in brightness.
const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// A profile in which all inks together leave more of the light has no black to speak of.
const MOST_BLACK: f32 = 0.18;

/// The profile is asked for so many evenly spaced amounts of each ink. Colours between them are interpolated.
const LEVELS: usize = 16;
const LEVEL_STEP: u8 = 17;

/// Where an ICC profile names the kind of colour that it is for.
const PROFILE_KIND: std::ops::Range<usize> = 16..20;

pub fn is_for_inks(profile: &[u8]) -> bool {
    profile.get(PROFILE_KIND) == Some(b"CMYK")
}

pub struct InkTable {
    /// Black changes fastest, and cyan slowest.
    colors: Vec<[u8; 3]>,
}

impl InkTable {
    /// `None` unless the profile is a sound one for inks.
    pub fn of(profile: &[u8]) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(profile).ok()?;
        if profile.color_space != DataColorSpace::Cmyk {
            return None;
        }
        let srgb = ColorProfile::new_srgb();
        // The library calls any four channels RGBA.
        let transform = profile
            .create_transform_8bit(
                Layout::Rgba,
                &srgb,
                Layout::Rgb,
                TransformOptions::default(),
            )
            .ok()?;
        let amounts = |index: usize| {
            [3, 2, 1, 0].map(|ink| (index / LEVELS.pow(ink) % LEVELS) as u8 * LEVEL_STEP)
        };
        let mixes: Vec<u8> = (0..LEVELS.pow(4)).flat_map(amounts).collect();
        let mut colors = vec![[0; 3]; LEVELS.pow(4)];
        transform
            .transform(&mixes, colors.as_flattened_mut())
            .ok()?;
        compensate_black(&mut colors);
        Some(Self { colors })
    }

    /// The colour of these amounts of cyan, magenta, yellow and black.
    pub fn rgb(&self, amounts: [u8; 4]) -> [u8; 3] {
        // From the level below each amount, go up one ink at a time, starting with the ink that is furthest past it.
        let mut index = 0;
        let mut steps = [(0, 0); 4];
        for (ink, amount) in amounts.into_iter().enumerate() {
            let stride = LEVELS.pow(3 - ink as u32);
            let level = usize::from(amount / LEVEL_STEP).min(LEVELS - 2);
            index += level * stride;
            steps[ink] = (
                i32::from(amount) - level as i32 * i32::from(LEVEL_STEP),
                stride,
            );
        }
        steps.sort_unstable();

        let whole = i32::from(LEVEL_STEP);
        let mut sums = self.colors[index].map(|value| i32::from(value) * whole + whole / 2);
        for (weight, stride) in steps.into_iter().rev() {
            for (channel, sum) in sums.iter_mut().enumerate() {
                let rise = i32::from(self.colors[index + stride][channel])
                    - i32::from(self.colors[index][channel]);
                *sum += weight * rise;
            }
            index += stride;
        }
        sums.map(|sum| (sum / whole) as u8)
    }
}

/// Paper's darkest is a dark gray. Viewers stretch it to the screen's black, and so does this.
fn compensate_black(colors: &mut [[u8; 3]]) {
    let all_inks = colors[colors.len() - 1];
    let black: f32 = all_inks
        .into_iter()
        .zip(LUMINANCE)
        .map(|(value, weight)| weight * light_of(value))
        .sum();
    if black > MOST_BLACK {
        return;
    }
    let stretched: [u8; 256] = std::array::from_fn(|value| {
        pixels::srgb_of_light((light_of(value as u8) - black) / (1.0 - black))
    });
    for value in colors.as_flattened_mut() {
        *value = stretched[usize::from(*value)];
    }
}

/// The share of white's light that an sRGB value stands for.
fn light_of(value: u8) -> f32 {
    let encoded = f32::from(value) / 255.0;
    if encoded > 0.040_45 {
        ((encoded + 0.055) / 1.055).powf(2.4)
    } else {
        encoded / 12.92
    }
}
