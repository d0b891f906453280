//! A video track, and the filters that fit all of its frames to the first.

use super::input::InputFile;
use crate::error::{Error, Result};
use crate::ffmpeg::{
    ColorTags, FfmpegCommand, FrameLayout, LogLevel, SHAPE_TOLERANCE, SHOWINFO, TrackInfo,
    keeps_colors_in_yuv, showinfo_field,
};

/// The filter that removes the tags for primaries and for the transfer curve. ffmpeg's scaler
/// refuses some of those, though it does nothing with any.
pub const WITHOUT_COLOR_TAGS: &str = "setparams=color_primaries=unknown:color_trc=unknown";

/// The matrices from YCbCr to RGB that ffmpeg's scaler has.
const SCALER_MATRICES: [&str; 7] = [
    "unknown",
    "bt709",
    "fcc",
    "bt470bg",
    "smpte170m",
    "smpte240m",
    "bt2020nc",
];

/// Parts of the names of ffmpeg's pixel formats that are not YCbCr or gray.
const RGB_FORMATS: [&str; 4] = ["rgb", "bgr", "gbr", "pal"];

/// ffmpeg's opaque pixel formats in which each square of four pixels shares its U and V.
const FORMATS_IN_420: [&str; 7] = [
    "yuv420p",
    "yuvj420p",
    "nv12",
    "nv21",
    "yuv420p10le",
    "yuv420p12le",
    "p010le",
];

/// The matrices that ffmpeg's scaler has and the library lacks.
const RARE_MATRICES: [&str; 2] = ["fcc", "smpte240m"];

/// One of a file's video tracks, whose first frame has been decoded and turned upright.
#[derive(Clone, Debug)]
pub struct VideoTrack {
    number: usize,
    pub(crate) input: InputFile,
    pub(crate) info: TrackInfo,
    /// The layout of the first frame, which all later ones are fitted to.
    pub(crate) layout: FrameLayout,
    /// Some frame may have transparency.
    pub(crate) has_alpha: bool,
    /// What ffmpeg's `showinfo` filter printed of the first frame.
    showinfo: String,
}

impl VideoTrack {
    /// Decodes the first frame. The track counts as opaque until the caller has looked for alpha.
    pub(super) fn probe(input: &InputFile, info: &TrackInfo, number: usize) -> Result<Self> {
        let log = add_track(FfmpegCommand::new(LogLevel::Info), input, info)?
            .args(&format!("-frames:v 1 -vf {} -f null -", *SHOWINFO))
            .run()?;
        let Some(layout) = FrameLayout::parse(&log.showinfo) else {
            return Err(log.error_or(Error::NoFrames));
        };
        input.options.check_size(layout.shown_size())?;
        Ok(Self {
            number,
            input: input.clone(),
            info: info.clone(),
            layout,
            has_alpha: false,
            showinfo: log.showinfo,
        })
    }

    /// The track's place among the file's video tracks, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The width and height of the track's frames as they are shown, in square pixels.
    pub fn shown_size(&self) -> [u32; 2] {
        self.layout.shown_size()
    }

    /// Whether this is a 360° video, in whose frames the left and right edges meet.
    pub fn has_seam(&self) -> bool {
        self.info.viewing.has_seam()
    }

    /// Adds the file to a command line as its first input, and the track to the next output.
    pub(crate) fn add_to(&self, command: FfmpegCommand) -> Result<FfmpegCommand> {
        add_track(command, &self.input, &self.info)
    }

    /// One of `showinfo`'s fields, or "unknown" unless it is a plain word that is safe to hand back
    /// to ffmpeg.
    pub(crate) fn tag(&self, name: &str) -> &str {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        match showinfo_field(&self.showinfo, name) {
            Some("" | "reserved") | None => "unknown",
            Some(value) if value.bytes().all(is_plain) => value,
            Some(_) => "unknown",
        }
    }

    /// ffmpeg's name for the first frame's pixel format.
    pub(crate) fn pixel_format(&self) -> &str {
        self.tag("fmt")
    }

    pub(crate) fn is_rgb(&self) -> bool {
        let format = self.pixel_format();
        RGB_FORMATS.iter().any(|part| format.contains(part))
    }

