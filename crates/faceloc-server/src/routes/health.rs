//! `/health`: whether the server works, which device runs, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use faceloc::Detector;
use faceloc::internal::DetectorInternals;
use serde::Serialize;
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use crate::app::App;
use crate::refusal::Refusal;

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// `ok`, or `failed` if a device that was insisted on can no longer be used.
    status: &'static str,
    /// A client without the key gets none of this.
    #[serde(flatten)]
    details: Option<Details>,
}

#[derive(Serialize, ToSchema)]
pub struct Details {
    version: &'static str,
    /// Where the first endpoint that is ready runs.
    #[serde(flatten)]
    running: Option<Running>,
    /// The endpoints that search images, by their paths.
    pub endpoints: BTreeMap<&'static str, EndpointHealth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
    limits: StatedLimits,
}

/// A device, and why it is the one in use.
#[derive(Serialize, ToSchema)]
struct Running {
    /// What `--device` calls it.
    device: String,
    device_name: String,
    why: String,
    /// The faster ways to run that were passed over or have failed.
    skipped: Vec<PassedOver>,
}

#[derive(Serialize, ToSchema)]
struct PassedOver {
    what: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum EndpointHealth {
    Ready {
        model: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        encoder: Option<String>,
        device: String,
        kernels: String,
        precision: String,
    },
    Unavailable {
        /// What the endpoint lacks.
        error: String,
    },
}

#[derive(Serialize, ToSchema)]
pub struct Known {
    pub people: usize,
    pub faces: usize,
    tolerance: f64,
}

#[derive(Serialize, ToSchema)]
struct StatedLimits {
    body_bytes: usize,
    pixels: u64,
    queue: usize,
    timeout_seconds: f64,
    client_timeout_seconds: f64,
    connections: usize,
    held_bytes: usize,
}

/// Tells whether the server works, which device runs, and why.
#[utoipa::path(
    get, path = "/health", tag = "faceloc",
    responses(
        (status = OK, description = "The server works.", body = Health),
        (status = SERVICE_UNAVAILABLE, description = "Its device has failed.", body = Health),
    ),
)]
pub async fn health(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<Health>), Refusal> {
    let is_let_in = app.access.lets_in(&headers)?;
    let (details, has_failed) = examine(app).await?;
    let (code, status) = if has_failed {
        (StatusCode::SERVICE_UNAVAILABLE, "failed")
    } else {
        (StatusCode::OK, "ok")
    };
    let details = is_let_in.then_some(details);
    Ok((code, Json(Health { status, details })))
}

/// Also tells whether a device has failed for good.
pub async fn examine(app: Arc<App>) -> Result<(Details, bool), Refusal> {
    // A detector that is moving to another device answers only once it is there.
    let examined = spawn_blocking(move || details_of(&app)).await;
    examined.map_err(Refusal::internal)
}

fn details_of(app: &App) -> (Details, bool) {
    let mut running = None;
    let mut has_failed = false;
    let mut endpoints = BTreeMap::new();
    for (path, detector) in app.engines.endpoints() {
        let unavailable = |error: &str| EndpointHealth::Unavailable {
            error: error.into(),
        };
        let health = match detector.map(|it| (it, it.why_this_backend())) {
            Ok((detector, Ok(why))) => {
                running.get_or_insert_with(|| running_of(detector, why));
                ready(detector)
            }
            Ok((_, Err(error))) => {
                has_failed = true;
                unavailable(&error.to_string())
            }
            Err(refusal) => unavailable(refusal.cause()),
        };
        endpoints.insert(path, health);
    }
    let details = Details {
        version: env!("CARGO_PKG_VERSION"),
        running,
        endpoints,
        known: known_of(app),
        limits: limits_of(app),
    };
    (details, has_failed)
}

fn running_of(detector: &Detector, why: String) -> Running {
    let backend = detector.backend();
    let passed_over = |skipped: faceloc::Skipped| PassedOver {
        what: skipped.what,
        reason: skipped.reason,
        fix: skipped.fix,
    };
    Running {
        device: backend.device.to_string(),
        device_name: backend.device_name,
        why,
        skipped: backend.skipped.into_iter().map(passed_over).collect(),
    }
}

fn ready(detector: &Detector) -> EndpointHealth {
    let settings = detector.settings();
    let backend = detector.backend();
    EndpointHealth::Ready {
        model: settings.model.unwrap_or_default().to_string(),
        encoder: settings.encoder.as_ref().map(|it| it.display().to_string()),
        device: backend.device.to_string(),
        kernels: backend.kernels.to_string(),
        precision: backend.precision.to_string(),
    }
}

fn known_of(app: &App) -> Option<Known> {
    let people = app.engines.people.get().ok()?.people();
    let roster = &people.known().roster;
    Some(Known {
        people: roster.names().count(),
        faces: roster.face_count(),
        tolerance: people.tolerance(),
    })
}

fn limits_of(app: &App) -> StatedLimits {
    StatedLimits {
        body_bytes: app.limits.body_bytes,
        pixels: app.settings.max_pixels(),
        queue: app.limits.queue,
        timeout_seconds: app.limits.search_time.as_secs_f64(),
        client_timeout_seconds: app.limits.client_time.as_secs_f64(),
        connections: app.clients.most_connections,
        held_bytes: app.limits.held_bytes(),
    }
}
