//! Refuses a network that would take far more memory or time than any real one, or whose weights
//! are not numbers.

use faceloc_tensor::{Activation, Conv, Op, Size};

use crate::network::{Layer, Network};

/// The most values that the maps hold at one time, for each pixel of the image. IResNet needs 192.
const MOST_VALUES_PER_PIXEL: u64 = 512;

/// The most multiply-adds for one image. IResNet-100 has 12 billion, and SCRFD's largest 34.
const MOST_PRODUCTS: u64 = 100_000_000_000;

pub fn check(network: &Network, image: Size) -> Result<(), String> {
    let most_values = MOST_VALUES_PER_PIXEL * image.area() as u64;
    let mut readers = network.readers();
    let mut values = 0;
    let mut products: u64 = 0;
    for layer in &network.layers {
        if !layer.op.filters().is_none_or(is_finite) {
            return Err(layer.refuse("its weights have values that are NaN or infinite"));
        }
        values += values_of(layer);
        if values > most_values {
            return Err(layer.refuse(format_args!(
                "with it the maps hold more than {MOST_VALUES_PER_PIXEL} values for each pixel"
            )));
        }
        products = products.saturating_add(values_of(layer) * taps_of(&layer.op));
        if products > MOST_PRODUCTS {
            let billions = MOST_PRODUCTS / 1_000_000_000;
            return Err(layer.refuse(format_args!(
                "with it an image takes more than {billions} billion multiply-adds"
            )));
        }
        for &input in &layer.inputs {
            readers[input.0] -= 1;
            if readers[input.0] == 0 && input.0 > 0 {
                values -= values_of(network.layer(input));
            }
        }
    }
    Ok(())
}

fn is_finite(conv: &Conv) -> bool {
    let has_finite_slopes = match &conv.activation {
        Activation::Prelu(slopes) => slopes.iter().all(|slope| slope.is_finite()),
        _ => true,
    };
    has_finite_slopes && conv.is_finite()
}

fn values_of(layer: &Layer) -> u64 {
    (layer.channels * layer.size.area()) as u64
}

/// The input values that go into each value of the result.
fn taps_of(op: &Op) -> u64 {
    let taps = match (op, op.filters()) {
        (_, Some(conv)) => conv.weights.len() / conv.outputs(),
        (Op::MaxPool(pool) | Op::AvgPool(pool), _) => pool.kernel * pool.kernel,
        _ => 1,
    };
    taps as u64
}
