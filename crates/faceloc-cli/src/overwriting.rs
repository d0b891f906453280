//! What a command's results may be written over: earlier results and other text, and never a photo or a video.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use faceloc::files::starts_like_an_image;

use crate::head;
use crate::video::starts_like_a_video;

/// Enough to tell a file's kind.
const HEAD_BYTES: u64 = 4096;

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
    ensure!(overwrite || !has_contents(path), "{}: this file is not empty; --overwrite replaces it", path.display());
    Ok(())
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
    if is_text(head) { None } else { Some("not text") }
}

/// Text has zero bytes only in UTF-16, or at its end after a power cut.
fn is_text(head: &[u8]) -> bool {
    let len = head.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    Encoding::for_bom(head).is_some() || !head[..len].contains(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_may_be_replaced() {
        for text in
            [&b"{\"path\":\"a.jpg\"}\n"[..], b"\xfe.png,1,2,3,4\n", b"\xff\xfe{\0}\0", b"{\"pa\0\0\0\0", b"\0\0"]
        {
            assert_eq!(kind_of(text), None, "{text:?}");
        }
        assert_eq!(kind_of(b"P3\n1 1\n255\n0 0 0\n"), Some("an image"));
        assert_eq!(kind_of(b"YUV4MPEG2 W2 H2\n"), Some("a video"));
        assert_eq!(kind_of(b"\0\0\x01\x44RED2"), Some("not text"));
    }
}
