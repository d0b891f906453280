//! Reads a `TensorProto`, whose values are either raw bytes or a list of their type.

use std::borrow::Cow;

use super::element::Element;
use super::tensor::Constant;
use crate::budget::Budget;
use crate::shapes::{self, MOST_AXES};
use crate::wire::{self, Field, each_field, push_within, quoted};

/// The numbers of its fields in `onnx.proto`.
const DIMS: u64 = 1;
const DATA_TYPE: u64 = 2;
const FLOAT_DATA: u64 = 4;
const INT32_DATA: u64 = 5;
const INT64_DATA: u64 = 7;
const NAME: u64 = 8;
const RAW_DATA: u64 = 9;
const DOUBLE_DATA: u64 = 10;
const UINT64_DATA: u64 = 11;
const DATA_LOCATION: u64 = 14;

const IN_THIS_FILE: i64 = 0;

pub fn name_of(message: &[u8]) -> Result<&str, String> {
    wire::find(message, NAME)?.map_or(Ok(""), Field::text)
}

pub fn read<'a>(message: &'a [u8], budget: &Budget) -> Result<Constant<'a>, String> {
    let mut sides = Vec::new();
    let mut data_type = 0;
    let mut location = IN_THIS_FILE;
    let mut raw = None;
    each_field(message, |number, field| {
        match number {
            DIMS => field.each_int(|side| push_within(&mut sides, side, MOST_AXES, "axes"))?,
            DATA_TYPE => data_type = field.int()?,
            DATA_LOCATION => location = field.int()?,
            RAW_DATA => raw = Some(field.bytes()?),
            _ => {}
        }
        Ok(())
    })?;

    let name = quoted(name_of(message)?);
    if location != IN_THIS_FILE {
        return Err(format!(
            "the weights {name} are external data, kept in another file, which faceloc does not \
             read; onnx.save(onnx.load(OLD), NEW) puts a model into one file"
        ));
    }
    let element = Element::of(data_type).map_err(|cause| format!("{cause}, such as {name}"))?;
    let shape = shapes::from_ints(&sides)?;
    let bytes = match raw {
        Some(bytes) => Cow::Borrowed(bytes),
        None => listed(message, element, budget)?,
    };
    Constant::stored(shape, element, bytes)
        .ok_or_else(|| format!("the values of {name} do not fit its shape"))
}

/// The values of a typed list, as raw bytes.
fn listed<'a>(
    message: &'a [u8],
    element: Element,
    budget: &Budget,
) -> Result<Cow<'a, [u8]>, String> {
    // An entry holds the bits of a 16-bit float, or two values of four bits.
    let width = element.bits().div_ceil(8);
    let mut bytes = Cow::Borrowed(&[][..]);
    each_field(message, |number, field| {
        match number {
            // A packed list of floats is already what raw data would be.
            FLOAT_DATA | DOUBLE_DATA if bytes.is_empty() => bytes = field.bytes()?.into(),
            FLOAT_DATA | DOUBLE_DATA => bytes.to_mut().extend(field.bytes()?),
            INT32_DATA | INT64_DATA | UINT64_DATA => field.each_int(|value| {
                budget.spend::<u8>(width)?;
                bytes.to_mut().extend(&value.to_le_bytes()[..width]);
                Ok(())
            })?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(bytes)
}
