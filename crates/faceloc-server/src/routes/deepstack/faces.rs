//! Finds, recognises and compares faces in DeepStack's terms.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use faceloc::{DescribedFace, Face};
use faceloc_people::UNKNOWN;
use faceloc_rows::Found;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::app::App;
use crate::image::Image;
use crate::refusal::Refusal;
use crate::request::Form;
use crate::routes::schemas::{MatchForm, SearchForm};

#[derive(Deserialize)]
struct Strictness {
    /// Clients send a low value by default. So it only ever drops results, and never loosens the
    /// server's own threshold or tolerance.
    min_confidence: Option<String>,
}

impl Strictness {
    fn min_confidence(&self) -> Result<f64, Refusal> {
        let text = self.min_confidence.as_deref().unwrap_or_default().trim();
        if text.is_empty() {
            return Ok(0.0);
        }
        match text.parse() {
            Ok(confidence @ 0.0..=1.0) => Ok(confidence),
            _ => Err(Refusal::bad_request(
                "min_confidence is a number from 0 to 1",
            )),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Predictions {
    success: bool,
    predictions: Vec<Prediction>,
    /// Why faces may be missing, such as damage to the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Prediction {
    /// In recognition, the person's name or `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    userid: Option<String>,
    /// The detector's score. In recognition it is the similarity to the person, or 0 if unknown.
    confidence: f64,
    x_min: u32,
    y_min: u32,
    x_max: u32,
    y_max: u32,
}

#[derive(Serialize, ToSchema)]
pub struct Similarity {
    success: bool,
    /// From 0 to 1. Two faces of one person have more than about 0.7.
    similarity: f64,
}

impl Predictions {
    fn new(predictions: impl Iterator<Item = Prediction>, found: &Found) -> Json<Self> {
        Json(Self {
            success: true,
            predictions: predictions.collect(),
            warning: found.warning.clone(),
        })
    }
}

impl Prediction {
    fn new(face: &Face, userid: Option<String>, confidence: f64) -> Self {
        Self {
            userid,
            confidence,
            x_min: face.left,
            y_min: face.top,
            x_max: face.right,
            y_max: face.bottom,
        }
    }
}

/// For embeddings this is DeepStack's own measure, (1 + cosine) / 2. It puts the default tolerance
/// of every encoder at about 0.7.
fn similarity_at(distance: f64) -> f64 {
    (1.0 - distance / 2.0).max(0.0)
}

fn distance_at(similarity: f64) -> f64 {
    2.0 * (1.0 - similarity)
}

/// Finds the faces in an image.
#[utoipa::path(
    post, path = "/v1/vision/face", tag = "DeepStack",
    request_body(content = SearchForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "The faces, best first.", body = Predictions)),
)]
pub async fn detect_faces(
    State(app): State<Arc<App>>,
    Form(mut upload): Form,
) -> Result<Json<Predictions>, Refusal> {
    let scanner = app.engines.boxes.get()?;
    let least = upload.options::<Strictness>()?.min_confidence()?;
    let image = upload.image(app.settings.loader()).await?;
    let search = image.usual_search(scanner);
    let found = upload.ticket.search(scanner, &image, search, Ok).await?;
    let predicted = |DescribedFace { face, .. }: &DescribedFace| {
        Prediction::new(face, None, f64::from(face.score).clamp(0.0, 1.0))
    };
    let predictions = found.faces.iter().map(predicted);
    let sure = predictions.filter(|prediction| prediction.confidence >= least);
    Ok(Predictions::new(sure, &found))
}

/// Finds the faces in an image, and names those that are known.
#[utoipa::path(
    post, path = "/v1/vision/face/recognize", tag = "DeepStack",
    request_body(content = SearchForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "The faces, best first.", body = Predictions)),
)]
pub async fn recognize(
    State(app): State<Arc<App>>,
    Form(mut upload): Form,
) -> Result<Json<Predictions>, Refusal> {
    let folder = app.engines.people.get()?.clone();
    let scanner = app.engines.recognizer()?;
    let least = upload.options::<Strictness>()?.min_confidence()?;
    let image = upload.image(app.settings.loader()).await?;
    let name_all = move |found: Found| {
        let people = folder.people();
        let tolerance = people.tolerance().min(distance_at(least));
        let matches = people.matches_within(tolerance, &found.faces);
        let predictions = found.faces.iter().zip(matches).map(|(described, person)| {
            let name = person.map_or(UNKNOWN.into(), |it| it.name.to_string_lossy());
            let confidence = person.map_or(0.0, |it| similarity_at(it.distance));
            Prediction::new(&described.face, Some(name.into()), confidence)
        });
        Ok(Predictions::new(predictions, &found))
    };
    let search = image.usual_search(scanner);
    upload
        .ticket
        .search(scanner, &image, search, name_all)
        .await
}

/// Compares the largest faces of two images.
#[utoipa::path(
    post, path = "/v1/vision/face/match", tag = "DeepStack",
    request_body(content = MatchForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "How alike the faces are.", body = Similarity)),
)]
pub async fn match_faces(
    State(app): State<Arc<App>>,
    Form(mut upload): Form,
) -> Result<Json<Similarity>, Refusal> {
    let metric = app.engines.recognition.get()?.comparison.metric;
    let scanner = app.engines.recognizer()?;
    let Ok([first, second]) = <[Image; 2]>::try_from(upload.images(app.settings.loader()).await?)
    else {
        return Err(Refusal::bad_request("send two files, image1 and image2"));
    };
    let numbers_in = |image| {
        let search = Image::usual_search(image, scanner);
        upload
            .ticket
            .search(scanner, image, search, numbers_of_largest)
    };
    let (first, second) = tokio::try_join!(numbers_in(&first), numbers_in(&second))?;
    Ok(Json(Similarity {
        success: true,
        similarity: similarity_at(metric.distance(&first, &second)),
    }))
}

fn numbers_of_largest(found: Found) -> Result<Vec<f32>, Refusal> {
    let area = |DescribedFace { face, .. }: &&DescribedFace| {
        let rect = face.rect().map(i64::from);
        rect.width() * rect.height()
    };
    let largest = found.faces.iter().max_by_key(area);
    let numbers = largest.and_then(DescribedFace::numbers).map(Vec::from);
    numbers.ok_or_else(|| Refusal::bad_request("no face detected"))
}
