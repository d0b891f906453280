//! Says in a copy's header that its pictures are spherical or for two eyes, which ffmpeg does not for piped frames.
//!
//! ffmpeg is given a long title for such a track, and the real notes take its room afterwards. So nothing else in the
//! file moves. They follow Google's Spherical Video specifications, versions 1 and 2.

mod matroska;
mod mp4;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};

use crate::video::container::Container;
use crate::video::pictures::Pictures;
use crate::video::viewing::Projection;

const PLACEHOLDER_BYTES: usize = 1500;

/// The numbers of a projection, which both containers hold in the same form.
struct Mapping {
    is_cubemap: bool,
    bytes: Vec<u8>,
}

fn has_room(container: Container) -> bool {
    matches!(
        container,
        Container::Mp4 | Container::Mov | Container::Matroska | Container::WebM
    )
}

/// The title that a track needs until the header is completed, if any.
pub fn placeholder(pictures: &Pictures, container: Container) -> Option<String> {
    (has_room(container) && !pictures.track.viewing.is_plain())
        .then(|| "x".repeat(PLACEHOLDER_BYTES))
}

/// `tracks` are the first ones of the file at `path`.
pub fn complete(path: &Path, container: Container, tracks: &[Pictures]) -> Result<()> {
    for (number, pictures) in tracks.iter().enumerate() {
        let viewing = pictures.track.viewing;
        if viewing.has_unknown_part || !(viewing.is_plain() || has_room(container)) {
            log::warn!(
                "{}: its copy cannot say that it is spherical or 3D, and plays flat",
                pictures.path.display()
            );
        }
        if placeholder(pictures, container).is_none() {
            continue;
        }
        let mut file = File::options().read(true).write(true).open(path)?;
        let completed = match container {
            Container::Mp4 | Container::Mov => mp4::complete(&mut file, number, pictures),
            _ => matroska::complete(&mut file, number, pictures),
        };
        completed.context("cannot mark it as spherical or 3D")?;
    }
    Ok(())
}

impl Mapping {
    fn of(projection: Projection, pictures: &Pictures) -> Self {
        const VERSION_AND_FLAGS: u32 = 0;
        const CUBE_LAYOUT: u32 = 0;
        let fixed = |share: f64| (share * f64::from(u32::MAX)) as u32;
        let numbers = match projection {
            Projection::Cubemap(padding) => vec![VERSION_AND_FLAGS, CUBE_LAYOUT, padding],
            Projection::HalfEquirectangular => {
                vec![VERSION_AND_FLAGS, 0, 0, fixed(0.25), fixed(0.25)]
            }
            Projection::Equirectangular([left, top, right, bottom]) => {
                let width = left + f64::from(pictures.layout.width) + right;
                let height = top + f64::from(pictures.layout.height) + bottom;
                let shares = [top / height, bottom / height, left / width, right / width];
                [VERSION_AND_FLAGS]
                    .into_iter()
                    .chain(shares.map(fixed))
                    .collect()
            }
        };
        let is_cubemap = matches!(projection, Projection::Cubemap(_));
        Self {
            is_cubemap,
            bytes: numbers.into_iter().flat_map(u32::to_be_bytes).collect(),
        }
    }
}
