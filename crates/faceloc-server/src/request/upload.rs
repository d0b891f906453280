//! What every POST goes through: the check of its key, the reading of its body, and its admission
//! to the queue.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::{FromRequest, Request};
use axum::http::header;
use faceloc::Loader;
use faceloc_formats::starts_like_an_image;
use serde::de::DeserializeOwned;

use super::body;
use super::form::{Parts, SentFile};
use crate::access::KEY_FIELD;
use crate::app::App;
use crate::connections::Client;
use crate::image::Image;
use crate::queue::Ticket;
use crate::refusal::Refusal;

/// The header of a JPEG of up to this size is read in less time than waking a thread takes.
const SMALL_JPEG_BYTES: usize = 2 << 20;
const JPEG_START: &[u8] = b"\xff\xd8\xff";

/// A request that has arrived whole, and has been let in. Its body is a multipart form, or else the
/// image itself, whatever type it claims: curl calls any body a URL-encoded form.
pub struct Upload {
    pub ticket: Ticket,
    /// The fields are those of the query and of the form, without the key.
    parts: Parts,
}

/// An upload whose body may also be a URL-encoded form, as DeepStack's clients send it.
pub struct Form(pub Upload);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Multipart,
    Urlencoded,
    Image,
}

impl FromRequest<Arc<App>> for Upload {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Refusal> {
        let kind = match kind_of(content_type(&request)) {
            Kind::Multipart => Kind::Multipart,
            Kind::Urlencoded | Kind::Image => Kind::Image,
        };
        Self::read(request, kind, app).await
    }
}

impl FromRequest<Arc<App>> for Form {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Refusal> {
        let kind = kind_of(content_type(&request));
        Upload::read(request, kind, app).await.map(Self)
    }
}

impl Upload {
    async fn read(request: Request, kind: Kind, app: &App) -> Result<Self, Refusal> {
        let is_let_in = app.access.lets_in(request.headers())?;
        if !is_let_in && kind == Kind::Image {
            app.access.check_key(None)?;
        }
        app.queue.check_room()?;

        let content_type = content_type(&request).to_owned();
        let (mut head, body) = request.into_parts();
        let client = head.extensions.remove::<Arc<Client>>();
        let client = client.ok_or_else(|| Refusal::internal("the request has no connection"))?;
        client.is_trusted.fetch_or(is_let_in, Relaxed);
        let (bytes, held) = body::read(body, &client, app).await?;
        let mut parts = match kind {
            Kind::Multipart => Parts::of_multipart(bytes, &content_type).await?,
            Kind::Urlencoded if !starts_like_an_image(&bytes) => Parts::of_urlencoded(&bytes)?,
            Kind::Urlencoded | Kind::Image => Parts::of_image(bytes)?,
        };
        let key = parts.take_field(KEY_FIELD);
        if !is_let_in {
            app.access.check_key(key.as_deref().map(str::as_bytes))?;
            client.is_trusted.store(true, Relaxed);
        }
        let query = head.uri.query().unwrap_or_default();
        parts.add_urlencoded(query.as_bytes())?;
        Ok(Self {
            ticket: app.queue.admit(held)?,
            parts,
        })
    }

    /// The fields of the query and of the form.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let text = serde_urlencoded::to_string(&self.parts.fields).map_err(Refusal::internal)?;
        let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(text.as_bytes()));
        serde_path_to_error::deserialize(fields)
            .map_err(|error| Refusal::bad_request("an option is wrong").with_detail(error))
    }

    /// The one image of the request.
    pub async fn image(&mut self, loader: Loader) -> Result<Image, Refusal> {
        let count = self.parts.files.len();
        if count > 1 {
            let cause = format!("the form has {count} files; send one image in each request");
            return Err(Refusal::bad_request(cause));
        }
        Ok(self.images(loader).await?.remove(0))
    }

    /// All the images of the request, of which there is at least one.
    pub async fn images(&mut self, loader: Loader) -> Result<Vec<Image>, Refusal> {
        if self.parts.files.is_empty() {
            return Err(Refusal::bad_request(
                "the request has no image; send its bytes as the body, or as a form's file",
            ));
        }
        let mut images = Vec::new();
        for SentFile { name, bytes } in std::mem::take(&mut self.parts.files) {
            let is_quick = bytes.starts_with(JPEG_START) && bytes.len() <= SMALL_JPEG_BYTES;
            let open = move || Image::open(name, bytes, loader);
            images.push(if is_quick {
                open()?
            } else {
                self.ticket.run_blocking(open).await?
            });
        }
        Ok(images)
    }
}

fn content_type(request: &Request) -> &str {
    let value = request.headers().get(header::CONTENT_TYPE);
    value.and_then(|it| it.to_str().ok()).unwrap_or_default()
}

fn kind_of(content_type: &str) -> Kind {
    let essence = content_type.split(';').next().unwrap_or_default();
    match essence.trim().to_ascii_lowercase().as_str() {
        "multipart/form-data" => Kind::Multipart,
        "application/x-www-form-urlencoded" => Kind::Urlencoded,
        _ => Kind::Image,
    }
}
