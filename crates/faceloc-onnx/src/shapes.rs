//! Shapes of tensors, and the ways to walk through their values.

/// The most axes that a tensor may have.
pub const MOST_AXES: usize = 8;

/// The most values that a tensor may have.
const MOST_VALUES: usize = 1 << 31;

/// The number of values in a shape, which is refused if it is too large.
pub fn count(shape: &[usize]) -> Result<usize, String> {
    // An empty axis does not excuse the others, whose products are steps between values.
    let times_side = |product: usize, &side: &usize| product.checked_mul(side.max(1));
    let product = shape.iter().try_fold(1, times_side);
    if shape.len() > MOST_AXES || product.is_none_or(|product| product > MOST_VALUES) {
        return Err("one of its tensors has too many axes or values".into());
    }
    Ok(shape.iter().product())
}

/// A shape from the numbers that a file gives for it.
pub fn from_ints(sides: &[i64]) -> Result<Vec<usize>, String> {
    let shape: Result<Vec<usize>, _> = sides.iter().map(|&side| side.try_into()).collect();
    let shape = shape.map_err(|_| "one of its shapes has a negative side")?;
    count(&shape)?;
    Ok(shape)
}

/// A place among `count` of them. A negative one is counted from the end.
pub fn index(given: i64, count: usize) -> Result<usize, String> {
    let count = count as i64;
    if !(-count..count).contains(&given) {
        return Err(format!("its axis or index {given} is not one of {count}"));
    }
    Ok(given.rem_euclid(count) as usize)
}

/// Some different axes of a tensor with `rank` axes.
pub fn axes(given: &[i64], rank: usize) -> Result<Vec<usize>, String> {
    let mut axes = Vec::new();
    for &axis in given {
        let axis = index(axis, rank)?;
        if axes.contains(&axis) {
            return Err(format!("it names axis {axis} twice"));
        }
        axes.push(axis);
    }
    Ok(axes)
}

/// For each axis, the distance from one value to the next.
pub fn steps(shape: &[usize]) -> Vec<isize> {
    let step = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
    (0..shape.len()).map(step).collect()
}

/// The shape to which two shapes are broadcast.
pub fn broadcast(first: &[usize], second: &[usize]) -> Result<Vec<usize>, String> {
    let side = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied();
    let mut shape = Vec::new();
    for from_end in (0..first.len().max(second.len())).rev() {
        let sides = [first, second].map(|shape| side(shape, from_end).unwrap_or(1));
        shape.push(match sides {
            [1, side] | [side, 1] => side,
            [one, other] if one == other => one,
            _ => return Err(format!("the shapes {first:?} and {second:?} do not fit")),
        });
    }
    count(&shape)?;
    Ok(shape)
}

/// Where each value of a new tensor is in an old one.
pub struct Positions {
    /// For each axis from the last to the first: its length, its step, and the place along it.
    axes: Vec<(usize, isize, usize)>,
    next: isize,
    left: usize,
}

impl Positions {
    /// Starts at `first`, and moves by `steps` along the axes of the new `shape`.
    pub fn new(shape: &[usize], steps: &[isize], first: isize) -> Self {
        let axes = shape.iter().zip(steps).rev();
        Self {
            axes: axes.map(|(&side, &step)| (side, step, 0)).collect(),
            next: first,
            left: shape.iter().product(),
        }
    }

    /// For a tensor whose axes are put in the `order` of their old numbers.
    pub fn transposed(old: &[usize], order: &[usize]) -> Self {
        Self::new(&permuted(old, order), &permuted(&steps(old), order), 0)
    }

    /// For a tensor that is broadcast to a shape which it fits.
    pub fn broadcast(old: &[usize], new: &[usize]) -> Self {
        let mut new_steps = vec![0; new.len() - old.len()];
        for (&side, step) in old.iter().zip(steps(old)) {
            new_steps.push(if side == 1 { 0 } else { step });
        }
        Self::new(new, &new_steps, 0)
    }
}

impl Iterator for Positions {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        let position = self.next as usize;
        for (side, step, place) in &mut self.axes {
            if *place + 1 < *side {
                *place += 1;
                self.next += *step;
                break;
            }
            self.next -= *step * *place as isize;
            *place = 0;
        }
        Some(position)
    }
}

/// A list in the `order` of its old places.
pub fn permuted<T: Clone>(list: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&place| list[place].clone()).collect()
}
