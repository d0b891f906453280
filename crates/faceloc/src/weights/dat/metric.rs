//! Reads a residual network that was trained with the metric loss, as dlib's face encoder was.
//!
//! A file does not say which tag a sum or a skip refers to, since that is in the network's C++
//! type. But dlib's residual blocks use them in only two ways. A tag alone keeps the block's input
//! as its shortcut. A tag with a skip after it keeps the branch instead, and goes back to the
//! block's input in order to pool that.

use std::io::Read;

use faceloc_tensor::{Activation, Axis, Conv, Graph, Head, Input, Layout, Map, Op, Pool, Size};
use ndarray::Array4;

use super::layers::{self, MOST_CHANNELS};
use super::network::{self, INPUT_SCALE, MOST_WEIGHTS, Part};
use super::reader::{Reader, Result};

/// A file starts with two version numbers and the name of its loss.
const START: &[u8] = b"\x01\x01\x01\x0dloss_metric_2";

const MOST_SIDE: usize = 1024;

/// The mode of a fully connected layer that can have a bias.
const WITH_BIAS: i64 = 0;

pub fn is_metric(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// Reads an encoder from the bytes of its file.
pub fn parse(bytes: &[u8]) -> Result<Graph> {
    let reader = &mut network::open(bytes, START, "dlib's face encoder")?;
    // These are the margin and the distance that the network was trained for.
    reader.skip(2, Reader::float)?;
    let parts = network::parts(reader)?;
    let mut builder = GraphBuilder::new(reader)?;
    let mut number = 0;
    // Each run is either one layer, or all tags and skips between two layers.
    for run in parts.chunk_by(|&one, &next| one == Part::TagOrSkip && next == Part::TagOrSkip) {
        if run[0] == Part::TagOrSkip {
            builder.add_tags_and_skips(run.len())?;
            continue;
        }
        let name = reader.string()?;
        number += 1;
        builder
            .add_layer(reader, &name)
            .map_err(|cause| format!("layer {number} ({name:?}): {cause}"))?;
        network::skip_training(reader, number == 1)?;
    }
    builder.finish()
}

/// A graph, and the layers that are held back from it because later ones may be folded into them.
struct GraphBuilder {
    graph: Graph,
    chip: Size,
    /// The map that the next node of the graph reads.
    latest: Map,
    /// The map that the next sum adds.
    shortcut: Option<Map>,
    /// The inputs of a sum that a ReLU may still join.
    pending_sum: Option<[Map; 2]>,
    /// The convolutions after `latest`.
    pending_convs: Vec<Conv>,
}

impl GraphBuilder {
    /// Reads the input layer.
    fn new(reader: &mut Reader<impl Read>) -> Result<Self> {
        let name = reader.string()?;
        if name != "input_rgb_image_sized" {
            return Err(format!(
                "the input layer is {name:?}, and faceloc runs only input_rgb_image_sized"
            ));
        }
        let mean = network::means(reader)?;
        network::check_means(mean)?;
        let height = reader.count("the input's height", 1..=MOST_SIDE)?;
        let width = reader.count("the input's width", 1..=MOST_SIDE)?;
        let chip = Size::new(width, height);
        let input = Input {
            layout: Layout::Chip { size: chip },
            mean,
            scale: INPUT_SCALE,
        };
        Ok(Self {
            graph: Graph::new(input),
            chip,
            latest: Map::FIRST,
            shortcut: None,
            pending_sum: None,
            pending_convs: Vec::new(),
        })
    }

    /// Puts all that is pending into the graph, and returns the latest map.
    fn flush(&mut self) -> Result<Map> {
        self.flush_sum(false)?;
        for conv in std::mem::take(&mut self.pending_convs) {
            if !conv.is_finite() {
                return Err("a convolution has weights that are NaN or infinite".into());
            }
            self.latest = self.graph.push(Op::Conv(conv), &[self.latest])?;
        }
        Ok(self.latest)
    }

    fn flush_sum(&mut self, relu: bool) -> Result<()> {
        if let Some(inputs) = self.pending_sum.take() {
            self.latest = self.graph.push(Op::Add { relu }, &inputs)?;
        }
        Ok(())
    }

    /// Puts all that is pending into the graph, and returns the size of the latest map.
    fn flushed_size(&mut self) -> Result<Size> {
        let latest = self.flush()?;
        Ok(self.graph.sizes(self.chip)[latest.0])
    }

    /// Takes a run of `count` tags and skips.
    fn add_tags_and_skips(&mut self, count: usize) -> Result<()> {
        let latest = self.flush()?;
        match (count, self.shortcut.replace(latest)) {
            // A tag alone starts a block.
            (1, None) => {}
            // A tag and a skip go back to the block's input.
            (2, Some(block_input)) => self.latest = block_input,
            _ => return Err("its tags and skips are not those of dlib's residual blocks".into()),
        }
        Ok(())
    }

    fn add_layer(&mut self, reader: &mut Reader<impl Read>, name: &str) -> Result<()> {
        match name {
            "max_pool_2" => self.add_pool(reader, Op::MaxPool)?,
            "avg_pool_2" => self.add_pool(reader, Op::AvgPool)?,
            "fc_2" | "fc_3" => self.add_fully_connected(reader, name)?,
            "add_prev_" => {
                let latest = self.flush()?;
                let shortcut = self.shortcut.take().ok_or("no tag comes before it")?;
                self.pending_sum = Some([latest, shortcut]);
            }
            "relu_" | "relu_2" if self.pending_sum.is_some() => {
                self.flush_sum(layers::relu_is_on(reader, name)?)?
            }
            _ => {
                self.flush_sum(false)?;
                let channels = self.graph.channels(self.latest);
                layers::read(reader, name, channels, &mut self.pending_convs)?;
            }
        }
        let in_graph = self
            .graph
            .nodes()
            .iter()
            .filter_map(|node| node.op.filters());
        if network::count_weights(in_graph.chain(&self.pending_convs)) > MOST_WEIGHTS {
            return Err(format!(
                "with it the network has more than {MOST_WEIGHTS} weights"
            ));
        }
        Ok(())
    }

    fn add_pool(&mut self, reader: &mut Reader<impl Read>, op: fn(Pool) -> Op) -> Result<()> {
        let size = self.flushed_size()?;
        let mut fields = [0; 6];
        for field in &mut fields {
            *field = reader.count("a side of its window", 0..=MOST_SIDE)?;
        }
        // The fields are the window, the stride and the padding, each down and across.
        let pool = match fields {
            // A window of no size is the whole map.
            [0, 0, _, _, 0, 0] if size.width == size.height => Pool::unpadded(size.width, 1),
            [
                kernel @ 1..=MOST_SIDE,
                width,
                stride @ 1..=MOST_SIDE,
                stride_across,
                0,
                0,
            ] if kernel == width && stride == stride_across => Pool::unpadded(kernel, stride),
            _ => return Err("faceloc runs only square pools with no padding".into()),
        };
        self.latest = self.graph.push(op(pool), &[self.latest])?;
        Ok(())
    }

    /// Adds a fully connected layer, as a convolution whose window is the whole map.
    fn add_fully_connected(&mut self, reader: &mut Reader<impl Read>, name: &str) -> Result<()> {
        let Size { width, height } = self.flushed_size()?;
        let outputs = reader.count("the number of outputs", 1..=MOST_CHANNELS)?;
        let stored_inputs = reader.int()?;
        let mut values = reader.tensor()?;
        layers::skip_aliases(reader)?;
        let mode = reader.int()?;
        layers::skip_rates(reader)?;
        let uses_bias = name == "fc_2" || reader.bool()?;
        let has_bias = uses_bias && mode == WITH_BIAS;

        let channels = self.graph.channels(self.latest);
        let inputs = channels * height * width;
        let weight_count = inputs * outputs;
        let bias_count = if has_bias { outputs } else { 0 };
        let count = values.len();
        if stored_inputs != inputs as i64 || count < weight_count + bias_count {
            return Err(format!(
                "it holds {count} values, which does not fit {inputs} inputs"
            ));
        }
        let bias = if has_bias {
            values[weight_count..][..outputs].to_vec()
        } else {
            vec![0.0; outputs]
        };
        values.truncate(weight_count);
        // The file has the outputs last, and a convolution has them first.
        let weights = Array4::from_shape_vec((channels, height, width, outputs), values)
            .map_err(|error| error.to_string())?;
        self.pending_convs.push(Conv {
            weights: weights.permuted_axes([3, 0, 1, 2]),
            bias,
            rows: Axis::new(height, 1, 0),
            columns: Axis::new(width, 1, 0),
            activation: Activation::None,
        });
        Ok(())
    }

    fn finish(mut self) -> Result<Graph> {
        let last = self.flush()?;
        self.graph.add_head(Head::plain(last))?;
        Ok(self.graph)
    }
}
