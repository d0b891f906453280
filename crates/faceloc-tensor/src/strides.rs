//! Tells whether the maps of a graph are its image at whole strides.
//!
//! Where they are, a cell's place in the image is its place in the map times a stride, at every
//! size of image. A model needs that to decode its boxes, and a runtime to cut an image into bands.

use crate::graph::{Graph, Map};
use crate::size::Size;

/// An operation that keeps its proportions for an input this many times as large does so for all.
const MUCH_LARGER: usize = 1000;

/// Checks the node that makes `map`, in a graph whose first map is padded to a `multiple`: its
/// inputs have one shape, and its result is the image at a stride that divides `multiple`.
pub fn check_stride(graph: &Graph, map: Map, multiple: usize) -> Result<(), String> {
    let node = &graph.nodes()[map.0 - 1];
    let sizes = graph.sizes(Size::new(multiple, multiple));
    let shape = |map: Map| (sizes[map.0], graph.channels(map));
    let first_input = node.inputs[0];
    if node
        .inputs
        .iter()
        .any(|&input| shape(input) != shape(first_input))
    {
        return Err("its inputs have different shapes".into());
    }

    let larger = |size: Size| Size::new(MUCH_LARGER * size.width, MUCH_LARGER * size.height);
    let output = sizes[map.0];
    let keeps_proportions = node.op.output(larger(sizes[first_input.0])) == larger(output);
    let has_whole_stride = output.width == output.height && multiple.is_multiple_of(output.width);
    if !keeps_proportions || !has_whole_stride {
        return Err(format!(
            "its result is not the image at a stride that divides {multiple}"
        ));
    }
    Ok(())
}
