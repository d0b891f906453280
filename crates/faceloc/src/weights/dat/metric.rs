//! Reads a residual network that was trained with the metric loss, as dlib's face encoder was.
//!
//! A file does not say which tag a sum or a skip refers to: that is in the C++ type. dlib's residual blocks use them in
//! one way. A tag alone keeps the block's input as its shortcut. A tag with a skip after it keeps the branch instead, and
//! goes back to the input to pool it.

use std::io::Read;

use faceloc_tensor::{Axis, Conv, Graph, Head, Input, Layout, Map, Op, Pool, Size};
use ndarray::Array4;

use super::layers::{self, MOST_CHANNELS};
use super::reader::{Reader, Result};
use super::{MOST_WEIGHTS, Wrapper};

const START: &[u8] = b"\x01\x01\x01\x0dloss_metric_2";
const MOST_SIDE: usize = 1024;

pub fn is_metric(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// Reads the bytes of a file. The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<Graph> {
    let reader = &mut super::open(bytes, START, "dlib's face encoder")?;
    // The margin and the distance that it was trained for.
    reader.skip(2, Reader::float)?;
    let wrappers = super::wrappers(reader)?;
    let mut builder = Builder::new(reader)?;
    let mut number = 0;
    for run in wrappers.chunk_by(|a, b| *a == Wrapper::TagOrSkip && *b == Wrapper::TagOrSkip) {
        if run[0] == Wrapper::TagOrSkip {
            builder.tag(run.len())?;
            continue;
        }
        let tag = reader.string()?;
        number += 1;
        builder
            .layer(reader, &tag)
            .map_err(|cause| format!("layer {number} ({tag:?}): {cause}"))?;
        super::skip_training(reader, number == 1)?;
    }
    builder.finish()
}

struct Builder {
    graph: Graph,
    chip: Size,
    /// The latest map of the graph's on the way up.
    latest: Map,
    /// What the next sum adds.
    shortcut: Option<Map>,
    /// A sum that a ReLU may still join.
    open_sum: Option<[Map; 2]>,
    /// Convolutions after `latest`, into which later layers may still be folded.
    open_convs: Vec<Conv>,
}

impl Builder {
    /// Reads the input layer.
    fn new(reader: &mut Reader<impl Read>) -> Result<Self> {
        let tag = reader.string()?;
        if tag != "input_rgb_image_sized" {
            return Err(format!(
                "the input layer is {tag:?}, and faceloc runs only input_rgb_image_sized"
            ));
        }
        let mean = [
            reader.float()? as f32,
            reader.float()? as f32,
            reader.float()? as f32,
        ];
        if !mean.iter().all(|mean| mean.abs() < 1e6) {
            return Err("the input's means are NaN or out of range".into());
        }
        let height = reader.count("the input's height", 1..=MOST_SIDE)?;
        let chip = Size::new(reader.count("the input's width", 1..=MOST_SIDE)?, height);
        let graph = Graph::new(Input {
            layout: Layout::Chip { size: chip },
            mean,
            scale: 1.0 / 256.0,
        });
        Ok(Self {
            graph,
            chip,
            latest: Map::FIRST,
            shortcut: None,
            open_sum: None,
            open_convs: Vec::new(),
        })
    }

    /// Puts what is open into the graph, and returns the latest map.
    fn close(&mut self) -> Result<Map> {
        if let Some(inputs) = self.open_sum.take() {
            self.latest = self.graph.push(Op::Add { relu: false }, &inputs)?;
        }
        for conv in std::mem::take(&mut self.open_convs) {
            if !conv.is_finite() {
                return Err("a convolution has weights that are NaN or infinite".into());
            }
            self.latest = self.graph.push(Op::Conv(conv), &[self.latest])?;
        }
        Ok(self.latest)
    }

    fn latest_size(&mut self) -> Result<Size> {
        let latest = self.close()?;
        Ok(self.graph.sizes(self.chip)[latest.0])
    }

    /// Takes a run of tags and skips.
    fn tag(&mut self, count: usize) -> Result<()> {
        let latest = self.close()?;
        match (count, self.shortcut.replace(latest)) {
            (1, None) => {}
            (2, Some(input)) => self.latest = input,
            _ => return Err("its tags and skips are not those of dlib's residual blocks".into()),
        }
        Ok(())
    }

