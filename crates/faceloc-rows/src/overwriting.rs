//! Decides what results may be written over: earlier results and other text, but never a photo or a
//! video.

use std::path::{Path, PathBuf};
use std::{fs, io};

use faceloc_formats::{starts_like_a_video, starts_like_an_image};
use faceloc_saving::read_head;

/// A disk image starts with 32 KB of zeros, and any other file shows its kind sooner.
const HEAD_BYTES: u64 = 64 << 10;

/// Text has a line end within this many bytes, unless it is JSON.
const LONGEST_LINE: usize = 4096;

/// Why a file is not written over.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum OverwriteError {
    #[error("{}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{}: this file is {kind}, and is not overwritten", path.display())]
    NotText { path: PathBuf, kind: &'static str },
    #[error("{}: this file is not empty; --overwrite replaces it", path.display())]
    NotEmpty { path: PathBuf },
}

/// Refuses a file that holds anything but text.
///
/// No option turns this off. So a slip such as `--output *.mp4` costs nothing, even with a format
/// that faceloc does not know.
pub fn check_is_text(path: &Path) -> Result<(), OverwriteError> {
    if !has_contents(path) {
        return Ok(());
    }
    let path = path.to_owned();
    let head = match read_head(&path, HEAD_BYTES) {
        Ok(head) => head,
        Err(source) => return Err(OverwriteError::Unreadable { path, source }),
    };
    match kind_unless_text(&head) {
        Some(kind) => Err(OverwriteError::NotText { path, kind }),
        None => Ok(()),
    }
}

/// Refuses what [`check_is_text`] refuses, and without `overwrite` any file that is not empty.
pub fn check(path: &Path, overwrite: bool) -> Result<(), OverwriteError> {
    check_is_text(path)?;
    if !overwrite && has_contents(path) {
        return Err(OverwriteError::NotEmpty { path: path.into() });
    }
    Ok(())
}

fn has_contents(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
}

/// Says in words what kind of file starts with these bytes, unless it is plain text.
fn kind_unless_text(head: &[u8]) -> Option<&'static str> {
    if starts_like_an_image(head) {
        return Some("an image");
    }
    if starts_like_a_video(head) {
        return Some("a video");
    }
    let start = &head[..head.len().min(LONGEST_LINE)];
    let (text, ..) = encoding_rs::UTF_8.decode(start);
    if text.trim_start().starts_with('<') || text.starts_with("%!PS") {
        return Some("a sidecar, a drawing or a page");
    }
    let has_lines =
        start.len() < LONGEST_LINE || text.starts_with('{') || text.contains(['\n', '\r']);
    // After a power cut, the end of a file of rows can be zeros, or all of it.
    let is_text = has_lines && !text.trim_end_matches('\0').contains('\0');
    let is_blank = head.iter().all(|&byte| byte == 0);
    if is_text || is_blank {
        None
    } else {
        Some("not text")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_may_be_replaced() {
        for text in [
            &b"{\"path\":\"a.jpg\"}\n"[..],
            b"\xfe.png,1,2,3,4\n",
            b"\xff\xfe{\0}\0",
            b"{\"pa\0\0\0\0",
            b"\0\0",
        ] {
            assert_eq!(kind_unless_text(text), None, "{text:?}");
        }
    }

    #[test]
    fn other_files_are_named_by_their_kind() {
        let disk_image = [&[0; 32 << 10][..], b"\x01CD001"].concat();
        for (head, kind) in [
            (&b"P3\n1 1\n255\n0 0 0\n"[..], "an image"),
            (b"YUV4MPEG2 W2 H2\n", "a video"),
            (b"\0\0\x01\x44RED2", "not text"),
            (&[0x80; 5000], "not text"),
            (&disk_image, "not text"),
            (b"\xef\xbb\xbf<x:xmpmeta", "a sidecar, a drawing or a page"),
        ] {
            assert_eq!(kind_unless_text(head), Some(kind));
        }
    }
}
