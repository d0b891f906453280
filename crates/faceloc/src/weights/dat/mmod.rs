//! Reads an MMOD detector.

use std::io::Read;
use std::sync::Arc;

use faceloc_tensor::{Chain, Pyramid, Size};

use super::layers;
use super::network::{self, INPUT_SCALE, MOST_WEIGHTS, Part};
use super::reader::{Reader, Result};
use crate::weights::bzip;

/// A file starts with two version numbers and the name of its loss.
const START: &[u8] = b"\x01\x01\x01\x0aloss_mmod_";

const MOST_WINDOWS: usize = 1024;
const MOST_WINDOW_SIDE: usize = 65536;
const MOST_PADDING: usize = 1024;
const MOST_TOTAL_STRIDE: usize = 4096;

/// With regression, each window has this many channels that move and stretch its box.
const REGRESSION_CHANNELS: usize = 4;

/// The box that one channel of scores stands for.
#[derive(Clone, Debug)]
pub struct Window {
    /// The box's size on the level of the pyramid where it is found.
    pub size: Size,
    /// The label of the boxes, unless the file's is empty.
    pub label: Option<Arc<str>>,
}

/// All that a detector's file says.
#[derive(Clone, Debug)]
pub struct MmodFile {
    /// The layers.
    pub network: Chain,
    /// The pyramid, with the file's paddings. The file does not hold its steps.
    pub pyramid: Pyramid,
    /// A window for each channel of scores.
    pub windows: Vec<Window>,
    /// A box is dropped if its overlap with a better one is more than this share of the rectangle
    /// round both.
    pub overlap: f64,
    /// A box is dropped if it and a better one overlap in more than this share of either.
    pub covered: f64,
    /// Whether each window has four more channels, which move and stretch its box.
    pub regression: bool,
}

/// Whether a file may be an MMOD detector. Any compressed file counts.
pub fn is_dat(bytes: &[u8]) -> bool {
    bytes.starts_with(START) || bzip::is_compressed(bytes)
}

/// Reads a detector from the bytes of its file.
pub fn parse(bytes: &[u8]) -> Result<MmodFile> {
    let reader = &mut network::open(bytes, START, "an MMOD detector")?;
    let mut model = read_options(reader)?;
    let parts = network::parts(reader)?;
    if parts.contains(&Part::TagOrSkip) {
        let cause = "the network has tag, skip or repeat layers, \
                     and faceloc runs only a plain chain";
        return Err(cause.into());
    }
    read_input(reader, &mut model)?;
    let convs = &mut model.network.layers;
    for number in 1..=parts.len() {
        let name = reader.string()?;
        layers::read(reader, &name, 3, convs)
            .map_err(|cause| format!("layer {number} ({name:?}): {cause}"))?;
        if network::count_weights(&*convs) > MOST_WEIGHTS {
            return Err(format!("the network has more than {MOST_WEIGHTS} weights"));
        }
        network::skip_training(reader, number == 1)?;
    }
    validate(&model)?;
    Ok(model)
}

/// Reads the options of the loss, and returns a model that has no layers yet.
fn read_options(reader: &mut Reader<impl Read>) -> Result<MmodFile> {
    let version = reader.count("the version of the options", 1..=4)?;
    let mut windows = Vec::new();
    if version == 1 {
        windows.push(Window {
            size: read_window_size(reader)?,
            label: None,
        });
    } else {
        for _ in 0..reader.count("the number of windows", 1..=MOST_WINDOWS)? {
            windows.push(read_window(reader)?);
        }
    }
    // The costs of a false alarm and of a miss, and the overlap for a match, are for training.
    reader.skip(3, Reader::float)?;
    let overlap = reader.float()?;
    let covered = reader.float()?;
    // So are the two limits for the boxes that training ignores.
    reader.skip(2, Reader::float)?;
    if version >= 3 {
        let _assumes_pyramid = reader.byte()?;
    }
    let mut regression = false;
    if version == 4 {
        regression = reader.bool()?;
        let _weight_of_regression = reader.float()?;
    }
    Ok(MmodFile {
        network: Chain {
            mean: [0.0; 3],
            scale: INPUT_SCALE,
            layers: Vec::new(),
        },
        pyramid: Pyramid::default(),
        windows,
        overlap,
        covered,
        regression,
    })
}

fn read_window(reader: &mut Reader<impl Read>) -> Result<Window> {
    let version = reader.count("the version of a window", 1..=2)?;
    let mut window = Window {
        size: read_window_size(reader)?,
        label: None,
    };
    if version == 2 {
        let label = reader.string()?;
        if !label.is_empty() {
            window.label = Some(label.into());
        }
    }
    Ok(window)
}

fn read_window_size(reader: &mut Reader<impl Read>) -> Result<Size> {
    let width = reader.count("a window's width", 1..=MOST_WINDOW_SIDE)?;
    let height = reader.count("a window's height", 1..=MOST_WINDOW_SIDE)?;
    Ok(Size::new(width, height))
}

fn read_input(reader: &mut Reader<impl Read>, model: &mut MmodFile) -> Result<()> {
    let name = reader.string()?;
    let has_paddings = match name.as_str() {
        "input_rgb_image_pyramid" => false,
        "input_rgb_image_pyramid2" => true,
        _ => {
            return Err(format!(
                "the input layer is {name:?}, and faceloc runs only input_rgb_image_pyramid"
            ));
        }
    };
    model.network.mean = network::means(reader)?;
    if has_paddings {
        let pyramid = &mut model.pyramid;
        pyramid.padding = reader.count("the pyramid's padding", 0..=MOST_PADDING)?;
        pyramid.outer_padding = reader.count("the pyramid's outer padding", 0..=MOST_PADDING)?;
    }
    Ok(())
}

fn validate(model: &MmodFile) -> Result<()> {
    let mut channels_per_window = 1;
    if model.regression {
        channels_per_window += REGRESSION_CHANNELS;
    }
    let outputs = model.network.outputs();
    let expected = model.windows.len() * channels_per_window;
    if outputs != expected {
        return Err(format!(
            "the network has {outputs} outputs, and its windows need {expected}"
        ));
    }

    let layers = &model.network.layers;
    if let Some(index) = layers.iter().position(|conv| !conv.is_finite()) {
        let number = index + 1;
        return Err(format!(
            "convolution {number} has weights that are NaN or infinite"
        ));
    }
    network::check_means(model.network.mean)?;
    let shares = 0.0..=1.0;
    if !shares.contains(&model.overlap) || !shares.contains(&model.covered) {
        return Err("the suppression thresholds are not between 0 and 1".into());
    }
    let strides = layers
        .iter()
        .map(|conv| conv.rows.stride.max(conv.columns.stride));
    if strides.fold(1, usize::saturating_mul) > MOST_TOTAL_STRIDE {
        return Err(format!(
            "the strides multiply to more than {MOST_TOTAL_STRIDE}"
        ));
    }
    Ok(())
}
