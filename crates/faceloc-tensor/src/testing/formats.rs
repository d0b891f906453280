//! One pixel format of each kind.

use crate::{Channels, PixelFormat, Yuv};

/// RGB, BGR, BGRA, gray, channels first, and the three formats of YUV.
pub const FORMATS: [PixelFormat; 8] = [
    PixelFormat::RGB,
    PixelFormat::Packed(Channels::BGR),
    PixelFormat::Packed(Channels {
        bytes: 4,
        ..Channels::BGR
    }),
    PixelFormat::Packed(Channels {
        bytes: 1,
        offsets: [0; 3],
    }),
    PixelFormat::Planar,
    PixelFormat::Nv12(Yuv::BT601_LIMITED),
    PixelFormat::I420(Yuv::BT601_LIMITED),
    PixelFormat::Yuyv(Yuv::BT601_LIMITED),
];
