//! What can go wrong: with a whole run, or with one copy. Each message includes its cause.

use std::io;
use std::path::PathBuf;

use faceloc_formats::ReadError;

/// Why a run cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    /// The inputs are a list on standard input, so their copies' places cannot be settled first.
    #[error("blur needs its files and folders on the command line")]
    InputsFromStdin,
    /// The output is `-`.
    #[error("blur writes files, and nothing to standard output")]
    OutputToStdout,
    /// The output is named like a photo or a video, and there is more than one input.
    #[error("{} cannot hold several copies; give a folder", .0.display())]
    OutputIsOneFile(PathBuf),
    /// The output is one of the input folders.
    #[error("{} holds the inputs; give the copies a folder of their own", .0.display())]
    OutputHoldsInputs(PathBuf),
    /// The output's full path cannot be told.
    #[error("{}: {source}", output.display())]
    OutputUnreachable {
        /// The output as it was given.
        output: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The output names the one copy, in a format that does not suit the input.
    #[error("{}: give this copy an ending such as {endings}", output.display())]
    WrongEnding {
        /// The output as it was given.
        output: PathBuf,
        /// Some endings that would suit.
        endings: &'static str,
    },
    /// A copy would be written to this path, which is an input's.
    #[error("{} is an input, and is never written over", .0.display())]
    WouldReplaceInput(PathBuf),
    /// The folder for the copies cannot be made.
    #[error("cannot make the folder {}: {source}", folder.display())]
    CannotMakeFolder {
        /// The folder.
        folder: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// With this threshold the copies would hide nothing.
    #[error("no face reaches a --threshold of {0}: yunet's scores are from 0 to 1")]
    UnreachableThreshold(f32),
    /// No person of a selection has a face.
    #[error("no face of a known person is there; is their folder mounted?")]
    NobodyKnown,
    /// The person with this name has no photo that surely shows which face is theirs.
    #[error("{0} has no photo with one clear face; add one, or crop one to their face")]
    NoSureFace(String),
    /// Somebody who is to be hidden may be in a photo that cannot be read.
    #[error("some known photos cannot be read, so their people might not be hidden")]
    UnreadKnownPhotos,
    /// The known people cannot be read, or are another encoder's.
    #[error("{0}")]
    People(#[from] faceloc_people::Error),
    /// A list of faces cannot be read.
    #[error("{0}")]
    List(#[from] faceloc_rows::ReadError),
    /// A list corrects a track that it does not have.
    #[error("{}: no box of {} has the track {track}", list.display(), input.display())]
    UnknownTrack {
        list: PathBuf,
        input: PathBuf,
        track: u64,
    },
    /// A line that the user has added to a list names a file that is no input.
    #[error("{}: a line corrects {}, which is none of the inputs", list.display(), path.display())]
    CorrectsNoInput { list: PathBuf, path: PathBuf },
    /// The list's boxes are not in the upright pictures, from which copies are made.
    #[error("{}: its boxes were found with --ignore-orientation; find them without it", .0.display())]
    ListIgnoresOrientation(PathBuf),
    /// A file is where the list is to be saved.
    #[error("{0}")]
    ListExists(#[from] faceloc_rows::overwriting::OverwriteError),
    /// The list's path is a folder's or a copy's.
    #[error("{}: the list of faces needs a file of its own", .0.display())]
    ListNeedsAFile(PathBuf),
    /// The list cannot be saved.
    #[error("cannot write {}: {source}", path.display())]
    CannotWriteList { path: PathBuf, source: io::Error },
    /// The detector cannot be made.
    #[error("{0}")]
    Detector(#[from] faceloc::Error),
    /// The scan of the inputs cannot go on.
    #[error("{0}")]
    Scan(#[from] faceloc_scan::Error),
}

/// Why one input has no place for its copy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The input was not there when the places were settled.
    #[error("it has appeared since the run began")]
    Unplanned,
    /// Two inputs have one name, and the other has got this place.
    #[error("another input's copy is {}; blur their folders instead", .0.display())]
    Taken(PathBuf),
    /// A file is at this place, and may be an original.
    #[error(
        "{} is there already, within a folder of inputs, where nothing is replaced",
        .0.display()
    )]
    ExistsAmongInputs(PathBuf),
    /// A file is at this place, and the options do not allow overwriting.
    #[error("{} is there already; --overwrite replaces it", .0.display())]
    Exists(PathBuf),
}

/// Why one input has no copy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum CopyError {
    /// The copy has no place.
    #[error("{0}")]
    Refused(#[from] Refusal),
    /// The input cannot be decoded or searched.
    #[error("{0}")]
    Search(#[from] faceloc::Error),
    /// ffmpeg cannot read the input, or write its copy.
    #[error("{0}")]
    Video(#[from] faceloc_video::Error),
    /// The system refused something, or an encoder failed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// A photo's copy has the ending of no format that can be written.
    #[error("its copy's ending is not a photo's")]
    NotAPhotoEnding,
    /// A copy in memory would have more than so many bytes.
    #[error("its copy would be past the limit of {} MB", .0 >> 20)]
    TooLarge(usize),
    /// A video's copy has the ending of no container that can be written.
    #[error("its ending is not a video's")]
    NotAVideoEnding,
    /// The video has changed since its search, so its faces may be elsewhere.
    #[error("it had other tracks of pictures when it was searched")]
    TracksChanged,
    /// A track of the video has changed since its search, so its faces may be elsewhere.
    #[error("it had {searched} frames when it was searched, and {now} now")]
    FrameCountChanged {
        /// The frames that were searched.
        searched: usize,
        /// The frames that went into the copy.
        now: usize,
    },
    /// The list of faces has no row for the input.
    #[error(
        "the list of faces has no row for it; the list's paths start from the folder that it was \
         saved from, so run this there"
    )]
    NotListed,
    /// The list of faces has no row for one of the input's frames or pages.
    #[error(
        "the list of faces has no row for its {kind} {number}; if nothing is to be hidden there, \
         keep the row with \"faces\":[]"
    )]
    PictureNotListed { kind: &'static str, number: usize },
    /// The list's row for this frame has no time.
    #[error("the list of faces has no \"time\" for its frame {0}")]
    FrameWithoutTime(usize),
    /// The list is of a picture with another size, whose faces are elsewhere.
    #[error(
        "the list of faces is for {}×{} pixels, and it has {}×{}",
        listed[0], listed[1], now[0], now[1]
    )]
    OtherSize { listed: [u32; 2], now: [u32; 2] },
    /// The list is of a video with another length, or has been cut short.
    #[error("the list of faces has rows for {listed} of its frames, and it has {now}")]
    OtherFrameCount { listed: usize, now: usize },
    /// A line of the list would hide its boxes in one frame only.
    #[error("a line for it in the list of faces needs a \"frame\", or a \"from\" and an \"until\"")]
    LineWithoutFrames,
    /// The list has a line for this stream, which is not one of the video's.
    #[error("the list of faces has a line for its \"stream\" {0}, and it has no pictures there")]
    UnknownStream(usize),
    /// The list has a line for a frame or a page with this number, which is beyond the last.
    #[error(
        "the list of faces has a line for its frame or page {number}, and it has only {count}; \
         they are counted from 0"
    )]
    UnknownPicture { number: usize, count: usize },
    /// A box in the list lies outside a picture of this size.
    #[error("a box in the list of faces lies outside its {}×{} pixels", .0[0], .0[1])]
    BoxOutside([u32; 2]),
    /// A correction in the list would hide nothing.
    #[error(
        "the list of faces has a \"from\" and an \"until\" with none of its frames between them"
    )]
    EmptySpan,
    /// Another of these errors came while the copy was being written.
    #[error("cannot save {}: {source}", target.display())]
    CannotSave {
        /// The copy's path.
        target: PathBuf,
        /// The error.
        source: Box<CopyError>,
    },
}

impl CopyError {
    pub(crate) fn while_saving(self, target: impl Into<PathBuf>) -> Self {
        Self::CannotSave {
            target: target.into(),
            source: Box::new(self),
        }
    }
}

impl From<ReadError> for CopyError {
    fn from(error: ReadError) -> Self {
        Self::Search(error.into())
    }
}
