//! Keeps a picture looking as it did. The file gets the picture's profile if its format holds one,
//! and otherwise the colours are converted to sRGB.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use moxcms::{CmsError, ColorProfile, Layout, Transform8BitExecutor, TransformOptions};

use super::format::Format;
use super::picture::Tags;
use crate::icc::{is_for_gray, is_for_rgb};

/// A profile that moves no mix of these values by more than a rounding is sRGB by another name.
const PROBES: [u8; 6] = [0, 51, 102, 153, 204, 255];
const MOST_ROUNDING: u8 = 1;

/// What is done about a picture's profile. By default, nothing is.
#[derive(Default)]
pub struct ColorHandling {
    /// The profile that the file gets.
    pub profile: Option<Vec<u8>>,
    to_srgb: Option<ToSrgb>,
}

impl ColorHandling {
    /// `may_be_gray` says whether the file can be written with one channel.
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
        let is_told_by_chunks = format == Format::Png && !tags.png_color_chunks.is_empty();
        if !describes_pixels || is_told_by_chunks {
            return Self::default();
        }
        if format.holds_profile() && (may_be_gray || is_for_rgb(&profile)) {
            return Self {
                profile: Some(profile),
                to_srgb: None,
            };
        }
        match ToSrgb::of(&profile) {
            Ok(to_srgb) => Self {
                profile: None,
                to_srgb,
            },
            Err(error) => {
                log::warn!(
                    "{}: the colour profile cannot be read, so its colours may be off: {error}",
                    target.display()
                );
                Self::default()
            }
        }
    }

    /// Whether the file has to have one channel, in order to fit its profile.
    pub fn has_gray_profile(&self) -> bool {
        self.profile.as_deref().is_some_and(is_for_gray)
    }

    /// Converts an image to sRGB, if that is needed.
    pub fn convert(&self, image: &mut RgbImage) -> Result<(), CmsError> {
        let Some(to_srgb) = &self.to_srgb else {
            return Ok(());
        };
        let row_len = 3 * image.width() as usize;
        for row in image.chunks_mut(row_len) {
            to_srgb.apply(row)?;
        }
        Ok(())
    }
}

struct ToSrgb {
    transform: Arc<Transform8BitExecutor>,
    is_from_gray: bool,
}

impl ToSrgb {
    /// The conversion from a profile's colours, unless those are sRGB already.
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
        if conversion.changes_nothing()? {
            return Ok(None);
        }
        Ok(Some(conversion))
    }

    fn changes_nothing(&self) -> Result<bool, CmsError> {
        let mut probes = Vec::new();
        for red in PROBES {
            for green in PROBES {
                for blue in PROBES {
                    probes.extend([red, green, blue]);
                }
            }
        }
        let mut converted = probes.clone();
        self.apply(&mut converted)?;
        let mut pairs = probes.into_iter().zip(converted);
        Ok(pairs.all(|(before, after)| before.abs_diff(after) <= MOST_ROUNDING))
    }

    fn apply(&self, rgb: &mut [u8]) -> Result<(), CmsError> {
        // A gray image has the same value in all three channels, and the transform takes one.
        let step = if self.is_from_gray { 3 } else { 1 };
        let source: Vec<u8> = rgb.iter().copied().step_by(step).collect();
        self.transform.transform(&source, rgb)
    }
}
