//! Frames that the host program has in a card's memory, such as PyTorch's tensors.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use faceloc_tensor::{DeviceImage, Plane, Size, VisitWindow, Window};

use super::frame::CardFrame;
use super::reader::Reader;
use crate::driver::{Context, CudaStream, Event, Owner, end_of_allocation, fork};
use crate::problem::{Problem, Result};

/// The kernels count the bytes within a row, and the pixels of a frame, in 31 bits.
const MOST_COUNTED: usize = i32::MAX as usize;

/// A frame whose addresses have been checked, for the time of one call.
pub struct ForeignFrame {
    context: Arc<Context>,
    frame: CardFrame,
    /// This happens once the host program has written the frame.
    written: Option<Event>,
}

/// Why a frame cannot be used.
#[derive(Debug)]
pub enum FrameError {
    /// Its description is wrong.
    Invalid(String),
    /// The driver cannot be used.
    Driver(Problem),
}

impl From<Problem> for FrameError {
    fn from(problem: Problem) -> Self {
        Self::Driver(problem)
    }
}

impl ForeignFrame {
    /// Checks that all of each plane is in memory that one card's primary context can read.
    /// Whatever reads the frame waits for the work that is now queued on `stream`.
    pub fn new(frame: CardFrame, stream: CudaStream) -> std::result::Result<Self, FrameError> {
        fork::start()?;
        let planes = addresses_of_planes(&frame).map_err(FrameError::Invalid)?;
        let context = Context::new(owner_of(*planes[0].start())?.ordinal)?;
        for plane in planes {
            check_plane(plane, &context)?;
        }
        Ok(Self {
            written: stream.mark(&context)?,
            context,
            frame,
        })
    }

    /// The frame, and the event to wait for, if it is on this context's card.
    pub(crate) fn on_card_of(&self, context: &Context) -> Option<(CardFrame, Option<&Event>)> {
        let is_there = self.context.is_on_card_of(context);
        is_there.then_some((self.frame, self.written.as_ref()))
    }
}

/// The addresses from the first to the last byte of each plane.
fn addresses_of_planes(frame: &CardFrame) -> std::result::Result<Vec<RangeInclusive<u64>>, String> {
    let Size { width, height } = frame.size;
    let mut addresses = Vec::new();
    for (number, plane) in frame.planes[..frame.format.planes()].iter().enumerate() {
        let rows = frame.format.plane_size(number, frame.size);
        let is_countable = rows.width.max(plane.stride).max(frame.size.area()) <= MOST_COUNTED;
        let last = Plane::span(rows, plane.stride)
            .and_then(|span| plane.address.checked_add(span.checked_sub(1)? as u64));
        match last {
            Some(last) if is_countable => addresses.push(plane.address..=last),
            _ => {
                return Err(format!(
                    "{width}×{height} pixels cannot have a plane with a stride of {}",
                    plane.stride
                ));
            }
        }
    }
    Ok(addresses)
}

/// A plane whose size is wrong can end in another allocation, with a gap on the way. A right one
/// can lie in several too, where an allocator maps them side by side. So each is followed to its
/// end.
fn check_plane(
    plane: RangeInclusive<u64>,
    context: &Context,
) -> std::result::Result<(), FrameError> {
    check_address(*plane.end(), context)?;
    let current = context.enter()?;
    let mut address = *plane.start();
    loop {
        check_address(address, context)?;
        match end_of_allocation(&current, address) {
            Some(next) if plane.contains(&next) => address = next,
            _ => return Ok(()),
        }
    }
}

fn check_address(address: u64, context: &Context) -> std::result::Result<(), FrameError> {
    if owner_of(address)?.shares_with(context) {
        return Ok(());
    }
    Err(FrameError::Invalid(format!(
        "the address {address:#x} does not belong to the primary context of cuda:{}, which \
         faceloc shares with CUDA's runtime and PyTorch; allocate the whole frame there (ffmpeg \
         does so with primary_ctx=1)",
        context.ordinal
    )))
}

fn owner_of(address: u64) -> std::result::Result<Owner, FrameError> {
    Owner::of(address)?.ok_or_else(|| {
        FrameError::Invalid(format!(
            "the frame reaches the address {address:#x}, which is not in a GPU's memory; check its \
             pointers, size and strides"
        ))
    })
}

impl fmt::Debug for ForeignFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frame.fmt(f)
    }
}

impl DeviceImage for ForeignFrame {
    fn size(&self) -> Size {
        self.frame.size
    }

    fn device(&self) -> String {
        format!("cuda:{}", self.context.ordinal)
    }

    fn read(&self, windows: &[Window], visit: &mut VisitWindow<'_>) -> Result<()> {
        let mut reader = Reader::new(&self.context)?;
        if let Some(written) = &self.written {
            reader.follow(written)?;
        }
        // SAFETY: `new` found the frame on this card. If the program frees it meanwhile, the driver
        // fails the copy.
        unsafe { reader.read(&self.frame, windows, visit) }
    }
}
