//! Video files: their tracks, and the frames of a track in order.

mod alpha;
mod frame_reader;
mod input;
mod raw_frames;
mod throttle;
mod track;
mod video_file;

pub use frame_reader::{Frame, FrameReader};
pub use raw_frames::RawFrames;
pub use track::{VideoTrack, WITHOUT_COLOR_TAGS};
pub use video_file::{UnreadableTrack, VideoFile, VideoTracks};
