//! Makes a detector's graph from the layers of an ONNX file.

use faceloc_onnx::{Layer, Network, Output};
use faceloc_tensor::{Graph, Head, Input, Layout, Map, Op, Size, check_stride};

/// The pixels from one cell of an output to the next, in a network that was read for an `image`.
pub fn stride_of(output: &Output, image: Size) -> Result<usize, String> {
    let stride = image.width / output.size.width;
    let covered = Size::new(output.size.width * stride, output.size.height * stride);
    let is_list = matches!(output.shape.len(), 2 | 3) && output.is_by_cell;
    if !is_list || output.map == Map::FIRST {
        let name = &output.name;
        return Err(format!(
            "its output {name} is not a list of a layer's cells"
        ));
    }
    if covered != image {
        let name = &output.name;
        return Err(format!(
            "its output {name} is not the image at a whole stride"
        ));
    }
    Ok(stride)
}

/// A graph with all the layers that come before a detector's heads.
pub struct Trunk {
    graph: Graph,
    /// For each map of the file, its place in the graph.
    places: Vec<Map>,
}

impl Trunk {
    /// Takes the layers that the maps in `forks` depend on. `op_of` gives the op for each.
    pub fn new(
        network: &Network,
        forks: impl IntoIterator<Item = Map>,
        input: Input,
        op_of: impl Fn(&Layer) -> Result<Op, String>,
    ) -> Result<Self, String> {
        let is_needed = network.needed_for(forks);
        let mut graph = Graph::new(input);
        let mut places = vec![Map::FIRST];
        for (layer, &is_needed) in network.layers.iter().zip(&is_needed[1..]) {
            if !is_needed {
                // Nothing in the graph reads this place.
                places.push(Map::FIRST);
                continue;
            }
            let inputs: Vec<Map> = layer.inputs.iter().map(|input| places[input.0]).collect();
            let refuse = |cause: String| layer.refuse(cause);
            let map = graph.push(op_of(layer)?, &inputs).map_err(refuse)?;
            if let Layout::Padded { multiple } = input.layout {
                check_stride(&graph, map, multiple).map_err(refuse)?;
            }
            places.push(map);
        }
        Ok(Self { graph, places })
    }

    /// Adds a head that reads one of the forks, by its number in the file.
    pub fn add_head(&mut self, head: Head) -> Result<(), String> {
        let from = self.places[head.from.0];
        self.graph.add_head(Head { from, ..head })
    }

    pub fn into_graph(self) -> Graph {
        self.graph
    }
}
