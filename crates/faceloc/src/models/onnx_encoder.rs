//! Face encoders in ONNX files, such as SFace and ArcFace, which turn an aligned chip into a
//! vector.

use faceloc_onnx::{Ending, Model, Network};
use faceloc_tensor::{Graph, Head, Input, Layout, Size};

use super::onnx::{self, Kind, Normalisation};

/// The size of the chips that these encoders take.
pub const CHIP: Size = Size::new(112, 112);

/// An encoder that does not scale the pixels itself takes them less this, and divided by this.
const HALF_RANGE: f32 = 127.5;

/// Reads the bytes of an ONNX file. The graph's last map is one cell, whose channels are the
/// vector.
pub fn read(bytes: &[u8]) -> Result<Graph, String> {
    let model = onnx::open(bytes)?;
    check_purpose(&model)?;
    let network = model.to_network(CHIP)?;
    check_output(&network)?;

    let Normalisation { mean, scale } = Normalisation::of(&model, &network, HALF_RANGE)?;
    let mut graph = Graph::new(Input {
        layout: Layout::Chip { size: CHIP },
        mean,
        scale,
    });
    for layer in network.layers {
        graph.push(layer.op, &layer.inputs)?;
    }
    graph.add_head(Head::plain(network.outputs[0].map))?;
    Ok(graph)
}

/// Refuses a file whose input or outputs show that it is no such encoder.
fn check_purpose(model: &Model<'_>) -> Result<(), String> {
    let detector = |what: &str| Err(format!("this is not an encoder but a detector, {what}"));
    match Kind::of(model) {
        Kind::Yunet | Kind::Scrfd => return detector("which is given as weights (--weights)"),
        Kind::OtherDetector(family) => return detector(&format!("which looks like {family}")),
        Kind::Vector | Kind::Unknown => {}
    }
    model.check_ops()?;
    let input = model.image_input()?;
    let width = input.width.unwrap_or(CHIP.width);
    let height = input.height.unwrap_or(CHIP.height);
    if Size::new(width, height) != CHIP {
        return Err(format!(
            "it takes images of {width}×{height} pixels, and faceloc runs only encoders of {}×{}",
            CHIP.width, CHIP.height
        ));
    }
    Ok(())
}

fn check_output(network: &Network) -> Result<(), String> {
    let [output] = &network.outputs[..] else {
        let count = network.outputs.len();
        return Err(format!(
            "this is not an encoder: it has {count} outputs, and not one vector"
        ));
    };
    if output.size.area() != 1 || output.channels == 1 {
        return Err(format!(
            "this is not an encoder: its output of shape {:?} is not a layer's one vector",
            output.shape
        ));
    }
    if output.ending == Ending::Sigmoid {
        return Err("this is not an encoder: it ends in a sigmoid, as a classifier does".into());
    }
    Ok(())
}
