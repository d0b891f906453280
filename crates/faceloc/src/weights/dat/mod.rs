//! Reads an MMOD detector as dlib saves it, in a `.dat` or a `.dat.bz2`.

mod layers;
mod reader;

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bzip2::bufread::BzDecoder;
use faceloc_tensor::{Chain, Pyramid, Size};
pub use reader::MOST_BYTES;
use reader::{Reader, Result};

/// Enough for the largest file at the smallest size of block.
const MOST_STREAMS: usize = 1400;
const MOST_LAYERS: usize = 256;
const MOST_WEIGHTS: usize = 1 << 24;
const MOST_TOTAL_STRIDE: usize = 4096;

const START: &[u8] = b"\x01\x01\x01\x0aloss_mmod_";

/// The box that one output channel stands for.
#[derive(Clone, Debug)]
pub struct Window {
    /// On the level where it is found.
    pub size: Size,
    /// `None` where the file's label is empty.
    pub label: Option<Arc<str>>,
}

/// All that a model file says.
#[derive(Clone, Debug)]
pub struct MmodFile {
    /// The layers.
    pub network: Chain,
    /// The paddings are the file's, and the steps the default.
    pub pyramid: Pyramid,
    /// One for each score channel.
    pub windows: Vec<Window>,
    /// A box goes if it shares more than this of the rectangle around it and a better one.
    pub overlap: f64,
    /// A box goes if a better one covers more than this of it, or it of that one.
    pub covered: f64,
    /// Four more channels for each window then move and stretch its box.
    pub regression: bool,
}

pub fn is_dat(bytes: &[u8]) -> bool {
    bytes.starts_with(START) || bytes.starts_with(b"BZh")
}

/// The bytes of a file, decompressed as they are read if it is bzip2.
pub fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    if bytes.starts_with(b"BZh") {
        Box::new(BufReader::new(Streams(BzDecoder::new(bytes), 1)))
    } else {
        Box::new(bytes)
    }
}

/// Streams of bzip2 one after another, as parallel compressors write them, and how many have been started. Even an empty
/// one takes a while to start, so they are counted.
struct Streams<'a>(BzDecoder<&'a [u8]>, usize);

impl Read for Streams<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let (len, rest) = (self.0.read(to)?, *self.0.get_ref());
            if len > 0 || to.is_empty() || rest.is_empty() {
                return Ok(len);
            }
            if self.1 == MOST_STREAMS {
                return Err(io::Error::other(format!("it has more than {MOST_STREAMS} parts")));
            }
            *self = Self(BzDecoder::new(rest), self.1 + 1);
        }
    }
}

/// Reads a model from the bytes of its file. The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<MmodFile> {
    let mut head = Vec::new();
    let mut source = decompressed(bytes);
    (&mut source)
        .take(256)
        .read_to_end(&mut head)
        .map_err(|error| format!("the bzip2 stream is damaged or cut short: {error}"))?;
    let rest = head.strip_prefix(START).ok_or_else(|| what_else(&head))?;
    let mut reader = Reader::new(START.chain(rest).chain(source));
    reader.skip(START.len(), Reader::byte)?;

    let mut model = options(&mut reader)?;
    let mut count = 1;
    loop {
        match reader.int()? {
            3 => break,
            2 if count < MOST_LAYERS => count += 1,
            2 => return Err(format!("the network has more than {MOST_LAYERS} layers")),
            1 => return Err("the network has tag, skip or repeat layers, and faceloc runs only a plain chain".into()),
            _ => return Err(reader.damaged("a layer's version was expected")),
        }
    }
    input(&mut reader, &mut model)?;
    for index in 0..count {
        let (tag, convs) = (reader.string()?, &mut model.network.layers);
        layers::read(&mut reader, &tag, convs).map_err(|cause| format!("layer {} ({tag:?}): {cause}", index + 1))?;
        if convs.iter().map(|conv| conv.weights.len()).sum::<usize>() > MOST_WEIGHTS {
            return Err(format!("the network has more than {MOST_WEIGHTS} weights"));
        }
        // What is left of training: three flags and three tensors, and a sample count after the first layer.
        reader.skip(3, Reader::bool)?;
        reader.skip(3, Reader::tensor)?;
        reader.skip(usize::from(index == 0), Reader::int)?;
    }
    validate(&model).map(|()| model)
}

