//! The form that a track's frames have on their way from the decoder to the encoder.
//!
//! They stay in YCbCr and in their stored size, so their colours go through no conversion.

use faceloc::internal::Plane;

use super::container::Container;
use crate::error::{Error, Result};
use crate::ffmpeg::RawFrame;
use crate::file::VideoTrack;
use crate::flatten::{Flatten, clear_erased};

/// The values of a black pixel, in the limited range that video has.
const BLACK_LUMA: u8 = 16;
const BLACK_CHROMA: u8 = 128;

/// The colour matrix with which a track in RGB is turned into YCbCr.
const MATRIX_FOR_RGB: &str = "bt709";

pub struct PixelFormat<'a> {
    track: &'a VideoTrack,
    container: Container,
}

impl<'a> PixelFormat<'a> {
    pub fn new(track: &'a VideoTrack, container: Container) -> Self {
        Self { track, container }
    }

    pub fn keeps_alpha(&self) -> bool {
        self.track.has_alpha && self.container.holds_alpha()
    }

    pub fn decoder_filters(&self) -> String {
        let format = if self.track.has_alpha {
            "yuva444p"
        } else if self.subsampling() == 1 {
            "yuv444p"
        } else {
            "yuv420p"
        };
        let conversion = format!("out_color_matrix={MATRIX_FOR_RGB}");
        let mut scaler_options = vec!["out_range=tv"];
        if self.track.is_rgb() {
            scaler_options.push(&conversion);
        }
        let size = self.track.layout.stored_size();
        self.track.filters(size, format, &scaler_options)
    }

    /// The encoder's filters always lead to 4:2:0, which is all that most players take.
    pub fn encoder_filters(&self) -> Vec<String> {
        let track = self.track;
        let mut filters = Vec::new();
        if self.has_odd_side() && !self.container.holds_odd_sides() {
            // The last column or row is repeated, to make the side even.
            let [columns, rows] = track.layout.stored_size().map(|side| side % 2);
            filters.push(format!("pad=iw+{columns}:ih+{rows}"));
            filters.push(format!(
                "fillborders=right={columns}:bottom={rows}:mode=smear"
            ));
        }
        let format = if self.keeps_alpha() {
            "yuva420p"
        } else {
            "yuv420p"
        };
        filters.push(format!("format={format}"));

        // The copy gets the original's shape of pixels and its colour tags.
        let [pixel_width, pixel_height] = track.layout.pixel_aspect;
        filters.push(format!("setsar=r={pixel_width}/{pixel_height}:max=65535"));
        let matrix = if track.is_rgb() {
            MATRIX_FOR_RGB
        } else {
            track.color_matrix()
        };
        let primaries = track.tag("color_primaries");
        let curve = track.tag("color_trc");
        filters.push(format!(
            "setparams=range=tv:colorspace={matrix}:color_primaries={primaries}:color_trc={curve}"
        ));
        filters
    }

    /// The planes of a frame that the copy will show, cleared of what transparency had erased.
    pub fn planes<'f>(&self, frame: &'f mut RawFrame) -> Result<Vec<Plane<'f>>> {
        let width = frame.width as usize;
        let height = frame.height as usize;
        let subsampling = self.subsampling();
        let luma_len = width * height;
        let chroma_len = luma_len / (subsampling * subsampling);
        let alpha_len = if self.track.has_alpha { luma_len } else { 0 };
        if frame.pixels.len() != luma_len + 2 * chroma_len + alpha_len {
            return Err(Error::FrameSizeChanged);
        }

        let (luma, rest) = frame.pixels.split_at_mut(luma_len);
        let (blue, rest) = rest.split_at_mut(chroma_len);
        let (red, alpha) = rest.split_at_mut(chroma_len);
        let plane = |values, subsampling: usize, black| Plane {
            values,
            stride: 1,
            width: width / subsampling,
            height: height / subsampling,
            subsampling,
            black,
        };
        let mut planes = vec![
            plane(luma, 1, BLACK_LUMA),
            plane(blue, subsampling, BLACK_CHROMA),
            plane(red, subsampling, BLACK_CHROMA),
        ];
        if self.keeps_alpha() {
            flatten_all(&mut planes, alpha, Flatten::FullStrength);
            clear_erased(alpha);
            planes.push(plane(alpha, 1, u8::MAX));
        } else if self.track.has_alpha {
            flatten_all(&mut planes, alpha, Flatten::OnBlack);
        }
        Ok(planes)
    }

    /// How many pixels share a value of colour, along each side. ffmpeg's filters halve only even
    /// sides, and transparency needs a colour for each pixel.
    fn subsampling(&self) -> usize {
        if self.has_odd_side() || self.track.has_alpha {
            1
        } else {
            2
        }
    }

    fn has_odd_side(&self) -> bool {
        let [width, height] = self.track.layout.stored_size();
        width % 2 == 1 || height % 2 == 1
    }
}

fn flatten_all(planes: &mut [Plane<'_>], alpha: &[u8], flatten: Flatten) {
    for plane in planes {
        flatten.apply_to_plane(plane.values, alpha, plane.black);
    }
}
