//! A folder that pictures are saved in.

use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::RealPath;

use super::error::{PictureError, Result};

pub struct PictureFolder {
    /// The path as the user gave it, by which rows name the pictures.
    given: PathBuf,
    pub real: PathBuf,
}

impl PictureFolder {
    /// Makes the folder, and refuses one that holds any of the `input_folders`.
    pub fn make(given: &Path, input_folders: &[PathBuf]) -> Result<Self> {
        let given = given.to_owned();
        let real = match fs::create_dir_all(&given).and_then(|()| given.real()) {
            Ok(real) => real,
            Err(source) => {
                return Err(PictureError::MakeFolder {
                    path: given,
                    source,
                });
            }
        };
        if input_folders.iter().any(|input| input.starts_with(&real)) {
            return Err(PictureError::FolderHoldsInputs(given));
        }
        Ok(Self { given, real })
    }

    /// Whether a row names a picture that exists, and is in this folder.
    pub fn holds(&self, named: Option<&Path>) -> bool {
        let Some(picture) = named else {
            return false;
        };
        if picture.starts_with(&self.given) {
            return picture.exists();
        }
        let real = picture.real();
        real.is_ok_and(|real| real.starts_with(&self.real))
    }

    /// The path by which a row names the picture that has this real path.
    pub fn as_given(&self, picture: &Path) -> PathBuf {
        let below = picture.strip_prefix(&self.real).unwrap_or(picture);
        self.given.join(below)
    }
}
