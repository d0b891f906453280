//! `/v1/detect` and `/v1/identify`, which answer with the rows of the commands.

use std::num::NonZero;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use faceloc::Search;
use faceloc_people::with_names;
use faceloc_rows::format::json_line;
use faceloc_rows::{Found, Origin, Row};
use faceloc_scan::Scanner;
use serde::Deserialize;
use utoipa::IntoParams;

use super::schemas::{ImageBytes, ImageForm, RowSchema};
use crate::app::App;
use crate::image::Image;
use crate::refusal::Refusal;
use crate::request::{Switch, Upload, WHOLE_UPSAMPLE, parsed};

/// What a request may choose about its search.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchOptions {
    /// Doubles the image's size so many times first, to find smaller faces.
    #[param(value_type = Option<u32>)]
    upsample: Option<String>,
    /// Scales the image so that faces of so many pixels are found. Large values are much faster.
    #[param(value_type = Option<u32>, minimum = 1)]
    min_face: Option<String>,
    /// Also finds faces that lie on their side or upside down.
    #[param(value_type = Option<bool>)]
    rotations: Option<String>,
}

impl SearchOptions {
    fn search(&self, scanner: &Scanner, image: &Image) -> Result<Search, Refusal> {
        let upsample = parsed(&self.upsample, WHOLE_UPSAMPLE)?;
        let min_face =
            parsed::<NonZero<u32>>(&self.min_face, "min_face is a whole number from 1 up")?;
        let rotations = parsed::<Switch>(&self.rotations, "rotations is true or false")?;
        let search = match (upsample, min_face) {
            (None, None) => image.usual_search(scanner),
            (Some(times), None) => Search::upsample(times),
            (None, Some(pixels)) => Search::min_face(pixels.get()),
            (Some(_), Some(_)) => {
                return Err(Refusal::bad_request("give upsample or min_face, not both"));
            }
        };
        let by_default = scanner.detector().settings().rotations;
        Ok(search.rotations(rotations.map_or(by_default, |Switch(is_on)| is_on)))
    }
}

/// Finds the faces in an image, as `faceloc detect` does.
#[utoipa::path(
    post, path = "/v1/detect", tag = "faceloc", params(SearchOptions),
    request_body(content((ImageBytes = "application/octet-stream"), (ImageForm = "multipart/form-data"))),
    responses((status = OK, description = "The image's row.", body = RowSchema)),
)]
pub async fn detect(State(app): State<Arc<App>>, mut upload: Upload) -> Result<Response, Refusal> {
    let scanner = app.engines.detect.get()?;
    let options: SearchOptions = upload.options()?;
    let image = upload.image(app.settings.loader()).await?;
    let search = options.search(scanner, &image)?;
    let name = image.name.clone();
    let row = upload
        .ticket
        .search(scanner, &image, search, |found| line_of(name, found));
    Ok(as_json(row.await?))
}

/// Names the known people in an image, as `faceloc identify` does.
#[utoipa::path(
    post, path = "/v1/identify", tag = "faceloc", params(SearchOptions),
    request_body(content((ImageBytes = "application/octet-stream"), (ImageForm = "multipart/form-data"))),
    responses((status = OK, description = "The image's row, with a name on each known face.", body = RowSchema)),
)]
pub async fn identify(
    State(app): State<Arc<App>>,
    mut upload: Upload,
) -> Result<Response, Refusal> {
    let folder = app.engines.people.get()?.clone();
    let scanner = app.engines.recognizer()?;
    let options: SearchOptions = upload.options()?;
    let image = upload.image(app.settings.loader()).await?;
    let search = options.search(scanner, &image)?;
    let name = image.name.clone();
    let named_row = move |found: Found| {
        let people = folder.people();
        let matches = people.matches_within(people.tolerance(), &found.faces);
        let line = with_names(&line_of(name, found)?, &matches).map_err(Refusal::internal)?;
        Ok(line + "\n")
    };
    let row = upload.ticket.search(scanner, &image, search, named_row);
    Ok(as_json(row.await?))
}

fn line_of(name: String, found: Found) -> Result<String, Refusal> {
    let row = Row {
        origin: Origin::unstamped(name.into()),
        moment: None,
        result: Ok(found),
    };
    let line = json_line(&row).map_err(Refusal::internal)?;
    String::from_utf8(line).map_err(Refusal::internal)
}

fn as_json(row: String) -> Response {
    ([(CONTENT_TYPE, "application/json")], row).into_response()
}