    /// The colour matrix of a track in YCbCr.
    pub(crate) fn color_matrix(&self) -> &str {
        match self.tag("color_space") {
            // ProRes writes "unknown" with the number that stands for RGB elsewhere.
            "gbr" => "unknown",
            matrix => matrix,
        }
    }

    /// The matrix and the range of the first frame, if the track is to be searched in YUV 4:2:0.
    /// Any other track is converted to RGB by ffmpeg.
    pub(crate) fn yuv_colors(&self) -> Result<Option<ColorTags>> {
        let is_in_420 = FORMATS_IN_420.contains(&self.pixel_format()) && !self.has_alpha;
        let has_rare_matrix = RARE_MATRICES.contains(&self.color_matrix());
        // ffmpeg's filters halve only even sides.
        let has_odd_side = self.shown_size().iter().any(|side| side % 2 == 1);
        // Such a stream keeps JPEG's format if it goes to limited range, and then ffmpeg's scaler
        // copies its frames where it should stretch them.
        let may_hide_its_range = self.pixel_format() == "yuvj420p" && self.info.codec != "mjpeg";
        let needs_rgb = !is_in_420 || has_rare_matrix || has_odd_side || may_hide_its_range;
        if needs_rgb || !keeps_colors_in_yuv()? {
            return Ok(None);
        }
        let tags = ColorTags::named(self.color_matrix(), self.tag("color_range"));
        Ok(Some(tags.in_format(self.pixel_format())))
    }

    /// The filter that leaves a frame with colour tags which ffmpeg's scaler takes.
    pub(crate) fn color_tags_filter(&self) -> String {
        let nearest_matrix = match self.tag("color_space") {
            matrix if self.is_rgb() || SCALER_MATRICES.contains(&matrix) => "auto",
            "bt2020c" | "ictcp" => "bt2020nc",
            _ => "unknown",
        };
        format!("{WITHOUT_COLOR_TAGS}:colorspace={nearest_matrix}")
    }

    /// The filters that give each whole picture in this `size` and pixel `format`. Each of the
    /// `scaler_options` is a `name=value`.
    ///
    /// A later frame of another shape gets black bars, since stretched faces would not be found.
    pub(crate) fn filters(&self, size: [u32; 2], format: &str, scaler_options: &[&str]) -> String {
        let [width, height] = size;
        // These are ffmpeg's expressions, in which `dar` is the shape of the current frame.
        let widening = format!("(dar/{})", self.layout.shape());
        let fills_width = format!("gt({widening},1-{SHAPE_TOLERANCE})");
        let fills_height = format!("lt({widening},1+{SHAPE_TOLERANCE})");
        let inner_width = format!("if({fills_width},{width},max(1,round({width}*{widening})))");
        let inner_height = format!("if({fills_height},{height},max(1,round({height}/{widening})))");
        let scale = format!("scale=w='{inner_width}':h='{inner_height}':eval=frame");

        let mut filters = vec![self.color_tags_filter()];
        if self.layout.is_interlaced {
            filters.push("yadif=deint=interlaced".into());
        }
        filters.push([&[scale.as_str()], scaler_options].concat().join(":"));
        filters.push(format!("format={format}"));
        filters.push(format!(
            "pad={width}:{height}:-1:-1:color=black@0:eval=frame"
        ));
        filters.join(",")
    }
}

fn add_track(
    mut command: FfmpegCommand,
    input: &InputFile,
    info: &TrackInfo,
) -> Result<FfmpegCommand> {
    let index = info.index;
    if let Some(decoder) = alpha_decoder(info) {
        command = command.option(&format!("-c:{index}"), decoder);
    }
    Ok(input.add_to(command)?.args(&format!("-map 0:{index}")))
}

/// ffmpeg's own decoders ignore an alpha channel that is stored beside the frames. libvpx reads it.
fn alpha_decoder(info: &TrackInfo) -> Option<&'static str> {
    match info.codec.as_str() {
        "vp8" if info.has_alpha_beside => Some("libvpx"),
        "vp9" if info.has_alpha_beside => Some("libvpx-vp9"),
        _ => None,
    }
}
