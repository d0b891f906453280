//! What a file declares of an input or an output.

use crate::constant::Element;
use crate::shapes::MOST_AXES;
use crate::wire::{self, Field, each_field, push_within};

/// The numbers of fields in `onnx.proto`, from a `ValueInfoProto` down to a side of its shape.
const NAME: u64 = 1;
const TYPE: u64 = 2;
const TENSOR_TYPE: u64 = 1;
const ELEM_TYPE: u64 = 1;
const SHAPE: u64 = 2;
const DIM: u64 = 1;
const DIM_VALUE: u64 = 1;

/// An input or an output of a file.
#[derive(Clone)]
pub struct Port<'a> {
    pub(crate) name: &'a str,
    pub(crate) element: Option<Element>,
    /// The length of each axis, where the file fixes it. This is empty if it declares no shape.
    pub shape: Vec<Option<usize>>,
}

impl<'a> Port<'a> {
    pub(super) fn read(message: &'a [u8]) -> Result<Self, String> {
        let tensor = part(part(message, TYPE)?, TENSOR_TYPE)?;
        let mut shape = Vec::new();
        each_field(part(tensor, SHAPE)?, |number, field| match number {
            DIM => push_within(&mut shape, fixed_side(field.bytes()?)?, MOST_AXES, "axes"),
            _ => Ok(()),
        })?;
        Ok(Self {
            name: wire::find(message, NAME)?.map_or(Ok(""), Field::text)?,
            element: Element::of(int(tensor, ELEM_TYPE)?).ok(),
            shape,
        })
    }

    /// The shape as errors show it, such as `[?, 3, 112, 112]`.
    pub fn shape_text(&self) -> String {
        let text = |side: &Option<usize>| side.map_or("?".into(), |side| side.to_string());
        let sides: Vec<String> = self.shape.iter().map(text).collect();
        format!("[{}]", sides.join(", "))
    }
}

/// A message within a message, which is empty if it is left out.
fn part(message: &[u8], number: u64) -> Result<&[u8], String> {
    wire::find(message, number)?.map_or(Ok(&[]), Field::bytes)
}

fn int(message: &[u8], number: u64) -> Result<i64, String> {
    wire::find(message, number)?.map_or(Ok(0), Field::int)
}

/// Exporters write a side that is not fixed as a name, as 0 or as -1.
fn fixed_side(message: &[u8]) -> Result<Option<usize>, String> {
    let side = int(message, DIM_VALUE)?;
    Ok(usize::try_from(side).ok().filter(|&side| side > 0))
}