/// Names what people commonly have in place of an MMOD detector.
fn what_else(head: &[u8]) -> String {
    if let Some(cause) = super::not_a_model(head) {
        return cause.into();
    }
    let text = String::from_utf8_lossy(head).to_ascii_lowercase();
    let cause = match () {
        () if text.contains("loss_metric") => "this is dlib's face recognition model, not an MMOD detector",
        () if text.contains("loss_") && !text.contains("loss_mmod_") => "this dlib network is not an MMOD detector",
        () if START.starts_with(head) => "the file is cut short",
        // A shape predictor starts with its version and a matrix, whose sides dlib writes negated.
        () if head.starts_with(b"\x01\x01\x81") => {
            "this is dlib's landmark model (a shape predictor), not an MMOD detector"
        }
        () => "this is not an MMOD detector saved by dlib",
    };
    cause.into()
}

fn options(reader: &mut Reader<impl Read>) -> Result<MmodFile> {
    fn size(reader: &mut Reader<impl Read>) -> Result<Size> {
        Ok(Size::new(reader.count("a window's width", 1..=65536)?, reader.count("a window's height", 1..=65536)?))
    }
    let version = reader.count("the version of the options", 1..=4)?;
    let mut windows = Vec::new();
    if version == 1 {
        windows.push(Window { size: size(reader)?, label: None });
    } else {
        for _ in 0..reader.count("the number of windows", 1..=1024)? {
            let (version, size) = (reader.count("the version of a window", 1..=2)?, size(reader)?);
            let label = if version == 2 { reader.string()? } else { String::new() };
            windows.push(Window { size, label: (!label.is_empty()).then(|| label.into()) });
        }
    }
    reader.skip(3, Reader::float)?;
    let (overlap, covered) = (reader.float()?, reader.float()?);
    reader.skip(2, Reader::float)?;
    reader.skip(usize::from(version >= 3), Reader::byte)?;
    let regression = version == 4 && reader.bool()?;
    reader.skip(usize::from(version == 4), Reader::float)?;
    let network = Chain { mean: [0.0; 3], scale: 1.0 / 256.0, layers: Vec::new() };
    Ok(MmodFile { network, pyramid: Pyramid::default(), windows, overlap, covered, regression })
}

fn input(reader: &mut Reader<impl Read>, model: &mut MmodFile) -> Result<()> {
    let tag = reader.string()?;
    if !matches!(&*tag, "input_rgb_image_pyramid" | "input_rgb_image_pyramid2") {
        return Err(format!("the input layer is {tag:?}, and faceloc runs only input_rgb_image_pyramid"));
    }
    model.network.mean = [reader.float()? as f32, reader.float()? as f32, reader.float()? as f32];
    if tag.ends_with('2') {
        model.pyramid.padding = reader.count("the pyramid's padding", 0..=1024)?;
        model.pyramid.outer_padding = reader.count("the pyramid's outer padding", 0..=1024)?;
    }
    Ok(())
}

fn validate(model: &MmodFile) -> Result<()> {
    let (layers, outputs) = (&model.network.layers, model.network.outputs());
    let expected = model.windows.len() * if model.regression { 5 } else { 1 };
    if outputs != expected {
        return Err(format!("the network has {outputs} outputs, and its windows need {expected}"));
    }
    if let Some(index) =
        layers.iter().position(|conv| !conv.weights.iter().chain(&conv.bias).all(|value| value.is_finite()))
    {
        return Err(format!("convolution {} has weights that are NaN or infinite", index + 1));
    }
    if !model.network.mean.iter().all(|mean| mean.abs() < 1e6) {
        return Err("the input's means are NaN or out of range".into());
    }
    if ![model.overlap, model.covered].iter().all(|limit| (0.0..=1.0).contains(limit)) {
        return Err("the suppression thresholds are not between 0 and 1".into());
    }
    let stride =
        layers.iter().fold(1usize, |total, conv| total.saturating_mul(conv.rows.stride.max(conv.columns.stride)));
    if stride > MOST_TOTAL_STRIDE {
        return Err(format!("the strides multiply to more than {MOST_TOTAL_STRIDE}"));
    }
    Ok(())
}
