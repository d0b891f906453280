//! Frames in an NVIDIA card's memory.

use std::sync::Arc;

use faceloc_cuda::{CardFrame, CardPlane, CudaStream, ForeignFrame, FrameError};
use faceloc_tensor::{DeviceImage, Size};

use super::format::ChannelOrder;
use crate::error::Error;

/// The planes of a frame, from the address and the stride of each, or of the first alone.
pub fn planes(
    given: &[(u64, usize)],
    size: Size,
    order: ChannelOrder,
) -> Result<[CardPlane; 3], Error> {
    if size.area() == 0 {
        return Err(Error::InvalidInput(
            "a frame in GPU memory has no pixels".into(),
        ));
    }
    let mut planes = [CardPlane::default(); 3];
    if let [(first, stride)] = *given {
        let starts = order.arrangement().consecutive_planes(size, stride);
        for (plane, start) in planes.iter_mut().zip(starts) {
            plane.address = first.saturating_add(start.offset as u64);
            plane.stride = start.stride;
        }
        return Ok(planes);
    }
    order.check_planes(given.len())?;
    for (plane, &(address, stride)) in planes.iter_mut().zip(given) {
        *plane = CardPlane { address, stride };
    }
    Ok(planes)
}

/// Checks a frame's addresses, and marks the work that is queued on its stream.
pub fn open(frame: CardFrame, stream: CudaStream) -> Result<Arc<dyn DeviceImage>, Error> {
    match ForeignFrame::new(frame, stream) {
        Ok(frame) => Ok(Arc::new(frame)),
        Err(FrameError::Invalid(cause)) => Err(Error::InvalidInput(cause)),
        Err(FrameError::Driver(error)) => Err(Error::Device(format!(
            "a frame in GPU memory cannot be read: {}",
            error.with_fix()
        ))),
    }
}
