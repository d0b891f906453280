//! What is done before and after each request, whatever its endpoint.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{CACHE_CONTROL, CONNECTION, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use log::Level;

use crate::app::App;
use crate::connections::{Client, HeldBytes};
use crate::refusal::Refusal;

/// What the log and the metrics call a path that is no endpoint's. The path itself is the client's
/// text, and may hold anything.
const NO_ENDPOINT: &str = "other";

/// A connection's own buffers are as large as an answer of this size.
const SMALL_ANSWER_BYTES: u64 = 64 << 10;

/// The body of an answer, which counts as its client's memory until it has been sent.
struct HeldAnswer {
    bytes: Bytes,
    _held: HeldBytes,
}

impl AsRef<[u8]> for HeldAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn handle(
    State(app): State<Arc<App>>,
    Extension(client): Extension<Arc<Client>>,
    endpoint: Option<MatchedPath>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    client.stop_waiting();
    let has_body = !request.body().is_end_stream();
    client.has_unread_body.store(has_body, Relaxed);

    let answer = async {
        app.access.check_site(request.headers())?;
        counted_as_held(next.run(request).await, &client, &app).await
    };
    let mut response = answer.await.into_response();

    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if client.has_unread_body.load(Relaxed) {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    let endpoint = endpoint.as_ref().map_or(NO_ENDPOINT, MatchedPath::as_str);
    let time = started.elapsed();
    app.metrics.count(endpoint, response.status(), time);
    log_answer(endpoint, &response, time);
    client.wait_for_request();
    response
}

/// Counts a large answer against the memory for bodies, since its client may never take it.
async fn counted_as_held(
    response: Response,
    client: &Arc<Client>,
    app: &App,
) -> Result<Response, Refusal> {
    if response.body().size_hint().lower() <= SMALL_ANSWER_BYTES {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX)
        .await
        .map_err(Refusal::internal)?;
    let mut held = HeldBytes::none(client.clone());
    app.clients.hold(&mut held, bytes.len()).await?;
    let body = Bytes::from_owner(HeldAnswer { bytes, _held: held });
    Ok(Response::from_parts(head, body.into()))
}

/// Only the server's own failures are logged by default, so that no client can flood the log.
fn log_answer(endpoint: &str, response: &Response, time: Duration) {
    let level = match response.status() {
        StatusCode::INTERNAL_SERVER_ERROR => Level::Error,
        _ => Level::Debug,
    };
    let status = response.status().as_u16();
    let milliseconds = 1e3 * time.as_secs_f64();
    match response.extensions().get().map(Refusal::cause) {
        Some(cause) => log::log!(
            level,
            "{endpoint}: {status} in {milliseconds:.1} ms: {cause}"
        ),
        None => log::log!(level, "{endpoint}: {status} in {milliseconds:.1} ms"),
    }
}
