//! `DequantizeLinear` of weights: with one scale, one for each place on an axis, or one for each
//! block along an axis.

use crate::call::Call;
use crate::constant::Constant;

pub fn dequantize<'a>(call: &mut Call<'a, '_>) -> Result<Constant<'a>, String> {
    let budget = call.budget;
    let input = call.constant(0)?;
    let scales = call.constant(1)?;
    let shape = input.shape().to_vec();
    let blocks = Blocks::of(call, &shape, scales.shape())?;
    // All floats are computed in `f32`.
    call.attributes.ignore(&["output_dtype"]);

    let scales = scales.into_floats(budget)?;
    let zeros = match call.optional_constant(2)? {
        Some(zeros) => zeros.into_floats(budget)?,
        None => budget.repeat(scales.len(), 0.0)?,
    };
    if zeros.len() != scales.len() {
        return Err("it does not have one zero point for each scale".into());
    }
    let mut values = input.into_floats(budget)?;
    if !values.is_empty() {
        blocks.apply(&mut values, &scales, &zeros);
    }
    Ok(Constant::of_floats(shape, values))
}

/// Which values share a scale.
enum Blocks {
    /// Runs of this many values take the scales in turn, over and over.
    Runs(usize),
    /// Each line along an axis has scales of its own, one for each `block` places.
    AlongAxis {
        side: usize,
        block: usize,
        /// The number of values from one place on the axis to the next.
        inner: usize,
    },
}

impl Blocks {
    fn of(call: &mut Call<'_, '_>, shape: &[usize], scales: &[usize]) -> Result<Self, String> {
        let block = call.attributes.int("block_size")?.unwrap_or(0);
        if scales.iter().product::<usize>() == 1 {
            call.attributes.ignore(&["axis"]);
            return Ok(Self::Runs(shape.iter().product()));
        }
        let axis = call.axis(1, shape.len())?;
        let side = shape[axis];
        let inner = shape[axis + 1..].iter().product();
        if block == 0 && scales == [side] {
            return Ok(Self::Runs(inner));
        }
        if let Ok(block @ 1..) = usize::try_from(block) {
            let block = block.min(side.max(1));
            let expected = [&shape[..axis], &[side.div_ceil(block)], &shape[axis + 1..]].concat();
            if scales == expected {
                return Ok(Self::AlongAxis { side, block, inner });
            }
        }
        Err(format!(
            "its scales of shape {scales:?} do not fit weights of shape {shape:?}"
        ))
    }

    fn apply(self, values: &mut [f32], scales: &[f32], zeros: &[f32]) {
        let restore = |value: &mut f32, at: usize| *value = (*value - zeros[at]) * scales[at];
        match self {
            Self::Runs(length) => {
                for (run, at) in values.chunks_mut(length).zip((0..scales.len()).cycle()) {
                    for value in run {
                        restore(value, at);
                    }
                }
            }
            Self::AlongAxis { side, block, inner } => {
                let lines = values.chunks_mut(side * inner);
                let blocks = lines.flat_map(|line| line.chunks_mut(block * inner));
                for (number, block) in blocks.enumerate() {
                    for (value, offset) in block.iter_mut().zip((0..inner).cycle()) {
                        restore(value, number * inner + offset);
                    }
                }
            }
        }
    }
}
