//! The ops that read maps. Each becomes layers of faceloc's own ops, or another view of a map.

mod activation;
mod arithmetic;
mod arrange;
mod conv;
mod gemm;
mod layers;
mod pool;
mod resize;
mod window;

pub use layers::Layers;

use crate::call::Call;
use crate::view::View;

pub type Rule = fn(&mut Call<'_, '_>, &mut Layers) -> Result<View, String>;

/// How an op is run on a map, if it can be.
pub fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Conv" => conv::conv,
        "Gemm" => gemm::gemm,
        "MatMul" => gemm::matmul,
        // ONNX Runtime writes these two into the files that it has optimised.
        "com.microsoft.FusedConv" => conv::fused_conv,
        "com.microsoft.FusedGemm" => gemm::fused_gemm,
        "MaxPool" => pool::max_pool,
        "AveragePool" => pool::average_pool,
        "GlobalMaxPool" => pool::global_max_pool,
        "GlobalAveragePool" => pool::global_average_pool,
        "ReduceMean" => pool::reduce_mean,
        "Resize" | "Upsample" => resize::resize,
        "Add" | "Sub" | "Mul" | "Div" => arithmetic::binary,
        "Sum" => arithmetic::sum,
        "Neg" => arithmetic::negate,
        "BatchNormalization" => arithmetic::batch_norm,
        "Relu" => activation::relu,
        "LeakyRelu" => activation::leaky_relu,
        "PRelu" => activation::prelu,
        "Clip" => activation::clip,
        "Sigmoid" => activation::sigmoid,
        "LpNormalization" => activation::unit_length,
        "Pad" => arrange::pad,
        _ => return arranging_rule(op),
    })
}

/// The rule of an op that changes no value.
pub fn arranging_rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Identity" => |call, _| call.view(0),
        "Cast" => arrange::cast,
        "Dropout" => arrange::dropout,
        "Flatten" | "Reshape" | "Squeeze" | "Unsqueeze" => arrange::reshape,
        "Transpose" => arrange::transpose,
        _ => return None,
    })
}
