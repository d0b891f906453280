//! Which pictures a run saves beside its rows, and their shape.

use std::path::{Path, PathBuf};

use faceloc::hide::Margin;

/// The pictures to save for each image. By default there are none.
#[derive(Clone, Debug)]
pub struct PictureOptions {
    /// The folder for a copy of each image with its faces marked.
    pub annotate: Option<PathBuf>,
    /// The folder for a crop of each face.
    pub crops: Option<PathBuf>,
    /// The folder for one picture of each image, framed round its faces.
    pub thumbnails: Option<PathBuf>,
    /// What a crop adds to the box on every side.
    pub margin: Margin,
    /// Whether crops are turned and scaled as the encoder sees them. Margin and size then count for
    /// nothing.
    pub aligned: bool,
    /// The width and height of crops and thumbnails, if they are not to have their default.
    pub size: Option<(u32, u32)>,
    /// The format of crops and thumbnails.
    pub format: CropFormat,
}

impl Default for PictureOptions {
    fn default() -> Self {
        Self {
            annotate: None,
            crops: None,
            thumbnails: None,
            margin: Margin::Fraction(0.0),
            aligned: false,
            size: None,
            format: CropFormat::Jpeg,
        }
    }
}

impl PictureOptions {
    /// The folders that are asked for, as they were given.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        [&self.annotate, &self.crops, &self.thumbnails]
            .into_iter()
            .filter_map(Option::as_deref)
    }
}

/// The file format of crops and thumbnails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CropFormat {
    /// Small, and lossy.
    Jpeg,
    /// Lossless.
    Png,
}

impl CropFormat {
    /// The ending of a file's name, without the dot.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Jpeg => "jpg",
            Self::Png => "png",
        }
    }
}
