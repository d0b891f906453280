//! Ops that make a constant by picking among the values of others.

use super::reshape::permutation;
use crate::budget::Budget;
use crate::call::Call;
use crate::constant::Constant;
use crate::shapes::{self, Positions, permuted};

pub fn transpose<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let order = permutation(call, input.shape().len())?;
    let shape = permuted(input.shape(), &order);
    let positions = Positions::transposed(input.shape(), &order);
    input.picked(shape, positions, call.budget)
}

pub fn expand<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let asked = shapes::from_ints(&call.required_ints("shape", 1)?)?;
    let shape = shapes::broadcast(input.shape(), &asked)?;
    broadcast(input, &shape, call.budget)
}

/// A constant that is repeated to fill a shape which it fits.
pub(super) fn broadcast<'a>(
    input: Constant<'a>,
    shape: &[usize],
    budget: &Budget,
) -> Result<Constant<'a>, String> {
    if input.shape() == shape {
        return Ok(input);
    }
    let positions = Positions::broadcast(input.shape(), shape);
    input.picked(shape.into(), positions, budget)
}

pub fn gather<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let indices = call.constant(1)?;
    let old = input.shape().to_vec();
    let axis = call.axis(0, old.len())?;
    let shape = [&old[..axis], indices.shape(), &old[axis + 1..]].concat();
    let mut places = call.budget.allocate(indices.count())?;
    for index in indices.into_ints(call.budget)? {
        places.push(shapes::index(index, old[axis])?);
    }

    let inner: usize = old[axis + 1..].iter().product();
    let position = |new: usize| {
        let run = new / inner;
        let outer = run / places.len();
        (outer * old[axis] + places[run % places.len()]) * inner + new % inner
    };
    input.picked(shape, (0..).map(position), call.budget)
}

pub fn slice<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let starts = call.required_ints("starts", 1)?;
    let ends = call.required_ints("ends", 2)?;
    let count = starts.len();
    let first_axes = || (0..count as i64).collect();
    let axes = call.ints("axes", 3)?.unwrap_or_else(first_axes);
    let strides = call.ints("steps", 4)?.unwrap_or_else(|| vec![1; count]);
    if [ends.len(), axes.len(), strides.len()] != [count; 3] || strides.contains(&0) {
        return Err("its starts, ends, axes and steps do not fit each other".into());
    }

    let mut shape = input.shape().to_vec();
    let mut steps = shapes::steps(&shape);
    let mut first = 0;
    for (place, axis) in shapes::axes(&axes, shape.len())?.into_iter().enumerate() {
        let side = shape[axis] as i64;
        let stride = strides[place].clamp(-side - 1, side + 1);
        let (start, length) = sliced(side, starts[place], ends[place], stride);
        shape[axis] = length;
        first += start as isize * steps[axis];
        steps[axis] *= stride as isize;
    }
    let positions = Positions::new(&shape, &steps, first);
    input.picked(shape, positions, call.budget)
}

/// The first place and the number of places that a slice takes along an axis.
fn sliced(side: i64, start: i64, end: i64, stride: i64) -> (i64, usize) {
    if side == 0 {
        return (0, 0);
    }
    let from_start = |place: i64| if place < 0 { place + side } else { place };
    let first;
    let span;
    if stride > 0 {
        first = from_start(start).clamp(0, side);
        span = from_start(end).clamp(0, side) - first;
    } else {
        first = from_start(start).clamp(0, side - 1);
        span = first - from_start(end).clamp(-1, side - 1);
    }
    let length = (span.max(0) as u64).div_ceil(stride.unsigned_abs());
    (first, length as usize)
}

pub fn concat<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let mut parts = vec![call.constant(0)?];
    for place in 1..call.inputs.len() {
        parts.push(call.constant(place)?);
    }
    let mut shape = parts[0].shape().to_vec();
    let axis = call.axis(0, shape.len())?;
    let fits = |part: &Constant<'_>| {
        let own = part.shape();
        own.len() == shape.len()
            && own[..axis] == shape[..axis]
            && own[axis + 1..] == shape[axis + 1..]
    };
    if !parts.iter().all(fits) {
        return Err("the shapes of its inputs do not fit each other".into());
    }
    shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();

    let budget = call.budget;
    let element = parts[0].element();
    let parts = parts.into_iter();
    let joined = if element.is_float() {
        let lists = parts.map(|part| part.into_floats(budget));
        let values = interleaved(lists.collect::<Result<_, _>>()?, &shape, axis, budget)?;
        Constant::of_floats(shape, values)
    } else {
        let lists = parts.map(|part| part.into_ints(budget));
        let values = interleaved(lists.collect::<Result<_, _>>()?, &shape, axis, budget)?;
        Constant::of_ints(shape, values)
    };
    Ok(joined.retyped(element))
}

/// The values of tensors that are joined along an axis into one of this shape.
fn interleaved<T: Copy>(
    mut lists: Vec<Vec<T>>,
    shape: &[usize],
    axis: usize,
    budget: &Budget,
) -> Result<Vec<T>, String> {
    let mut values = budget.allocate(shapes::count(shape)?)?;
    lists.retain(|list| !list.is_empty());
    if lists.is_empty() {
        return Ok(values);
    }
    let runs: usize = shape[..axis].iter().product();
    for run in 0..runs {
        for list in &lists {
            let length = list.len() / runs;
            values.extend_from_slice(&list[run * length..][..length]);
        }
    }
    Ok(values)
}
