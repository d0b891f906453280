//! The ops that are computed during the import, because they read only constants and shapes.

mod arithmetic;
mod dequantize;
mod literal;
mod pick;
pub mod reshape;

use crate::call::Call;
use crate::constant::Constant;

pub type Rule = for<'a> fn(&mut Call<'a, '_>) -> Result<Constant<'a>, String>;

/// How an op is computed on constants, if it can be.
pub fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Constant" => literal::constant,
        "ConstantOfShape" => literal::constant_of_shape,
        "Shape" => literal::shape,
        "Size" => literal::size,
        "Identity" => |call| call.constant(0),
        "Flatten" | "Reshape" | "Squeeze" | "Unsqueeze" => reshape::of_constant,
        "Concat" => pick::concat,
        "Expand" => pick::expand,
        "Gather" => pick::gather,
        "Slice" => pick::slice,
        "Transpose" => pick::transpose,
        "Add" | "Sub" | "Mul" | "Div" | "Pow" | "Equal" => arithmetic::binary,
        "Neg" | "Sqrt" | "Reciprocal" | "Floor" | "Ceil" => arithmetic::unary,
        "Cast" => arithmetic::cast,
        "ReduceProd" => arithmetic::product,
        "Where" => arithmetic::choose,
        "DequantizeLinear" => dequantize::dequantize,
        _ => return None,
    })
}

/// Whether an op gives a constant even where its input is a map.
pub fn reads_only_shape(op: &str) -> bool {
    matches!(op, "Shape" | "Size")
}
