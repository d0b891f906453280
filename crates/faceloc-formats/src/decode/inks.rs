//! From a printer's four inks to sRGB, by the profile that says how they look.

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

use crate::pixels::{light_of_srgb, srgb_of_light};

/// The shares of red, green and blue in brightness.
const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// If all inks together leave more than this share of the light, the profile has no real black.
const MOST_LIGHT_OF_BLACK: f32 = 0.18;

/// The profile is asked for this many evenly spaced amounts of each ink. The colours between them
/// are interpolated.
const LEVELS: usize = 16;
const LEVEL_STEP: u8 = 17;

/// How far apart in the table two neighbouring levels of cyan, magenta, yellow and black are.
const STRIDES: [usize; 4] = [LEVELS.pow(3), LEVELS.pow(2), LEVELS, 1];
const MIXES: usize = LEVELS.pow(4);

/// The sRGB colour of each mix of the inks' levels.
pub struct InkTable {
    colors: Vec<[u8; 3]>,
}

impl InkTable {
    /// Makes the table, if the profile is a sound one for inks.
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
        let amounts_at =
            |index: usize| STRIDES.map(|stride| (index / stride % LEVELS) as u8 * LEVEL_STEP);
        let mixes: Vec<u8> = (0..MIXES).flat_map(amounts_at).collect();
        let mut colors = vec![[0; 3]; MIXES];
        transform
            .transform(&mixes, colors.as_flattened_mut())
            .ok()?;
        compensate_black(&mut colors);
        Some(Self { colors })
    }

    /// The colour of these amounts of cyan, magenta, yellow and black.
    ///
    /// The interpolation starts at the level below each amount, and goes up one ink at a time. The
    /// ink that is furthest past its level goes first.
    pub fn rgb(&self, amounts: [u8; 4]) -> [u8; 3] {
        let whole_step = i32::from(LEVEL_STEP);
        let mut index = 0;
        // Each ink has how far it is past its level, and its stride.
        let mut steps = [(0, 0); 4];
        for (ink, amount) in amounts.into_iter().enumerate() {
            let level = usize::from(amount / LEVEL_STEP).min(LEVELS - 2);
            index += level * STRIDES[ink];
            steps[ink] = (i32::from(amount) - level as i32 * whole_step, STRIDES[ink]);
        }
        steps.sort_unstable();

        let mut sums =
            self.colors[index].map(|value| i32::from(value) * whole_step + whole_step / 2);
        for (past_level, stride) in steps.into_iter().rev() {
            let below = self.colors[index];
            let above = self.colors[index + stride];
            for (channel, sum) in sums.iter_mut().enumerate() {
                *sum += past_level * (i32::from(above[channel]) - i32::from(below[channel]));
            }
            index += stride;
        }
        sums.map(|sum| (sum / whole_step) as u8)
    }
}

/// Stretches the darkest colour on paper, a dark gray, to the screen's black, as viewers do.
fn compensate_black(colors: &mut [[u8; 3]]) {
    let all_inks = colors[colors.len() - 1];
    let black: f32 = all_inks
        .into_iter()
        .zip(LUMINANCE)
        .map(|(value, weight)| weight * light_of_srgb(value))
        .sum();
    if black > MOST_LIGHT_OF_BLACK {
        return;
    }
    let stretch =
        |value: usize| srgb_of_light((light_of_srgb(value as u8) - black) / (1.0 - black));
    let stretched: [u8; 256] = std::array::from_fn(stretch);
    for value in colors.as_flattened_mut() {
        *value = stretched[usize::from(*value)];
    }
}
