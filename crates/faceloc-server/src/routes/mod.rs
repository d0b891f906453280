//! The endpoints. Each is listed here once, for the router and the OpenAPI description alike.

mod blur;
mod deepstack;
mod every_request;
mod health;
mod openapi;
mod prometheus;
mod rows;
mod schemas;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::get;
use axum::{Json, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::deepstack::{faces, people};
use crate::app::App;
use crate::refusal::Refusal;

pub fn router(app: Arc<App>) -> Router {
    let (router, paths) = OpenApiRouter::new()
        .routes(routes!(rows::detect))
        .routes(routes!(rows::identify))
        .routes(routes!(blur::blur))
        .routes(routes!(health::health))
        .routes(routes!(prometheus::metrics))
        .routes(routes!(faces::detect_faces))
        .routes(routes!(faces::recognize))
        .routes(routes!(faces::match_faces))
        .routes(routes!(people::register))
        .routes(routes!(people::list))
        .routes(routes!(people::delete))
        .split_for_parts();
    let description = openapi::completed(paths);
    router
        .route("/openapi.json", get(async || Json(description)))
        .route("/", get(async || Redirect::temporary("health")))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(app.clone(), every_request::handle))
        .with_state(app)
}

async fn not_found() -> Refusal {
    let cause = "there is no such endpoint; /openapi.json lists them, and all are for faces";
    Refusal::new(StatusCode::NOT_FOUND, cause)
}

async fn wrong_method() -> Refusal {
    let cause = "this is the wrong method; the endpoints under /v1 take POST, and the others GET";
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, cause)
}
