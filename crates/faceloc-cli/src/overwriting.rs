//! What a command's results may be written over: earlier results and other text, and never a photo or a video.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use faceloc_formats::starts_like_an_image;
use same_file::Handle;

use crate::head;
use faceloc_formats::starts_like_a_video;

/// A disk image starts with 32 KB of zeros, and anything else tells its kind sooner.
const HEAD_BYTES: u64 = 64 << 10;

/// Text has a line's end within this many bytes, unless it is JSON.
const LONGEST_LINE: usize = 4096;

/// Refuses a file that holds anything but text, whatever the flags say. So a slip such as `--output *.mp4` costs nothing,
/// also for a format that faceloc does not know.
pub fn check_is_text(path: &Path) -> Result<()> {
    if !has_contents(path) {
        return Ok(());
    }
    let head = head::read(path, HEAD_BYTES)?;
    match kind_of(&head) {
        Some(kind) => bail!("this file is {kind}, and is not overwritten"),
        None => Ok(()),
    }
}

/// As [`check_is_text`], and refuses any file that is not empty unless the user allows it.
pub fn check(path: &Path, overwrite: bool) -> Result<()> {
    check_is_text(path).with_context(|| path.display().to_string())?;
    ensure!(
        overwrite || !has_contents(path),
        "{}: this file is not empty; --overwrite replaces it",
        path.display()
    );
    Ok(())
}

pub fn is_standard_input(path: &Path) -> bool {
    matches!((Handle::stdin(), Handle::from_path(path)), (Ok(input), Ok(file)) if input == file)
}

fn has_contents(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
}

/// What a file is, in words, unless it is text.
fn kind_of(head: &[u8]) -> Option<&'static str> {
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
    // After a power cut, the end of a file of rows can be zeros.
    let is_blank = head.iter().all(|&byte| byte == 0);
    let is_text = has_lines && !text.trim_end_matches('\0').contains('\0');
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
    fn only_text_may_be_replaced() {
        for text in [
            &b"{\"path\":\"a.jpg\"}\n"[..],
            b"\xfe.png,1,2,3,4\n",
            b"\xff\xfe{\0}\0",
            b"{\"pa\0\0\0\0",
            b"\0\0",
        ] {
            assert_eq!(kind_of(text), None, "{text:?}");
        }
        assert_eq!(kind_of(b"P3\n1 1\n255\n0 0 0\n"), Some("an image"));
        assert_eq!(kind_of(b"YUV4MPEG2 W2 H2\n"), Some("a video"));
        assert_eq!(kind_of(b"\0\0\x01\x44RED2"), Some("not text"));
        assert_eq!(kind_of(&[0x80; 5000]), Some("not text"));
        assert_eq!(
            kind_of(&[&[0; 32 << 10][..], b"\x01CD001"].concat()),
            Some("not text")
        );
        assert_eq!(
            kind_of(b"\xef\xbb\xbf<x:xmpmeta"),
            Some("a sidecar, a drawing or a page")
        );
    }
}
