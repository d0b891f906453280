//! Reads an MMOD detector.

use std::io::Read;
use std::sync::Arc;

use faceloc_tensor::{Chain, Pyramid, Size};

use super::reader::{Reader, Result};
use super::{MOST_WEIGHTS, Wrapper, layers};

const MOST_TOTAL_STRIDE: usize = 4096;

pub const START: &[u8] = b"\x01\x01\x01\x0aloss_mmod_";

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

/// Reads a model from the bytes of its file. The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<MmodFile> {
    let mut reader = super::open(bytes, START, "an MMOD detector")?;
    let mut model = options(&mut reader)?;
    let wrappers = super::wrappers(&mut reader)?;
    if wrappers.contains(&Wrapper::TagOrSkip) {
        return Err(
            "the network has tag, skip or repeat layers, and faceloc runs only a plain chain"
                .into(),
        );
    }
    input(&mut reader, &mut model)?;
    for index in 0..wrappers.len() {
        let tag = reader.string()?;
        let convs = &mut model.network.layers;
        layers::read(&mut reader, &tag, 3, convs)
            .map_err(|cause| format!("layer {} ({tag:?}): {cause}", index + 1))?;
        if convs.iter().map(|conv| conv.weights.len()).sum::<usize>() > MOST_WEIGHTS {
            return Err(format!("the network has more than {MOST_WEIGHTS} weights"));
        }
        super::skip_training(&mut reader, index == 0)?;
    }
    validate(&model).map(|()| model)
}

fn options(reader: &mut Reader<impl Read>) -> Result<MmodFile> {
    fn size(reader: &mut Reader<impl Read>) -> Result<Size> {
        Ok(Size::new(
            reader.count("a window's width", 1..=65536)?,
            reader.count("a window's height", 1..=65536)?,
        ))
    }
    let version = reader.count("the version of the options", 1..=4)?;
    let mut windows = Vec::new();
    if version == 1 {
        windows.push(Window {
            size: size(reader)?,
            label: None,
        });
    } else {
        for _ in 0..reader.count("the number of windows", 1..=1024)? {
            let version = reader.count("the version of a window", 1..=2)?;
            let size = size(reader)?;
            let label = if version == 2 {
                reader.string()?
            } else {
                String::new()
            };
            windows.push(Window {
                size,
                label: (!label.is_empty()).then(|| label.into()),
            });
        }
    }
    reader.skip(3, Reader::float)?;
    let overlap = reader.float()?;
    let covered = reader.float()?;
    reader.skip(2, Reader::float)?;
    reader.skip(usize::from(version >= 3), Reader::byte)?;
    let regression = version == 4 && reader.bool()?;
    reader.skip(usize::from(version == 4), Reader::float)?;
    let network = Chain {
        mean: [0.0; 3],
        scale: 1.0 / 256.0,
        layers: Vec::new(),
    };
    Ok(MmodFile {
        network,
        pyramid: Pyramid::default(),
        windows,
        overlap,
        covered,
        regression,
    })
}

fn input(reader: &mut Reader<impl Read>, model: &mut MmodFile) -> Result<()> {
    let tag = reader.string()?;
    if !matches!(
        &*tag,
        "input_rgb_image_pyramid" | "input_rgb_image_pyramid2"
    ) {
        return Err(format!(
            "the input layer is {tag:?}, and faceloc runs only input_rgb_image_pyramid"
        ));
    }
    model.network.mean = [
        reader.float()? as f32,
        reader.float()? as f32,
        reader.float()? as f32,
    ];
    if tag.ends_with('2') {
        model.pyramid.padding = reader.count("the pyramid's padding", 0..=1024)?;
        model.pyramid.outer_padding = reader.count("the pyramid's outer padding", 0..=1024)?;
    }
    Ok(())
}

fn validate(model: &MmodFile) -> Result<()> {
    let layers = &model.network.layers;
    let outputs = model.network.outputs();
    let expected = model.windows.len() * if model.regression { 5 } else { 1 };
    if outputs != expected {
        return Err(format!(
            "the network has {outputs} outputs, and its windows need {expected}"
        ));
    }
    if let Some(index) = layers.iter().position(|conv| !conv.is_finite()) {
        return Err(format!(
            "convolution {} has weights that are NaN or infinite",
            index + 1
        ));
    }
    if !model.network.mean.iter().all(|mean| mean.abs() < 1e6) {
        return Err("the input's means are NaN or out of range".into());
    }
    if ![model.overlap, model.covered]
        .iter()
        .all(|limit| (0.0..=1.0).contains(limit))
    {
        return Err("the suppression thresholds are not between 0 and 1".into());
    }
    let stride = layers.iter().fold(1usize, |total, conv| {
        total.saturating_mul(conv.rows.stride.max(conv.columns.stride))
    });
    if stride > MOST_TOTAL_STRIDE {
        return Err(format!(
            "the strides multiply to more than {MOST_TOTAL_STRIDE}"
        ));
    }
    Ok(())
}