    fn layer(&mut self, reader: &mut Reader<impl Read>, tag: &str) -> Result<()> {
        match tag {
            "max_pool_2" => self.pool(reader, Op::MaxPool)?,
            "avg_pool_2" => self.pool(reader, Op::AvgPool)?,
            "fc_2" | "fc_3" => self.fully_connected(reader, tag)?,
            "add_prev_" => {
                self.open_sum = Some([
                    self.close()?,
                    self.shortcut.take().ok_or("no tag comes before it")?,
                ])
            }
            "relu_" | "relu_2" if self.open_sum.is_some() => {
                let relu = !(tag == "relu_2" && reader.bool()?);
                let inputs = self.open_sum.take().expect("it was just seen");
                self.latest = self.graph.push(Op::Add { relu }, &inputs)?;
            }
            _ => {
                if self.open_sum.is_some() {
                    self.close()?;
                }
                layers::read(
                    reader,
                    tag,
                    self.graph.channels(self.latest),
                    &mut self.open_convs,
                )?;
            }
        }
        let convs = self
            .graph
            .nodes()
            .iter()
            .filter_map(|node| node.op.filters())
            .chain(&self.open_convs);
        if convs.map(|conv| conv.weights.len()).sum::<usize>() > MOST_WEIGHTS {
            return Err(format!(
                "with it the network has more than {MOST_WEIGHTS} weights"
            ));
        }
        Ok(())
    }

    fn pool(&mut self, reader: &mut Reader<impl Read>, op: fn(Pool) -> Op) -> Result<()> {
        let size = self.latest_size()?;
        let mut numbers = [0; 6];
        for number in &mut numbers {
            *number = reader.count("a side of its window", 0..=MOST_SIDE)?;
        }
        let pool = match numbers {
            // A window of no size is the whole map.
            [0, 0, _, _, 0, 0] if size.width == size.height => Pool {
                kernel: size.width,
                stride: 1,
            },
            [kernel, width, stride, across, 0, 0]
                if (kernel, stride) == (width, across) && kernel * stride > 0 =>
            {
                Pool { kernel, stride }
            }
            _ => return Err("faceloc runs only square pools with no padding".into()),
        };
        self.latest = self.graph.push(op(pool), &[self.latest])?;
        Ok(())
    }

    /// It is a convolution whose window is the whole map.
    fn fully_connected(&mut self, reader: &mut Reader<impl Read>, tag: &str) -> Result<()> {
        let Size { width, height } = self.latest_size()?;
        let outputs = reader.count("the number of outputs", 1..=MOST_CHANNELS)?;
        let inputs = reader.int()?;
        let channels = self.graph.channels(self.latest);
        let mut values = reader.tensor()?;
        reader.skip(2, Reader::alias)?;
        let may_have_bias = reader.int()? == 0;
        reader.skip(4, Reader::float)?;
        let has_bias = (tag == "fc_2" || reader.bool()?) && may_have_bias;

        let len = channels * height * width;
        if inputs != len as i64 || values.len() < (len + usize::from(has_bias)) * outputs {
            return Err(format!(
                "it holds {} values, which does not fit {len} inputs",
                values.len()
            ));
        }
        let bias = if has_bias {
            values[len * outputs..][..outputs].into()
        } else {
            vec![0.0; outputs]
        };
        values.truncate(len * outputs);
        let weights = Array4::from_shape_vec((channels, height, width, outputs), values)
            .map_err(|error| error.to_string())?;
        let [rows, columns] = [height, width].map(|kernel| Axis {
            kernel,
            stride: 1,
            pad: 0,
        });
        self.open_convs.push(Conv {
            weights: weights.permuted_axes([3, 0, 1, 2]),
            bias,
            rows,
            columns,
            relu: false,
        });
        Ok(())
    }

    fn finish(mut self) -> Result<Graph> {
        let from = self.close()?;
        self.graph.add_head(Head {
            from,
            scores: Vec::new(),
            details: Vec::new(),
        })?;
        Ok(self.graph)
    }
}
