//! Keeps a picture looking as it did: by its profile where the format holds that, and otherwise by converting it to sRGB.

use std::path::Path;
use std::sync::Arc;

use super::error::Result;
use image::RgbImage;
use moxcms::{CmsError, ColorProfile, Layout, Transform8BitExecutor, TransformOptions};

use super::{Format, Tags};

/// Where an ICC profile names the kind of colour that it is for.
const PROFILE_KIND: std::ops::Range<usize> = 16..20;

/// A profile that moves no mix of these values by more than a rounding is sRGB by another name.
const PROBES: [u8; 6] = [0, 51, 102, 153, 204, 255];
const MOST_ROUNDING: u8 = 1;

/// Whether a profile is one for red, green and blue.
pub fn is_for_rgb(profile: &[u8]) -> bool {
    profile.get(PROFILE_KIND) == Some(b"RGB ")
}

fn is_for_gray(profile: &[u8]) -> bool {
    profile.get(PROFILE_KIND) == Some(b"GRAY")
}

#[derive(Default)]
pub struct Colors {
    /// The one that the file gets.
    pub profile: Option<Vec<u8>>,
    to_srgb: Option<ToSrgb>,
}

impl Colors {
    /// `may_be_gray` says whether the file can be written with one channel. `target` is named in a warning.
    pub fn new(
        profile: Option<Vec<u8>>,
        may_be_gray: bool,
        tags: &Tags,
        format: Format,
        target: &Path,
    ) -> Self {
        let Some(profile) = profile else {
            return Self::default();
        };
        // A profile of inks says nothing of the red, green and blue that they became.
        let describes_pixels = is_for_rgb(&profile) || is_for_gray(&profile);
        if !describes_pixels || (format == Format::Png && !tags.png_color_chunks.is_empty()) {
            return Self::default();
        }
        let holds_profile = matches!(
            format,
            Format::Jpeg | Format::Png | Format::WebP | Format::Tiff
        );
        if holds_profile && (may_be_gray || is_for_rgb(&profile)) {
            return Self {
                profile: Some(profile),
                to_srgb: None,
            };
        }
        let to_srgb = ToSrgb::of(&profile).unwrap_or_else(|error| {
            log::warn!(
                "{}: the colour profile cannot be read, so its colours may be off: {error}",
                target.display()
            );
            None
        });
        Self {
            profile: None,
            to_srgb,
        }
    }

    /// Whether the file has to have one channel, to fit its profile.
    pub fn is_gray(&self) -> bool {
        self.profile.as_deref().is_some_and(is_for_gray)
    }

    pub fn convert(&self, image: &mut RgbImage) -> Result<()> {
        let Some(to_srgb) = &self.to_srgb else {
            return Ok(());
        };
        let row_len = 3 * image.width() as usize;
        Ok(image
            .chunks_mut(row_len)
            .try_for_each(|row| to_srgb.apply(row))?)
    }
}

struct ToSrgb {
    transform: Arc<Transform8BitExecutor>,
    is_from_gray: bool,
}

impl ToSrgb {
    /// `None` if the colours are sRGB already.
    fn of(profile: &[u8]) -> Result<Option<Self>, CmsError> {
        let is_from_gray = is_for_gray(profile);
        let layout = if is_from_gray {
            Layout::Gray
        } else {
            Layout::Rgb
        };
        let source = ColorProfile::new_from_slice(profile)?;
        let srgb = ColorProfile::new_srgb();
        let transform = source.create_transform_8bit(
            layout,
            &srgb,
            Layout::Rgb,
            TransformOptions::default(),
        )?;
        let conversion = Self {
            transform,
            is_from_gray,
        };

        let probes = PROBES.map(|red| PROBES.map(|green| PROBES.map(|blue| [red, green, blue])));
        let probes = probes.as_flattened().as_flattened().as_flattened();
        let mut converted = probes.to_vec();
        conversion.apply(&mut converted)?;
        let is_srgb = probes
            .iter()
            .zip(converted)
            .all(|(before, after)| before.abs_diff(after) <= MOST_ROUNDING);
        Ok((!is_srgb).then_some(conversion))
    }

    fn apply(&self, rgb: &mut [u8]) -> Result<(), CmsError> {
        let step = if self.is_from_gray { 3 } else { 1 };
        let source: Vec<u8> = rgb.iter().copied().step_by(step).collect();
        self.transform.transform(&source, rgb)
    }
}
