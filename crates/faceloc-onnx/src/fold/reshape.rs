//! The new shape that an op gives to a tensor, whether that is a constant or a map.

use crate::call::Call;
use crate::constant::Constant;
use crate::shapes;

pub(super) fn of_constant<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let input = call.constant(0)?;
    let shape = new_shape(call, input.shape())?;
    Ok(input.reshaped(shape))
}

/// The result's shape, for an op that leaves the values in their order.
pub fn new_shape(call: &mut Call<'_, '_>, old: &[usize]) -> Result<Vec<usize>, String> {
    let new = match call.op {
        "Flatten" => flattened(call, old)?,
        "Squeeze" => squeezed(call, old)?,
        "Unsqueeze" => unsqueezed(call, old)?,
        _ => reshaped(call, old)?,
    };
    if shapes::count(&new)? != shapes::count(old)? {
        return Err(format!("the shape {old:?} cannot become {new:?}"));
    }
    Ok(new)
}

/// The old numbers of a `Transpose`'s axes, in their new order.
pub fn permutation(call: &mut Call<'_, '_>, rank: usize) -> Result<Vec<usize>, String> {
    match call.attributes.ints("perm")? {
        Some(given) if given.len() == rank => shapes::axes(&given, rank),
        Some(_) => Err(format!("its perm does not have {rank} axes")),
        None => Ok((0..rank).rev().collect()),
    }
}

fn flattened(call: &mut Call<'_, '_>, old: &[usize]) -> Result<Vec<usize>, String> {
    let axis = match call.attributes.int("axis")?.unwrap_or(1) {
        axis if axis == old.len() as i64 => old.len(),
        axis => shapes::index(axis, old.len())?,
    };
    let (outer, inner) = old.split_at(axis);
    Ok(vec![outer.iter().product(), inner.iter().product()])
}

fn squeezed(call: &mut Call<'_, '_>, old: &[usize]) -> Result<Vec<usize>, String> {
    let all_axes = 0..old.len();
    let dropped = match call.ints("axes", 1)? {
        Some(axes) if !axes.is_empty() => shapes::axes(&axes, old.len())?,
        _ => all_axes.clone().filter(|&axis| old[axis] == 1).collect(),
    };
    let kept = all_axes.filter(|axis| !dropped.contains(axis));
    Ok(kept.map(|axis| old[axis]).collect())
}

fn unsqueezed(call: &mut Call<'_, '_>, old: &[usize]) -> Result<Vec<usize>, String> {
    let given = call.required_ints("axes", 1)?;
    let mut added = shapes::axes(&given, old.len() + given.len())?;
    added.sort_unstable();
    let mut new = old.to_vec();
    for axis in added {
        new.insert(axis, 1);
    }
    Ok(new)
}

/// A side of 0 stays as it was, and one of -1 takes whatever is left.
fn reshaped(call: &mut Call<'_, '_>, old: &[usize]) -> Result<Vec<usize>, String> {
    let mut sides = call.required_ints("shape", 1)?;
    if !call.attributes.is_on("allowzero")? {
        for (side, &old_side) in sides.iter_mut().zip(old) {
            if *side == 0 {
                *side = old_side as i64;
            }
        }
    }
    let Some(open_axis) = sides.iter().position(|&side| side == -1) else {
        return shapes::from_ints(&sides);
    };
    sides[open_axis] = 1;
    let mut new = shapes::from_ints(&sides)?;
    new[open_axis] = shapes::count(old)? / shapes::count(&new)?.max(1);
    Ok(new)
}
