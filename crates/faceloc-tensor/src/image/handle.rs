//! An image wherever its pixels are.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::pixels::Pixels;
use super::window::Window;
use crate::Size;
use crate::error::BackendError;

/// Takes the number of a window in its list, and its pixels.
pub type VisitWindow<'a> = dyn FnMut(usize, Pixels<'_>) + 'a;

/// An image in a device's memory. The runtime that made it knows it by its type.
pub trait DeviceImage: Any + Debug + Send + Sync {
    /// Width and height.
    fn size(&self) -> Size;

    /// What users call its device, such as `cuda:1`.
    fn device(&self) -> String;

    /// Copies some windows to the host, and calls `visit` with each in turn. Each window is within
    /// the image, and has at least one pixel.
    fn read(&self, windows: &[Window], visit: &mut VisitWindow<'_>) -> Result<(), BackendError>;
}

/// An image in the host's memory or a device's.
#[derive(Clone, Copy, Debug)]
pub enum Image<'a> {
    /// The pixels are in the host's memory.
    Host(Pixels<'a>),
    /// The pixels are in a device's memory.
    Device(&'a Arc<dyn DeviceImage>),
}

impl Image<'_> {
    /// Width and height.
    pub fn size(&self) -> Size {
        match self {
            Self::Host(pixels) => pixels.size(),
            Self::Device(image) => image.size(),
        }
    }
}
