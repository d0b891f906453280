//! Constants that are written out, or that tell a tensor's shape.

use std::iter::repeat;

use crate::call::Call;
use crate::constant::{self, Constant};
use crate::shapes;

pub fn constant<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let attributes = &mut call.attributes;
    if let Some(message) = attributes.tensor("value")? {
        constant::read(message, call.budget)
    } else if let Some(value) = attributes.float("value_float")? {
        Ok(Constant::of_floats(Vec::new(), vec![value]))
    } else if let Some(values) = attributes.floats("value_floats")? {
        Ok(Constant::of_floats(vec![values.len()], values))
    } else if let Some(value) = attributes.int("value_int")? {
        Ok(Constant::of_ints(Vec::new(), vec![value]))
    } else if let Some(values) = attributes.ints("value_ints")? {
        Ok(Constant::of_ints(vec![values.len()], values))
    } else {
        Err("its value is not a dense tensor of numbers".into())
    }
}

pub fn constant_of_shape<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let shape = shapes::from_ints(&call.required_ints("shape", 0)?)?;
    let value = match call.attributes.tensor("value")? {
        Some(message) => constant::read(message, call.budget)?,
        None => Constant::of_floats(Vec::new(), vec![0.0]),
    };
    if value.count() != 1 {
        return Err("its value is not one number".into());
    }
    value.picked(shape, repeat(0), call.budget)
}

pub fn shape<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.value(0)?;
    let rank = input.shape().len() as i64;
    let clamped = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize;
    let start = clamped(call.attributes.int("start")?.unwrap_or(0));
    let end = clamped(call.attributes.int("end")?.unwrap_or(rank));
    let sides = &input.shape()[start..end.max(start)];
    let values = sides.iter().map(|&side| side as i64).collect();
    Ok(Constant::of_ints(vec![sides.len()], values))
}

pub fn size<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let count = shapes::count(call.value(0)?.shape())?;
    Ok(Constant::of_ints(Vec::new(), vec![count as i64]))
}
