//! One of a video's tracks of pictures, and what its first frame is like once it is upright. All of its frames are
//! fitted to that.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::contents::Track;
use super::ffmpeg::{Ffmpeg, Limits};
use super::file::Video;
use super::layout::{Layout, SHAPE_SLACK, fact};
use super::log::SHOWINFO;
use super::transparency;

/// ffmpeg's scaler refuses some primaries and curves, though it does nothing with any.
pub const WITHOUT_COLOR_TAGS: &str = "setparams=color_primaries=unknown:color_trc=unknown";

/// The matrices from YCbCr to RGB that the scaler has.
const USUAL_MATRICES: [&str; 7] = [
    "unknown",
    "bt709",
    "fcc",
    "bt470bg",
    "smpte170m",
    "smpte240m",
    "bt2020nc",
];

#[derive(Clone)]
pub struct Pictures {
    /// Among the video's tracks of pictures, from 0.
    pub number: usize,
    pub(super) track: Track,
    pub(super) path: PathBuf,
    pub(super) limits: Limits,
    pub(super) layout: Layout,
    pub(super) has_alpha: bool,
    start_options: &'static str,
    /// As ffmpeg's `showinfo` filter prints them.
    facts: String,
}

/// The option for a decoder other than ffmpeg's own, which knows nothing of transparency beside the frames.
fn decoder(track: &Track) -> String {
    match &*track.codec {
        "vp8" if track.has_alpha_beside => format!("-c:{} libvpx", track.index),
        "vp9" if track.has_alpha_beside => format!("-c:{} libvpx-vp9", track.index),
        _ => String::new(),
    }
}

impl Pictures {
    pub(super) fn open(video: &Video, track: &Track, number: usize) -> Result<Self> {
        let ffmpeg = video.read_by(Ffmpeg::new("info").with(&decoder(track)))?;
        let said = ffmpeg
            .with(&format!(
                "-map 0:{} -frames:v 1 -vf {} -f null -",
                track.index, *SHOWINFO
            ))
            .run()?;
        let Some(layout) = Layout::parse(&said.facts) else {
            bail!(
                said.complaint()
                    .unwrap_or_else(|| "it has no frames".into())
            );
        };
        let [width, height] = layout.shown_size();
        video.limits.check_size(width.into(), height.into())?;

        let mut pictures = Self {
            number,
            track: track.clone(),
            path: video.path.clone(),
            limits: video.limits,
            layout,
            has_alpha: false,
            start_options: video.start_options(),
            facts: said.facts,
        };
        pictures.has_alpha = transparency::is_in(&pictures)?;
        Ok(pictures)
    }

    /// The width and height of the frames that are searched.
    pub fn shown_size(&self) -> [u32; 2] {
        self.layout.shown_size()
    }

    /// Whether the left and right edges of its frames meet.
    pub fn has_seam(&self) -> bool {
        self.track.viewing.has_seam()
    }

    /// Adds the file to a command line as its first input, and the track to the next output.
    pub(super) fn read_by(&self, ffmpeg: Ffmpeg) -> Result<Ffmpeg> {
        let ffmpeg = ffmpeg
            .with(&decoder(&self.track))
            .with(self.start_options)
            .reading(&self.path, self.limits)?;
        Ok(ffmpeg.with(&format!("-map 0:{}", self.track.index)))
    }

    /// A plain word, which is safe to hand back to ffmpeg.
    pub(super) fn fact(&self, name: &str) -> &str {
        let is_plain = |value: &str| {
            value
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        match fact(&self.facts, name) {
            Some(value) if is_plain(value) && !["", "reserved"].contains(&value) => value,
            _ => "unknown",
        }
    }

    pub(super) fn is_rgb(&self) -> bool {
        ["rgb", "bgr", "gbr", "pal"]
            .iter()
            .any(|kind| self.fact("fmt").contains(kind))
    }

    /// The tag of its matrix, if it is YCbCr. ProRes writes "unknown" with the number that stands for RGB elsewhere.
    pub(super) fn matrix(&self) -> &str {
        match self.fact("color_space") {
            "gbr" => "unknown",
            matrix => matrix,
        }
    }

    /// The filter that leaves a frame with colour tags which ffmpeg's scaler takes.
    pub(super) fn usable_color_tags(&self) -> String {
        let nearest_matrix = match self.fact("color_space") {
            matrix if self.is_rgb() || USUAL_MATRICES.contains(&matrix) => "auto",
            "bt2020c" | "ictcp" => "bt2020nc",
            _ => "unknown",
        };
        format!("{WITHOUT_COLOR_TAGS}:colorspace={nearest_matrix}")
    }

    /// The filters that give the whole picture in so many pixels of a `format`, with more `options` for the scaler.
    ///
    /// A later frame of another shape gets black bars. Stretched, its faces would not be found.
    pub(super) fn filters(&self, [width, height]: [u32; 2], format: &str, options: &str) -> String {
        let deinterlacing = if self.layout.is_interlaced {
            "yadif=deint=interlaced,"
        } else {
            ""
        };
        let widening = format!("(dar/{})", self.layout.shape());
        let inner_width =
            format!("if(gt({widening},1-{SHAPE_SLACK}),{width},max(1,round({width}*{widening})))");
        let inner_height = format!(
            "if(lt({widening},1+{SHAPE_SLACK}),{height},max(1,round({height}/{widening})))"
        );
        let scaling = format!("scale=w='{inner_width}':h='{inner_height}':eval=frame{options}");
        let bars = format!("pad={width}:{height}:-1:-1:color=black@0:eval=frame");
        format!(
            "-vf {},{deinterlacing}{scaling},format={format},{bars}",
            self.usable_color_tags()
        )
    }
}
