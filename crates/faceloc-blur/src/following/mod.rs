//! Follows faces through the frames of a video, and decides about each track as a whole.
//!
//! A track follows a place, and may pass from one person to another. So each of its steps notes how
//! it is [linked](track::Link) to the one before, and `judge` lets no verdict cross a broken link.
//!
//! No cut ends a track. A false one would leave the frames beside it unhidden, if the detector
//! misses the face there.

mod covering;
mod follower;
mod judge;
mod track;

pub use follower::Follower;
