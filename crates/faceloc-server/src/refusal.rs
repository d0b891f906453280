//! The answer to a request that has failed: a status, and JSON that says why.

use std::error::Error;
use std::fmt::Display;
use std::io;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use faceloc_blur::CopyError;
use faceloc_formats::{ReadErrorKind, is_shortage};
use faceloc_rows::{Failure, find_cause, with_causes};
use serde::Serialize;
use utoipa::ToSchema;

const MOST_DETAIL_CHARS: usize = 300;

/// Why a request has no result.
#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    /// This may be logged, so it has none of the client's own text.
    cause: String,
    /// More about the cause, which may quote the client. Only the client gets this.
    detail: Option<String>,
    /// The client's name for the image that has failed.
    path: Option<String>,
    /// Whether the same request may work in a moment.
    may_retry: bool,
}

/// The body of every error, as DeepStack's clients expect it too.
#[derive(Serialize, ToSchema)]
#[schema(as = Error)]
pub struct ErrorBody<'a> {
    /// This is always false.
    success: bool,
    /// What is wrong.
    error: String,
    /// The name of the file that has failed, or `-` for a body that is the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self {
            status,
            cause: cause.into(),
            detail: None,
            path: None,
            may_retry: false,
        }
    }

    pub fn bad_request(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn too_large(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }

    /// The server lacks something that only its owner can supply.
    pub fn unavailable(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    /// The server has no room now, and the client should try again.
    pub fn busy(cause: impl Into<String>) -> Self {
        Self {
            may_retry: true,
            ..Self::unavailable(cause)
        }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string())
    }

    /// The refusal for any error that may have come of the engine's.
    pub fn of(error: &(dyn Error + 'static)) -> Self {
        if let Some(of_engine) = find_cause::<faceloc::Error>(error) {
            return Self::of_engine(of_engine);
        }
        if find_cause::<io::Error>(error).is_some_and(is_shortage) {
            return Self::busy(with_causes(error));
        }
        Self::internal(with_causes(error))
    }

    fn of_engine(error: &faceloc::Error) -> Self {
        let Failure { cause, is_shortage } = error.into();
        let of_reading = error.source().and_then(|source| source.downcast_ref());
        let is_past_limit = matches!(of_reading, Some(ReadErrorKind::PastLimit(_)));
        match error {
            _ if is_shortage => Self::busy(cause),
            _ if is_past_limit => Self::too_large(cause),
            faceloc::Error::TooLarge(_) => Self::too_large(cause),
            faceloc::Error::Image { .. } | faceloc::Error::InvalidInput(_) => {
                Self::bad_request(cause)
            }
            faceloc::Error::Device(_) => Self::unavailable(cause),
            _ => Self::internal(cause),
        }
    }

    #[must_use]
    pub fn with_detail(mut self, detail: impl Display) -> Self {
        self.detail = Some(format!("{:.MOST_DETAIL_CHARS$}", detail.to_string()));
        self
    }

    #[must_use]
    pub fn for_file(mut self, path: &str) -> Self {
        self.path = Some(path.into());
        self
    }

    /// What the log may say of it.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl From<faceloc::Error> for Refusal {
    fn from(error: faceloc::Error) -> Self {
        Self::of_engine(&error)
    }
}

impl From<faceloc_people::Error> for Refusal {
    fn from(error: faceloc_people::Error) -> Self {
        use faceloc_people::Error::{FolderGone, OnePersonsFolder, UnusableName};
        match error {
            UnusableName(_) => Self::bad_request(error.to_string()),
            OnePersonsFolder(_) | FolderGone(_) => Self::unavailable(error.to_string()),
            other => Self::of(&other),
        }
    }
}

impl From<CopyError> for Refusal {
    fn from(error: CopyError) -> Self {
        match error {
            CopyError::TooLarge(_) => Self::too_large(error.to_string()),
            CopyError::Search(error) => error.into(),
            // Nothing is written to a disk, so the format cannot hold this image.
            other if !Failure::of(&other).is_shortage => Self::bad_request(other.to_string()),
            other => Self::busy(other.to_string()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = match &self.detail {
            Some(detail) => format!("{}: {detail}", self.cause),
            None => self.cause.clone(),
        };
        let body = ErrorBody {
            success: false,
            error,
            path: self.path.as_deref(),
        };
        let mut response = (self.status, Json(body)).into_response();
        let headers = response.headers_mut();
        if self.may_retry {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // The log takes its cause from here.
        response.extensions_mut().insert(self);
        response
    }
}
