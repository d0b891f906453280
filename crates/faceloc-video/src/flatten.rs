//! Makes frames with transparency opaque. They often still hold the colours of what was erased.

/// Lossy coding leaves a little opacity where there was none, so an alpha up to this is erased.
const MOST_ERASED_ALPHA: u8 = 16;

/// Middle gray, in each channel of RGB and of YCbCr.
const GRAY: u8 = 128;

/// How a frame with transparency is made opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flatten {
    /// Lays the frame on black, as players do.
    OnBlack,
    /// Lays the frame on gray, which shows a black or white picture that is drawn in the alpha
    /// alone.
    OnGray,
    /// Shows every pixel that is not erased in its full colour, however faint it is meant to be.
    FullStrength,
}

impl Flatten {
    /// Turns packed RGBA into packed RGB.
    pub(crate) fn rgba_to_rgb(self, rgba: &[u8]) -> Vec<u8> {
        let opaque = |&[red, green, blue, alpha]: &[u8; 4]| {
            [red, green, blue].map(|value| self.opaque_value(value, alpha, 0))
        };
        rgba.as_chunks().0.iter().flat_map(opaque).collect()
    }

    /// Flattens one plane of YCbCr in place. `black` is that plane's value in a black pixel.
    pub(crate) fn apply_to_plane(self, values: &mut [u8], alphas: &[u8], black: u8) {
        for (value, &alpha) in values.iter_mut().zip(alphas) {
            *value = self.opaque_value(*value, alpha, black);
        }
    }

    fn opaque_value(self, value: u8, alpha: u8, black: u8) -> u8 {
        let background = if self == Self::OnGray { GRAY } else { black };
        if alpha <= MOST_ERASED_ALPHA {
            return background;
        }
        if self == Self::FullStrength {
            return value;
        }
        let own_part = u32::from(value) * u32::from(alpha);
        let background_part = u32::from(background) * u32::from(u8::MAX - alpha);
        ((own_part + background_part + 127) / 255) as u8
    }
}

/// The alpha of each pixel of packed RGBA.
pub fn alphas_of(rgba: &[u8]) -> impl Iterator<Item = u8> {
    rgba.as_chunks().0.iter().map(|&[_, _, _, alpha]| alpha)
}

/// Makes the pixels that count as erased wholly transparent.
pub fn clear_erased(alphas: &mut [u8]) {
    for alpha in alphas {
        if *alpha <= MOST_ERASED_ALPHA {
            *alpha = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erased_colours_never_show_and_faint_ones_show_as_asked() {
        let erased_and_faint = [200, 200, 200, 16, 200, 200, 200, 51];
        let flattened = |flatten: Flatten| flatten.rgba_to_rgb(&erased_and_faint);
        assert_eq!(flattened(Flatten::OnBlack), [0, 0, 0, 40, 40, 40]);
        assert_eq!(flattened(Flatten::OnGray), [128, 128, 128, 142, 142, 142]);
        assert_eq!(flattened(Flatten::FullStrength), [0, 0, 0, 200, 200, 200]);
    }
}
