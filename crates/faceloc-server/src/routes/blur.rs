//! `/v1/blur`, which answers with a copy of the image.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{AppendHeaders, IntoResponse, Response};
use faceloc::Search;
use faceloc::hide::Hider;
use faceloc::internal::{parse_margin, quiet_about_more_images, stored_image};
use faceloc_formats::encode::Format;
use serde::Deserialize;
use utoipa::IntoParams;

use super::schemas::{ImageBytes, ImageForm};
use crate::app::App;
use crate::refusal::Refusal;
use crate::request::{Upload, WHOLE_UPSAMPLE, parsed};

/// A small file can hold an animation whose copy is huge.
const MOST_COPY_BYTES: usize = 256 << 20;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BlurOptions {
    /// How a face is hidden: `blur`, which is the default, `mosaic` or `solid`.
    style: Option<String>,
    /// The outline of what is hidden: `box`, which is the default, or `ellipse`.
    shape: Option<String>,
    /// How much more is hidden on every side, such as `0.25`, which is the default, or `20px`.
    margin: Option<String>,
    /// The copy's format: `jpg`, `png`, `webp`, `gif`, `tif`, `bmp` or `ppm`. The default is the
    /// image's own, or `jpg` if that cannot be written.
    format: Option<String>,
    /// Doubles the image's size so many times first, to find faces under 10 pixels.
    #[param(value_type = Option<u32>)]
    upsample: Option<String>,
}

impl BlurOptions {
    fn hider(&self) -> Result<Hider, Refusal> {
        let style = parsed(&self.style, "style is blur, mosaic or solid")?.unwrap_or_default();
        let shape = parsed(&self.shape, "shape is box or ellipse")?.unwrap_or_default();
        let margin = self.margin.as_deref().map(parse_margin).transpose();
        let margin = margin.map_err(|fix| Refusal::bad_request(format!("for margin, {fix}")))?;
        let hider = Hider::new().style(style).shape(shape);
        Ok(hider.margin(margin.unwrap_or_default()))
    }

    fn format(&self) -> Result<Option<Format>, Refusal> {
        let unknown = || Refusal::bad_request("format is jpg, png, webp, gif, tif, bmp or ppm");
        let named = |ending: &str| Format::of_ending(ending).ok_or_else(unknown);
        self.format.as_deref().map(named).transpose()
    }
}

/// Hides every face in an image, as `faceloc blur` does.
#[utoipa::path(
    post, path = "/v1/blur", tag = "faceloc", params(BlurOptions),
    request_body(content((ImageBytes = "application/octet-stream"), (ImageForm = "multipart/form-data"))),
    responses((
        status = OK, description = "The copy, without the image's metadata.",
        content((ImageBytes = "image/*")),
        headers(
            ("Faceloc-Hidden" = u64, description = "How many boxes are hidden, in all frames together."),
            ("Faceloc-Warning" = String, description = "What the image or its copy has lost, if anything."),
        ),
    )),
)]
pub async fn blur(State(app): State<Arc<App>>, mut upload: Upload) -> Result<Response, Refusal> {
    let mut blur = app.engines.blur.get()?.clone();
    let options: BlurOptions = upload.options()?;
    blur.hider = options.hider()?;
    blur.upsample = parsed(&options.upsample, WHOLE_UPSAMPLE)?.unwrap_or(blur.upsample);
    let format = options.format()?;
    let image = upload
        .image(quiet_about_more_images(app.settings.loader()))
        .await?;
    let format = format.unwrap_or(Format::like(stored_image(&image.file)));

    image.searched_pixels(blur.detector(), Search::upsample(blur.upsample))?;
    let file = image.file.clone();
    let copy = upload
        .ticket
        .compute(move |budget| Ok(blur.copy_in_memory(&file, format, MOST_COPY_BYTES, budget)?));
    let copy = copy
        .await
        .map_err(|refusal| refusal.for_file(&image.name))?;

    let mut headers = vec![("faceloc-hidden", copy.hidden.to_string())];
    headers.extend(copy.warnings.into_iter().map(|it| ("faceloc-warning", it)));
    let media_type = [(CONTENT_TYPE, format.media_type())];
    Ok((media_type, AppendHeaders(headers), copy.bytes).into_response())
}
