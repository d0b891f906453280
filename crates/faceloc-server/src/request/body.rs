//! Reads a request's body into memory, within the limits of size and time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::app::App;
use crate::connections::{Client, HeldBytes};
use crate::refusal::Refusal;

/// A client may declare a length and send nothing, so no more than this is set aside beforehand.
const MOST_BYTES_AHEAD: usize = 1 << 20;

/// The whole body, and its share of the memory for bodies.
pub async fn read(
    body: Body,
    client: &Arc<Client>,
    app: &App,
) -> Result<(Vec<u8>, HeldBytes), Refusal> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    check_size(declared, app)?;
    client.wait_for_body();
    let read = timeout(app.limits.client_time, collect(body, declared, client, app)).await;
    client.stop_waiting();
    read.unwrap_or_else(|_| {
        let cause = format!(
            "the body has not arrived within the limit of {} s (--client-timeout)",
            app.limits.client_time.as_secs_f64()
        );
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, cause))
    })
}

async fn collect(
    body: Body,
    declared: usize,
    client: &Arc<Client>,
    app: &App,
) -> Result<(Vec<u8>, HeldBytes), Refusal> {
    let no_memory = |_| Refusal::busy("there is not enough memory for the body");
    let mut held = HeldBytes::none(client.clone());
    let mut bytes = Vec::new();
    let ahead = declared.min(MOST_BYTES_AHEAD);
    bytes.try_reserve_exact(ahead).map_err(no_memory)?;
    let mut pieces = body.into_data_stream();
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| Refusal::bad_request("the body is cut off"))?;
        check_size(bytes.len() + piece.len(), app)?;
        app.clients.hold(&mut held, piece.len()).await?;
        bytes.try_reserve(piece.len()).map_err(no_memory)?;
        bytes.extend_from_slice(&piece);
    }
    client.has_unread_body.store(false, Relaxed);
    Ok((bytes, held))
}

fn check_size(bytes: usize, app: &App) -> Result<(), Refusal> {
    if bytes <= app.limits.body_bytes {
        return Ok(());
    }
    Err(Refusal::too_large(format!(
        "the body is past the limit of {} MB (--max-body)",
        app.limits.body_bytes >> 20
    )))
}
