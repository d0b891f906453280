//! How the window of a convolution or a pool slides, and how that becomes faceloc's [`Axis`], which
//! has no dilation and the same padding on both sides.

use faceloc_tensor::{Activation, Axis, Conv};
use ndarray::{Array4, s};

use crate::budget::Budget;
use crate::file::Attributes;
use crate::shapes;
use crate::view::{Dim, Margin, View};
use crate::wire::quoted;

/// The most cells that a window, its dilation or a margin may span.
pub const LONGEST_WINDOW: usize = 256;
const LONGEST_STRIDE: usize = 32;

/// A window along one axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slide {
    /// The cells of the input, without any margin.
    pub input: usize,
    pub taps: usize,
    pub dilation: usize,
    pub stride: usize,
    /// The node's own padding.
    pub own: Margin,
    /// The zeros that `Pad` nodes have put between that and the input.
    pub zeros: Margin,
}

impl Slide {
    /// The slides down and across of a window with this many `taps` along each.
    pub fn of(
        attributes: &mut Attributes<'_>,
        input: &View,
        taps: [usize; 2],
    ) -> Result<[Self; 2], String> {
        input.require_planes()?;
        let strides = list(attributes, "strides", [1; 2], LONGEST_STRIDE)?;
        let dilations = list(attributes, "dilations", [1; 2], LONGEST_WINDOW)?;
        let pads = list(attributes, "pads", [0; 4], LONGEST_WINDOW)?;
        let auto_pad = attributes.text("auto_pad")?.unwrap_or("NOTSET");

        let mut slides = Self::whole(input);
        for (axis, slide) in slides.iter_mut().enumerate() {
            slide.taps = taps[axis];
            slide.dilation = dilations[axis];
            slide.stride = strides[axis];
            if slide.taps == 0 || slide.span() > LONGEST_WINDOW {
                return Err(format!(
                    "its window is not 1 to {LONGEST_WINDOW} cells long"
                ));
            }
            slide.own = match auto_pad {
                "NOTSET" | "" => Margin {
                    before: pads[axis],
                    after: pads[axis + 2],
                },
                _ => slide.automatic_margin(auto_pad)?,
            };
        }
        Ok(slides)
    }

    /// The slides of a window that is the whole of a view.
    pub fn whole(input: &View) -> [Self; 2] {
        let [rows, columns] = input.margins;
        [(Dim::Row, rows), (Dim::Column, columns)].map(|(dim, zeros)| Self {
            input: input.length(dim) - zeros.total(),
            taps: input.length(dim),
            dilation: 1,
            stride: 1,
            own: Margin::default(),
            zeros,
        })
    }

    fn automatic_margin(self, mode: &str) -> Result<Margin, String> {
        let input = self.input + self.zeros.total();
        let reach = (input.div_ceil(self.stride) - 1) * self.stride + self.span();
        let total = reach.saturating_sub(input);
        let before = match mode {
            "VALID" => return Ok(Margin::default()),
            "SAME_UPPER" => total / 2,
            "SAME_LOWER" => total.div_ceil(2),
            _ => {
                return Err(format!(
                    "faceloc does not know the padding {}",
                    quoted(mode)
                ));
            }
        };
        Ok(Margin {
            before,
            after: total - before,
        })
    }

    /// The cells from the first tap to the last.
    fn span(self) -> usize {
        (self.taps - 1).saturating_mul(self.dilation) + 1
    }

    pub fn margin(self) -> Margin {
        self.own.plus(self.zeros)
    }

    /// The cells that the window can move by, if it fits at all.
    fn room(self) -> Option<usize> {
        (self.input + self.margin().total()).checked_sub(self.span())
    }

    /// The further padding at the end that `ceil_mode` asks for. A window that would start beyond
    /// the input is not made.
    pub fn overhang(self) -> usize {
        let room = self.room().unwrap_or(0);
        let last_start = room.next_multiple_of(self.stride);
        if last_start >= self.input + self.zeros.total() + self.own.before {
            return 0;
        }
        last_start - room
    }

    /// The axis with the same windows, if padding both sides alike gives as many of them.
    pub fn even_axis(self) -> Option<Axis> {
        let axis = Axis::new(self.span(), self.stride, self.margin().before);
        let outputs = self.room().map_or(0, |room| room / self.stride + 1);
        (axis.pad < axis.kernel && axis.output(self.input) == outputs).then_some(axis)
    }

    /// An axis whose windows hold this one's, and the place of the first tap in them.
    fn widened_axis(self) -> (Axis, usize) {
        if let Some(axis) = self.even_axis() {
            return (axis, 0);
        }
        let Margin { before, after } = self.margin();
        let pad = before.max(after);
        let kernel = self.span() + before.abs_diff(after);
        (Axis::new(kernel, self.stride, pad), pad - before)
    }
}

/// A convolution that slides like this. Its filters have zeros where they are dilated or widened.
pub fn convolution(
    filters: Array4<f32>,
    bias: Vec<f32>,
    [down, across]: [Slide; 2],
    budget: &Budget,
) -> Result<Conv, String> {
    let (rows, first_row) = down.widened_axis();
    let (columns, first_column) = across.widened_axis();
    let (outputs, inputs, ..) = filters.dim();
    let shape = [outputs, inputs, rows.kernel, columns.kernel];
    let weights = if filters.shape() == shape {
        filters
    } else {
        let mut wide = zeros(shape, budget)?;
        let row_taps = first_row..first_row + down.span();
        let column_taps = first_column..first_column + across.span();
        wide.slice_mut(s![.., .., row_taps; down.dilation, column_taps; across.dilation])
            .assign(&filters);
        wide
    };
    Ok(Conv {
        weights,
        bias,
        rows,
        columns,
        activation: Activation::None,
    })
}

pub fn zeros(shape: [usize; 4], budget: &Budget) -> Result<Array4<f32>, String> {
    array(shape, budget.repeat(shapes::count(&shape)?, 0.0)?)
}

pub fn array(shape: [usize; 4], values: Vec<f32>) -> Result<Array4<f32>, String> {
    Array4::from_shape_vec(shape, values).map_err(|error| error.to_string())
}

/// A list whose values are from their defaults up to `most`.
pub fn list<const N: usize>(
    attributes: &mut Attributes<'_>,
    name: &str,
    default: [usize; N],
    most: usize,
) -> Result<[usize; N], String> {
    let Some(given) = attributes.ints(name)? else {
        return Ok(default);
    };
    let Ok(given) = <[i64; N]>::try_from(given) else {
        return Err(format!("its {name} is not for two dimensions"));
    };
    let least = default[0];
    let allowed = least as i64..=most as i64;
    if !given.iter().all(|value| allowed.contains(value)) {
        return Err(format!(
            "its {name} is {given:?}, and faceloc takes {least} to {most}"
        ));
    }
    Ok(given.map(|value| value as usize))
}
