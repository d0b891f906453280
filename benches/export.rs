//! Writes what a peer needs to run our network on our canvas: `export IMAGE WIDTH HEIGHT WEIGHTS FOLDER`.
//!
//! The folder gets the image at that size, `network.json`, and the tensors that it names as raw `f32`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use faceloc::Settings;
use faceloc_tensor::{Chain, Job, Pixels, Size, reference};
use image::imageops::FilterType;
use serde_json::json;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [image, width, height, weights, folder] = &arguments[..] else {
        eprintln!("benches/peers.py runs this");
        return Ok(());
    };
    let size = Size::new(width.parse()?, height.parse()?);
    let folder = Path::new(folder);
    let image = image::DynamicImage::from(faceloc::load_image(image)?);
    let image = image
        .resize_to_fill(size.width as u32, size.height as u32, FilterType::Triangle)
        .into_rgb8();
    image.save(folder.join("image.bmp"))?;

    let save = |name: String, shape: &[usize], values: &mut dyn Iterator<Item = &f32>| {
        fs::write(
            folder.join(&name),
            values
                .flat_map(|value| value.to_le_bytes())
                .collect::<Vec<u8>>(),
        )?;
        anyhow::Ok(json!({"file": name, "shape": shape}))
    };
    let mut settings = Settings::default();
    settings.weights = Some(weights.into());
    let weights = faceloc::internal::weights::load(&settings)?;
    let graph = weights.model.graph();
    let plan = weights.model.plan(size, 0);
    let network = Chain::of(graph).context("the weights are not an MMOD detector's")?;
    let pixels = Pixels::rgb(&image, size).context("the image has another size")?;
    let canvas = reference::first_maps(
        &graph.input(),
        Job {
            pixels,
            plan: &plan,
        },
    )
    .remove(0);
    let layers = network.layers.iter().enumerate().map(|(index, conv)| {
        Ok(json!({
            "weights": save(format!("weights{index}"), conv.weights.shape(), &mut conv.weights.iter())?,
            "bias": save(format!("bias{index}"), &[conv.outputs()], &mut conv.bias.iter())?,
            "stride": [conv.rows.stride, conv.columns.stride],
            "pad": [conv.rows.pad, conv.columns.pad],
            "relu": conv.relu,
        }))
    });
    let description = json!({
        "dat": weights.path,
        "layers": layers.collect::<Result<Vec<_>>>()?,
        "canvas": save("canvas".into(), canvas.shape(), &mut canvas.iter())?,
        "multiply_adds": network.multiply_adds(plan.canvas).sum::<u64>(),
    });
    Ok(fs::write(
        folder.join("network.json"),
        description.to_string(),
    )?)
}
