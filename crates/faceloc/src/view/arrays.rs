//! Views of `ndarray`'s arrays, and so of NumPy's.

use faceloc_tensor::Size;
use ndarray::{ArrayBase, ArrayView3, Axis, Data, Ix2, Ix3, Slice};

use super::format::ChannelOrder;
use super::image_view::{AsImage, ImageView};
use crate::error::Error;

const ROW_AXIS: Axis = Axis(0);
const CHANNEL_AXIS: Axis = Axis(2);

/// Whether a channel is the same everywhere is judged from a grid with this many pixels on a side.
const SAMPLES_ON_A_SIDE: usize = 64;

impl<S: Data<Elem = u8>> AsImage for ArrayBase<S, Ix3> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        view_of(self.view())
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        let (height, width, _) = self.dim();
        Some((width, height))
    }
}

impl<S: Data<Elem = u8>> AsImage for ArrayBase<S, Ix2> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        view_of(self.view().insert_axis(CHANNEL_AXIS))
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.ncols(), self.nrows()))
    }
}

fn view_of(mut array: ArrayView3<'_, u8>) -> Result<ImageView<'_>, Error> {
    let (height, width, channels) = array.dim();
    let order = match channels {
        1 => ChannelOrder::Gray,
        // Programs often reverse the channels of OpenCV's BGR in place. Reversing them back and
        // reading them as BGR spares a copy.
        3 if has_reversed_channels(array) => ChannelOrder::Bgr,
        3 => ChannelOrder::Rgb,
        4 if has_alpha_first(array)? => ChannelOrder::Bgra,
        4 => ChannelOrder::Rgba,
        _ => {
            return Err(Error::InvalidInput(format!(
                "an array of shape {:?} does not have 1, 3 or 4 channels as its last axis",
                array.dim()
            )));
        }
    };
    if matches!(order, ChannelOrder::Bgr | ChannelOrder::Bgra) {
        array.invert_axis(CHANNEL_AXIS);
    }
    let size = Size::new(width, height);
    match in_place(array, order) {
        Some((bytes, order, is_bottom_up)) => {
            Ok(ImageView::packed(bytes.into(), size, order)?.bottom_up(is_bottom_up))
        }
        None => ImageView::packed(packed_copy(array)?.into(), size, order),
    }
}

/// An array's own bytes, their order, and whether its rows run upward, if it has no gaps and so
/// needs no copy.
fn in_place(
    mut array: ArrayView3<'_, u8>,
    order: ChannelOrder,
) -> Option<(&[u8], ChannelOrder, bool)> {
    let is_bottom_up = array.stride_of(ROW_AXIS) < 0;
    if is_bottom_up {
        array.invert_axis(ROW_AXIS);
    }
    if let Some(bytes) = array.to_slice() {
        return Some((bytes, order, is_bottom_up));
    }
    let planes = array.permuted_axes([2, 0, 1]).to_slice()?;
    (order == ChannelOrder::Rgb).then_some((planes, ChannelOrder::Chw, is_bottom_up))
}

fn packed_copy(array: ArrayView3<'_, u8>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    // A broadcast array can claim more pixels than memory holds.
    if bytes.try_reserve_exact(array.len()).is_err() {
        let (height, width, _) = array.dim();
        let message = format!("{width}×{height} pixels do not fit in memory");
        return Err(Error::TooLarge(message));
    }
    for row in array.outer_iter() {
        if let Some(row) = row.as_slice() {
            bytes.extend_from_slice(row);
        } else {
            #[allow(
                clippy::needless_for_each,
                reason = "ndarray walks strided values much faster in `for_each` than in `next`"
            )]
            row.iter().for_each(|&value| bytes.push(value));
        }
    }
    Ok(bytes)
}

/// Whether the array is a view whose channels run backward in memory.
fn has_reversed_channels(array: ArrayView3<'_, u8>) -> bool {
    array.stride_of(CHANNEL_AXIS) < 0
}

/// Whether four channels are alpha, red, green and blue.
///
/// Reversing the channels is the usual way to make RGB of OpenCV's BGR, but it makes ARGB of BGRA.
/// In an opaque image, alpha can be told from the colours, since it is the same everywhere.
fn has_alpha_first(array: ArrayView3<'_, u8>) -> Result<bool, Error> {
    if array.is_empty() {
        return Ok(false);
    }
    let step_for = |len: usize| len.div_ceil(SAMPLES_ON_A_SIDE) as isize;
    let samples = array.slice_each_axis(|axis| Slice::new(0, None, step_for(axis.len)));
    let is_flat = |channel: usize| {
        let values = samples.index_axis(CHANNEL_AXIS, channel);
        values.iter().all(|&value| value == values[[0, 0]])
    };

    if !has_reversed_channels(array) {
        // This is RGBA, unless it is plainly a copy of a reversed view.
        return Ok(is_flat(0) && !(1..4).any(is_flat));
    }
    if !is_flat(0) && !is_flat(3) {
        return Err(Error::InvalidInput(format!(
            "an array of shape {:?} has its four channels reversed, so alpha may be the first or \
             the last; give the three colours alone, which for a BGRA frame are [:, :, 2::-1] in \
             NumPy and s![.., .., ..3;-1] in ndarray",
            array.dim()
        )));
    }
    Ok(is_flat(0))
}
