//! Marks a copy's tracks as spherical or stereoscopic, which ffmpeg does not do for piped frames.
//!
//! ffmpeg is given a long title for such a track, and the real notes take the title's room
//! afterwards. So nothing else in the file moves. The notes follow Google's Spherical Video
//! specifications, versions 1 and 2.

mod matroska;
mod mp4;
mod projection;

use std::fs::File;
use std::path::Path;

use super::container::Container;
use crate::error::{Error, Result};
use crate::file::VideoTrack;

const PLACEHOLDER_BYTES: usize = 1500;

/// The title that keeps room in a track's header until [`mark_viewing`] is called, if it needs any.
pub fn placeholder_title(track: &VideoTrack, container: Container) -> Option<String> {
    needs_marking(track, container).then(|| "x".repeat(PLACEHOLDER_BYTES))
}

/// Marks the copy at `path`, whose first tracks were made from `tracks`. Warns of what it cannot
/// mark.
pub fn mark_viewing(path: &Path, container: Container, tracks: &[VideoTrack]) -> Result<()> {
    for (number, track) in tracks.iter().enumerate() {
        let viewing = track.info.viewing;
        let loses_its_marks = !viewing.is_flat() && !can_be_marked(container);
        if viewing.has_unknown_part || loses_its_marks {
            let input = track.input.path.display();
            log::warn!("{input}: its copy cannot say that it is spherical or 3D, and plays flat");
        }
        if !needs_marking(track, container) {
            continue;
        }
        let mut file = File::options().read(true).write(true).open(path)?;
        let marked = match container {
            Container::Mp4 | Container::Mov => mp4::mark(&mut file, number, viewing, track.layout),
            _ => matroska::mark(&mut file, number, viewing, track.layout),
        };
        marked.map_err(Error::CannotMarkViewing)?;
    }
    Ok(())
}

fn needs_marking(track: &VideoTrack, container: Container) -> bool {
    can_be_marked(container) && !track.info.viewing.is_flat()
}

fn can_be_marked(container: Container) -> bool {
    matches!(
        container,
        Container::Mp4 | Container::Mov | Container::Matroska | Container::WebM
    )
}
