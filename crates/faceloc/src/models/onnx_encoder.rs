//! Face encoders in ONNX files, such as SFace and ArcFace, which turn an aligned chip into a vector.

use faceloc_onnx::{Ending, Model, Network};
use faceloc_tensor::{Graph, Head, Input, Layout, Size};

use super::onnx::{self, Kind};

/// The size of the chips that these encoders take.
pub const CHIP: Size = Size::new(112, 112);

/// An encoder that does not scale the pixels itself takes them less this, and divided by this.
const HALF_RANGE: f32 = 127.5;

/// A file that starts by multiplying its input by less than this takes values up to 255.
const SCALE_FOR_BYTES: f32 = 1.0 / 32.0;

/// Reads the bytes of an ONNX file. The graph's last map is one cell, whose channels are the vector.
pub fn read(bytes: &[u8]) -> Result<Graph, String> {
    let model = onnx::open(bytes)?;
    check_purpose(&model)?;
    let network = model.to_network(CHIP)?;
    check_output(&network)?;

    let mut graph = Graph::new(input(&model, &network)?);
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

/// How a chip's bytes become the first map. The file does not say which range it takes, so this goes
/// by InsightFace's rule, and by whether the file's own first steps are plainly meant for bytes.
fn input(model: &Model<'_>, network: &Network) -> Result<Input, String> {
    let first_ops: Vec<&str> = model.first_ops().take(2).collect();
    let takes_bytes = matches!(first_ops[..], ["Sub", "Mul"] | ["Mul", "Sub"])
        || model.image_input()?.is_bytes
        || (network.scale < SCALE_FOR_BYTES && !first_ops.contains(&"BatchNormalization"));
    let mut mean: [f32; 3] = std::array::from_fn(|colour| network.mean[colour]);
    let mut scale = network.scale;
    if !takes_bytes {
        mean = mean.map(|own| HALF_RANGE + HALF_RANGE * own);
        scale /= HALF_RANGE;
    }
    Ok(Input {
        layout: Layout::Chip { size: CHIP },
        mean,
        scale,
    })
}
