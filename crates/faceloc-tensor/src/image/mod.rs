//! Images as runtimes take them: 8-bit pixels in any format, in the host's memory or a device's.

mod cut;
mod format;
mod handle;
mod pixels;
mod window;
mod yuv;

pub use cut::{Blend, Cut, Halved, Resized, Warp};
pub use format::{Channels, Component, PixelFormat, PlaneStart};
pub use handle::{DeviceImage, Image, VisitWindow};
pub use pixels::{Pixels, Plane};
pub use window::Window;
pub use yuv::Yuv;
