//! dlib's ResNet face encoder, which turns an aligned chip into 128 numbers.

use faceloc_tensor::{Graph, Layout, Size};

use crate::align::SIDE;
use crate::weights::dat;

/// The size of the chips that the encoder takes.
pub const CHIP: Size = Size::new(SIDE, SIDE);

/// The length of an encoding.
pub const NUMBERS: usize = 128;

/// Reads the bytes of a `.dat` file, which has to hold a network of the published input and output.
pub fn read(file: &[u8]) -> Result<Graph, String> {
    let graph = dat::metric::parse(file)?;
    let last = graph.last_map();
    let takes_chips = graph.input().layout == Layout::Chip { size: CHIP };
    if !takes_chips || graph.channels(last) != NUMBERS || graph.sizes(CHIP)[last.0].area() != 1 {
        return Err(format!(
            "this network does not turn {SIDE}×{SIDE} pixels into {NUMBERS} numbers, as dlib's \
             encoder does"
        ));
    }
    Ok(graph)
}
