//! From a printer's four inks to sRGB, by the profile that says how they look.

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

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
        let transform =
            profile.create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgb, TransformOptions::default()).ok()?;
        let amounts = |index: usize| [3, 2, 1, 0].map(|ink| (index / LEVELS.pow(ink) % LEVELS) as u8 * LEVEL_STEP);
        let mixes: Vec<u8> = (0..LEVELS.pow(4)).flat_map(amounts).collect();
        let mut colors = vec![[0; 3]; LEVELS.pow(4)];
        transform.transform(&mixes, colors.as_flattened_mut()).ok()?;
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
            steps[ink] = (i32::from(amount) - level as i32 * i32::from(LEVEL_STEP), stride);
        }
        steps.sort_unstable();

        let whole = i32::from(LEVEL_STEP);
        let mut sums = self.colors[index].map(|value| i32::from(value) * whole + whole / 2);
        for (weight, stride) in steps.into_iter().rev() {
            for (channel, sum) in sums.iter_mut().enumerate() {
                let rise = i32::from(self.colors[index + stride][channel]) - i32::from(self.colors[index][channel]);
                *sum += weight * rise;
            }
            index += stride;
        }
        sums.map(|sum| (sum / whole) as u8)
    }
}
