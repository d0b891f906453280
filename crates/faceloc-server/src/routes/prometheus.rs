//! `/metrics`, for Prometheus.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

use super::health::{Details, EndpointHealth, examine};
use crate::app::App;
use crate::metrics::Gauges;
use crate::refusal::Refusal;

/// Gives the counts of requests, their times, and the server's load.
#[utoipa::path(
    get, path = "/metrics", tag = "faceloc",
    responses((status = OK, description = "The metrics in Prometheus's format.", body = String)),
)]
pub async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Refusal> {
    if !app.access.lets_in(&headers)? {
        app.access.check_key(None)?;
    }
    let (details, _) = examine(app.clone()).await?;
    let text = gauges(&app, &details).and_then(|gauges| app.metrics.to_text(&gauges));
    let text = text.map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, ::prometheus::TEXT_FORMAT)], text).into_response())
}

fn gauges(app: &App, details: &Details) -> ::prometheus::Result<Gauges> {
    let gauges = Gauges::default();
    let help = "Requests that are waiting or being searched.";
    gauges.add("faceloc_queued_requests", help, app.queue.count())?;
    let help = "Open connections.";
    gauges.add("faceloc_connections", help, app.clients.count())?;
    let help = "Bytes of bodies and large answers that are held for clients.";
    gauges.add("faceloc_held_bytes", help, app.clients.held_bytes())?;
    if let Some(known) = &details.known {
        gauges.add("faceloc_known_people", "Known people.", known.people)?;
        gauges.add("faceloc_known_faces", "Their faces.", known.faces)?;
    }

    let help = "It is 1 for an endpoint that is ready, whose labels say what it runs on.";
    let labels = ["endpoint", "device", "kernels"];
    let ready = gauges.add_labelled("faceloc_endpoint_ready", help, &labels)?;
    for (&path, health) in &details.endpoints {
        match health {
            EndpointHealth::Ready {
                device, kernels, ..
            } => ready.with_label_values(&[path, device, kernels]).set(1),
            EndpointHealth::Unavailable { .. } => ready.with_label_values(&[path, "", ""]).set(0),
        }
    }
    Ok(gauges)
}
