//! Arithmetic on constants. Floats of every width are computed in `f32`.

use super::pick::broadcast;
use crate::call::Call;
use crate::constant::{Constant, Element};
use crate::shapes;

const NO_WHOLE_RESULT: &str = "it has no result for these whole numbers";

pub fn unary<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let shape = input.shape().to_vec();
    if !input.element().is_float() {
        let mut values = input.into_ints(call.budget)?;
        for value in &mut values {
            let negated = value.checked_neg().ok_or(NO_WHOLE_RESULT)?;
            *value = (call.op == "Neg")
                .then_some(negated)
                .ok_or(NO_WHOLE_RESULT)?;
        }
        return Ok(Constant::of_ints(shape, values));
    }
    let function: fn(f32) -> f32 = match call.op {
        "Neg" => |value| -value,
        "Sqrt" => f32::sqrt,
        "Reciprocal" => f32::recip,
        "Floor" => f32::floor,
        _ => f32::ceil,
    };
    let mut values = input.into_floats(call.budget)?;
    for value in &mut values {
        *value = function(*value);
    }
    Ok(Constant::of_floats(shape, values))
}

pub fn binary<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let budget = call.budget;
    let first = call.constant(0)?;
    let second = call.constant(1)?;
    let shape = shapes::broadcast(first.shape(), second.shape())?;
    let first = broadcast(first, &shape, budget)?;
    let second = broadcast(second, &shape, budget)?;

    if first.element().is_float() {
        let function: fn(f32, f32) -> f32 = match call.op {
            "Add" => |a, b| a + b,
            "Sub" => |a, b| a - b,
            "Mul" => |a, b| a * b,
            "Div" => |a, b| a / b,
            "Pow" => f32::powf,
            _ => return Err("faceloc compares only whole numbers".into()),
        };
        let mut values = first.into_floats(budget)?;
        for (value, other) in values.iter_mut().zip(second.into_floats(budget)?) {
            *value = function(*value, other);
        }
        return Ok(Constant::of_floats(shape, values));
    }

    require_wide(first.element())?;
    let function: fn(i64, i64) -> Option<i64> = match call.op {
        "Add" => i64::checked_add,
        "Sub" => i64::checked_sub,
        "Mul" => i64::checked_mul,
        "Div" => i64::checked_div,
        "Pow" => |a, b| a.checked_pow(b.try_into().ok()?),
        _ => |a, b| Some((a == b).into()),
    };
    let mut values = first.into_ints(budget)?;
    for (value, other) in values.iter_mut().zip(second.into_ints(budget)?) {
        *value = function(*value, other).ok_or(NO_WHOLE_RESULT)?;
    }
    Ok(Constant::of_ints(shape, values))
}

/// Refuses the whole numbers that would wrap around, where those of a shape do not.
fn require_wide(element: Element) -> Result<(), String> {
    match element {
        Element::Signed { bits: 32 | 64 } => Ok(()),
        _ => Err("faceloc computes only with floats, int32 and int64".into()),
    }
}

pub fn cast<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let from = input.element();
    let to = Element::of(call.attributes.int("to")?.unwrap_or(0))?;
    // These are for floats of 8 bits.
    call.attributes.ignore(&["saturate", "round_mode"]);
    let shape = input.shape().to_vec();

    let result = if from == to || (from.is_float() && matches!(to, Element::F32 | Element::F64)) {
        input
    } else if to.is_float() {
        let mut values = input.into_floats(call.budget)?;
        for value in &mut values {
            *value = to.rounded(*value);
        }
        Constant::of_floats(shape, values)
    } else if from.is_float() {
        require_wide(to)?;
        let values = input.into_floats(call.budget)?;
        let whole = values.iter().map(|&value| value as i64);
        Constant::of_ints(shape, call.budget.collect(values.len(), whole)?)
    } else {
        require_wide(to)?;
        input
    };
    Ok(result.retyped(to))
}

/// `ReduceProd`, with which exporters count the values in a part of a shape.
pub fn product<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let axes = call.ints("axes", 1)?.unwrap_or_default();
    let keeps_axis = call.attributes.int("keepdims")?.unwrap_or(1) != 0;
    let does_nothing = call.attributes.is_on("noop_with_empty_axes")? && axes.is_empty();
    if input.shape().len() != 1 || input.element().is_float() || does_nothing {
        return Err("faceloc runs it only on the sides of a shape".into());
    }
    shapes::axes(&axes, 1)?;
    let mut sides = input.into_ints(call.budget)?.into_iter();
    let product = sides.try_fold(1, i64::checked_mul).ok_or(NO_WHOLE_RESULT)?;
    let shape = if keeps_axis { vec![1] } else { Vec::new() };
    Ok(Constant::of_ints(shape, vec![product]))
}

/// `Where`, with which exporters fill in the open sides of a shape.
pub fn choose<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let inputs = [call.constant(0)?, call.constant(1)?, call.constant(2)?];
    let mut shape = Vec::new();
    for input in &inputs {
        shape = shapes::broadcast(&shape, input.shape())?;
    }
    let [conditions, if_true, if_false] =
        inputs.map(|input| broadcast(input, &shape, call.budget)?.into_ints(call.budget));
    let mut values = if_false?;
    for ((value, condition), other) in values.iter_mut().zip(conditions?).zip(if_true?) {
        if condition != 0 {
            *value = other;
        }
    }
    Ok(Constant::of_ints(shape, values))
}
