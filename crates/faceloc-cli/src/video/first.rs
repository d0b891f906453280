//! What a video's first frame is like, once it is upright. All of its frames are fitted to that.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, bail};

use super::ffmpeg::{Ffmpeg, Limits};

pub struct First {
    pub width: u32,
    pub height: u32,
    /// As ffmpeg's `showinfo` filter prints them.
    facts: String,
}

impl First {
    pub fn of(path: &Path, limits: Limits) -> Result<Self> {
        let ffmpeg = Ffmpeg::new("info").reading(path, limits)?.with("-map 0:V:0 -frames:v 1 -vf showinfo -f null -");
        let said = ffmpeg.start(Stdio::null(), Stdio::null())?.finish()?;
        let mut first = Self { width: 0, height: 0, facts: said.facts.clone() };
        let size =
            first.fact("s").split_once('x').and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
        let Some(size) = size else { bail!(said.complaint().unwrap_or_else(|| "it has no frames".into())) };
        (first.width, first.height) = size;
        Ok(first)
    }

    /// A plain word, which is safe to hand back to ffmpeg.
    pub fn fact(&self, name: &str) -> &str {
        let value = self.facts.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix(':'));
        let is_plain = |value: &&str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        value.filter(is_plain).filter(|value| !["", "reserved"].contains(value)).unwrap_or("unknown")
    }

    /// The filters that give whole frames of this size in a `format`, with more `options` for the scaler.
    ///
    /// Left to itself, ffmpeg would stretch a frame of another shape, and its faces would not be found.
    pub fn filters(&self, format: &str, options: &str) -> String {
        let Self { width, height, .. } = self;
        let deinterlacing = if ["T", "B"].contains(&self.fact("i")) { "yadif=deint=interlaced," } else { "" };
        let fitting = format!("scale={width}:{height}:force_original_aspect_ratio=decrease{options}");
        format!("-vf {deinterlacing}{fitting},format={format},pad={width}:{height}:-1:-1")
    }
}
