//! Reads the frames of a video file.

use std::path::{Path, PathBuf};

use faceloc::Settings;
use faceloc::image::RgbImage;
use faceloc_video::{DecodeOptions, Flatten, FrameReader, VideoFile};

use crate::error::Error;

/// The frames of a video, as `faceloc detect` sees them. This needs the ffmpeg program.
///
/// ```no_run
/// for frame in faceloc_jobs::Video::open("clip.mp4")? {
///     let frame = frame?;
///     let faces = faceloc::face_locations(&frame.image, 0, faceloc::Model::Yunet)?;
///     println!("{} faces at {:.2} s", faces.len(), frame.time);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A video that is damaged midway gives the frames that it has, and a warning.
pub struct Video {
    path: PathBuf,
    /// This is gone after the last frame, or after an error.
    reader: Option<FrameReader>,
}

/// One frame of a video.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VideoFrame {
    /// The picture: upright, opaque, and with square pixels.
    pub image: RgbImage,
    /// The frame's number, counted from 0.
    pub number: u64,
    /// When it is shown, in seconds.
    pub time: f64,
    /// Whether it starts a new shot.
    pub is_cut: bool,
}

impl VideoFrame {
    /// A frame from another source, which is not known to start a new shot.
    pub fn new(image: RgbImage, number: u64, time: f64) -> Self {
        Self {
            image,
            number,
            time,
            is_cut: false,
        }
    }
}

impl Video {
    /// Starts to read the stream of pictures that players show.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let options = DecodeOptions {
            max_pixels: Settings::default().max_pixels(),
            threads: 0,
            ignore_orientation: false,
        };
        let reader = VideoFile::open(path, options)
            .and_then(|file| file.shown_track())
            .and_then(|track| FrameReader::start(&track, Flatten::OnBlack))
            .map_err(|error| unreadable(path, &error))?;
        Ok(Self {
            path: path.into(),
            reader: Some(reader.with_cut_detection()),
        })
    }

    fn next_frame(&mut self) -> Result<Option<VideoFrame>, faceloc_video::Error> {
        let Some(mut reader) = self.reader.take() else {
            return Ok(None);
        };
        let Some(frame) = reader.next_frame()? else {
            if let Some(warning) = reader.take_warning() {
                log::warn!("{}: {warning}", self.path.display());
            }
            return Ok(None);
        };
        let image = frame.image.into_rgb()?;
        self.reader = Some(reader);
        Ok(Some(VideoFrame {
            is_cut: frame.is_cut,
            ..VideoFrame::new(image, frame.number, frame.time)
        }))
    }
}

impl Iterator for Video {
    type Item = Result<VideoFrame, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = self.next_frame();
        frame
            .map_err(|error| unreadable(&self.path, &error))
            .transpose()
    }
}

fn unreadable(path: &Path, error: &faceloc_video::Error) -> Error {
    Error::Video {
        path: path.into(),
        cause: error.to_string(),
    }
}
