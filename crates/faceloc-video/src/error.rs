//! What can go wrong with a video.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How to name a camera, on the one system where that is not a number or a path.
const CAMERA_HINT: &str = if cfg!(windows) {
    "; a camera is video=NAME, and `ffmpeg -list_devices true -f dshow -i none` lists the names"
} else {
    ""
};

/// Why a video or a live stream cannot be read or written.
///
/// A message includes its cause, and is written to follow the name of the video.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused something.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The system refused another thread.
    #[error("cannot start a thread: {0}")]
    CannotStartThread(#[source] io::Error),

    /// ffmpeg is not installed.
    #[error(
        "video needs the ffmpeg program, which is not on the PATH; install it with \
         `sudo apt install ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`"
    )]
    FfmpegMissing,
    /// ffmpeg is installed, but the system did not start it.
    #[error("cannot start ffmpeg: {0}")]
    CannotStartFfmpeg(#[source] io::Error),
    /// A signal ended ffmpeg.
    #[error("ffmpeg was stopped ({0})")]
    FfmpegStopped(ExitStatus),
    /// ffmpeg failed, and logged no reason.
    #[error("ffmpeg failed ({0})")]
    FfmpegFailed(ExitStatus),
    /// ffmpeg logged an error. The text is that error, or what it means to a user.
    #[error("{0}")]
    FfmpegComplained(String),
    /// What ffmpeg sent through its pipe cannot be parsed.
    #[error("ffmpeg's frames are not as they were asked for")]
    GarbledFrames,

    /// A path that should be a video's leads to something that can be read only once.
    #[error("this is a pipe or a device, not a file; --live reads those")]
    NotAFile,
    /// The file has no video track.
    #[error("it has no pictures")]
    NoVideoTrack,
    /// The video track is empty.
    #[error("it has no frames")]
    NoFrames,
    /// A frame has more pixels than the options allow.
    #[error("{width}×{height} pixels is past the limit of {limit}; --max-pixels raises it")]
    TooManyPixels {
        /// The frame's width.
        width: u32,
        /// The frame's height.
        height: u32,
        /// The most pixels that are allowed.
        limit: u64,
    },
    /// A file's frame has another number of bytes than its size calls for.
    #[error("its frames do not have the size of the first")]
    FrameSizeChanged,
    /// ffmpeg's log does not have the size of a live frame.
    #[error("ffmpeg has not said what size a frame has")]
    FrameSizeUnknown,
    /// A frame cannot be converted to RGB.
    #[error("{0}")]
    CannotConvert(#[from] faceloc::Error),

    /// Several live sources were named, or none.
    #[error("--live takes one source: a camera, a stream's address, or - for a pipe")]
    NotOneSource,
    /// The live source is standard input, and that is a terminal.
    #[error("--live - needs a video on standard input")]
    StdinIsTerminal,
    /// The live source's path leads nowhere.
    #[error("cannot open {}{hint}: {source}", path.display(), hint = CAMERA_HINT)]
    CannotOpenSource {
        /// The path as it was given.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The live source is a folder.
    #[error("{}: this is a folder, which is searched without --live", .0.display())]
    SourceIsFolder(PathBuf),
    /// A camera's device does not exist.
    #[error("there is no camera at {}", .0.display())]
    NoCamera(PathBuf),
    /// An address has another scheme than the ones that are listed here.
    #[error("a stream's address starts with one of {}", .0.join(", "))]
    UnknownScheme(&'static [&'static str]),
    /// An address cannot be split into its parts.
    #[error("this address has no host, or its port is no number")]
    InvalidAddress,
    /// The file of certificates cannot be read, or holds none.
    #[error("--certificate {}: {source}", path.display())]
    CertificateFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: io::Error,
    },
    /// The relay between ffmpeg and a server has no port to listen on.
    #[error("cannot open a port on the loopback interface: {0}")]
    CannotListen(#[source] io::Error),
    /// The system refused the handlers that end ffmpeg together with this process.
    #[error("cannot watch for signals: {0}")]
    CannotWatchSignals(#[source] io::Error),
    /// A server cannot be reached, is not trusted, or answers with an error.
    #[error("{0}")]
    Server(String),
    /// A stream from the network has sent nothing for this many seconds.
    #[error("no frame has come for {0} s")]
    Silence(u64),
    /// An MP4 came through a pipe, and can only be read from a file.
    #[error("this MP4 has its index at the end, so it is no stream; give its name, without --live")]
    IndexAtEnd,

    /// The copy is to be an FLV, and would need this many video tracks.
    #[error(
        "it has {0} tracks of pictures, and FLV holds one; give the copy an ending such as .mp4"
    )]
    TooManyTracksForFlv(usize),
    /// A sound track can be decoded, but not written into the copy.
    #[error("its sound track {number} cannot be written: {source}")]
    CannotWriteSound {
        /// The track's place among the sound tracks, from 1.
        number: usize,
        /// Why the last way that was tried failed.
        source: Box<Error>,
    },
    /// The copy's header cannot be given the notes that make it play as the original does.
    #[error("cannot mark it as spherical or 3D: {0}")]
    CannotMarkViewing(#[source] HeaderError),
}

/// Why the header of a copy that ffmpeg has just written cannot be changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HeaderError {
    /// The copy cannot be read or written.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The header is not laid out as ffmpeg is known to write it. The text says how it differs.
    #[error("{0}")]
    Unexpected(&'static str),
    /// The notes are longer than the room that was kept for them.
    #[error("ffmpeg has left no room in its header")]
    NoRoom,
}
