//! Writes what another engine needs to run our network on the same input as we do:
//! `export IMAGE WIDTH HEIGHT WEIGHTS FOLDER`.
//!
//! The folder gets the image at that size, `network.json`, and as raw `f32` each tensor that the
//! JSON names. One of those is the canvas, which holds all levels of the image's pyramid.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use faceloc::Settings;
use faceloc_tensor::{Chain, Conv, Job, Pixels, Size, reference};
use image::imageops::FilterType;
use image::{DynamicImage, RgbImage};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [image, width, height, weights, folder] = &arguments[..] else {
        eprintln!("benches/peers.py runs this");
        return Ok(());
    };
    let size = Size::new(width.parse()?, height.parse()?);
    let folder = Path::new(folder);
    let image = load_at_size(image, size)?;
    image.save(folder.join("image.bmp"))?;

    let mut settings = Settings::default();
    settings.weights = Some(weights.into());
    let weights = faceloc::internal::weights::load(&settings)?;
    let graph = weights.model.graph();
    let network = Chain::of(graph).context("the weights are not an MMOD detector's")?;
    let mut layers = Vec::new();
    for (index, conv) in network.layers.iter().enumerate() {
        layers.push(save_layer(folder, index, conv)?);
    }

    let plan = weights.model.plan(size, 0);
    let job = Job {
        pixels: Pixels::rgb(&image, size).context("the image has another size")?,
        plan: &plan,
    };
    let canvas = reference::first_maps(&graph.input(), job).remove(0);

    let description = json!({
        "dat": weights.path,
        "layers": layers,
        "canvas": save_tensor(folder, "canvas", canvas.shape(), &canvas)?,
        "multiply_adds": network.multiply_adds(plan.canvas).sum::<u64>(),
    });
    fs::write(folder.join("network.json"), description.to_string())?;
    Ok(())
}

/// Reads an image, and scales and crops it to a size.
fn load_at_size(path: &str, size: Size) -> Result<RgbImage> {
    let image = DynamicImage::from(faceloc::load_image(path)?);
    let resized = image.resize_to_fill(size.width as u32, size.height as u32, FilterType::Triangle);
    Ok(resized.into_rgb8())
}

/// Writes a layer's tensors, and returns the layer's entry in `network.json`.
fn save_layer(folder: &Path, index: usize, conv: &Conv) -> Result<Value> {
    let weights_file = format!("weights{index}");
    let bias_file = format!("bias{index}");
    Ok(json!({
        "weights": save_tensor(folder, &weights_file, conv.weights.shape(), conv.weights.iter())?,
        "bias": save_tensor(folder, &bias_file, &[conv.outputs()], conv.bias.iter())?,
        "stride": [conv.rows.stride, conv.columns.stride],
        "pad": [conv.rows.pad, conv.columns.pad],
        "relu": conv.has_relu(),
    }))
}

/// Writes a tensor's values to a file, and returns the tensor's entry in `network.json`.
fn save_tensor<'a>(
    folder: &Path,
    file: &str,
    shape: &[usize],
    values: impl IntoIterator<Item = &'a f32>,
) -> Result<Value> {
    let bytes: Vec<u8> = values
        .into_iter()
        .flat_map(|value| value.to_le_bytes())
        .collect();
    fs::write(folder.join(file), bytes)?;
    Ok(json!({"file": file, "shape": shape}))
}
