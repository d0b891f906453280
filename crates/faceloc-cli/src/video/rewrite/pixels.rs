//! How a track's frames are held on their way from the decoder to the encoder.
//!
//! They stay in YCbCr and in their stored size, so their colours go through no conversion.

use anyhow::{Result, ensure};

use crate::plane::Plane;
use crate::video::container::Container;
use crate::video::nut::Frame;
use crate::video::pictures::Pictures;
use crate::video::transparency::{Look, clear_erased};

/// The luma of black, and the chroma of gray.
const BLACKS: [u8; 3] = [16, 128, 128];

pub struct Pixels<'a> {
    pictures: &'a Pictures,
    container: Container,
}

impl<'a> Pixels<'a> {
    pub fn new(pictures: &'a Pictures, container: Container) -> Self {
        Self {
            pictures,
            container,
        }
    }

    pub fn keeps_alpha(&self) -> bool {
        self.pictures.has_alpha && self.container.has_alpha_and_odd_sides()
    }

    /// The pixels to a value of colour, along each side. ffmpeg's filters halve only even sides, and transparency needs
    /// a colour for each pixel.
    fn color_step(&self) -> usize {
        let has_even_sides = self
            .pictures
            .layout
            .stored_size()
            .iter()
            .all(|side| side.is_multiple_of(2));
        if has_even_sides && !self.pictures.has_alpha {
            2
        } else {
            1
        }
    }

    /// The decoder's option for its filters.
    pub fn decoding(&self) -> String {
        let format = match self.color_step() {
            _ if self.pictures.has_alpha => "yuva444p",
            1 => "yuv444p",
            _ => "yuv420p",
        };
        let conversion = if self.pictures.is_rgb() {
            ":out_color_matrix=bt709"
        } else {
            ""
        };
        self.pictures.filters(
            self.pictures.layout.stored_size(),
            format,
            &format!(":out_range=tv{conversion}"),
        )
    }

    /// The encoder's filters. They always end in 4:2:0, which is all that most players take.
    pub fn encoding(&self) -> String {
        let pictures = self.pictures;
        let mut filters = Vec::new();
        let [more_columns, more_rows] = pictures.layout.stored_size().map(|side| side % 2);
        if more_columns + more_rows > 0 && !self.container.has_alpha_and_odd_sides() {
            filters.push(format!("pad=iw+{more_columns}:ih+{more_rows}"));
            filters.push(format!(
                "fillborders=right={more_columns}:bottom={more_rows}:mode=smear"
            ));
        }
        filters.push(format!(
            "format={}",
            if self.keeps_alpha() {
                "yuva420p"
            } else {
                "yuv420p"
            }
        ));

        let [pixel_width, pixel_height] = pictures.layout.pixel_aspect;
        filters.push(format!("setsar=r={pixel_width}/{pixel_height}:max=65535"));

        let matrix = if pictures.is_rgb() {
            "bt709"
        } else {
            pictures.matrix()
        };
        let primaries = pictures.fact("color_primaries");
        let curve = pictures.fact("color_trc");
        filters.push(format!(
            "setparams=range=tv:colorspace={matrix}:color_primaries={primaries}:color_trc={curve}"
        ));
        filters.join(",")
    }

    /// The planes of a frame that the copy will show, without anything that transparency had erased.
    pub fn planes<'f>(&self, frame: &'f mut Frame) -> Result<Vec<Plane<'f>>> {
        let width = frame.width as usize;
        let height = frame.height as usize;
        let step = self.color_step();
        let luma_len = width * height;
        let chroma_len = luma_len / (step * step);
        let alpha_len = if self.pictures.has_alpha { luma_len } else { 0 };
        ensure!(
            frame.pixels.len() == luma_len + 2 * chroma_len + alpha_len,
            "its frames do not have the size of the first"
        );

        let (luma, rest) = frame.pixels.split_at_mut(luma_len);
        let (blue, rest) = rest.split_at_mut(chroma_len);
        let (red, alpha) = rest.split_at_mut(chroma_len);
        let plane = |values, step: usize, black| Plane {
            values,
            stride: 1,
            size: [width / step, height / step],
            step,
            black,
        };
        let mut planes = vec![
            plane(luma, 1, BLACKS[0]),
            plane(blue, step, BLACKS[1]),
            plane(red, step, BLACKS[2]),
        ];
        if self.pictures.has_alpha {
            let look = if self.keeps_alpha() {
                Look::FullStrength
            } else {
                Look::OnBlack
            };
            planes
                .iter_mut()
                .for_each(|plane| look.flatten_plane(plane.values, alpha, plane.black));
        }
        if self.keeps_alpha() {
            clear_erased(alpha);
            planes.push(plane(alpha, 1, u8::MAX));
        }
        Ok(planes)
    }
}
