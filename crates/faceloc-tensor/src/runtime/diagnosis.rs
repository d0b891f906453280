//! A runtime's own part of the report of `faceloc doctor`.

use crate::error::BackendError;

/// The result of one check.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    /// Whether the check passed.
    pub ok: bool,
    /// What was found.
    pub detail: String,
    /// What the user can do about a check that did not pass.
    pub fix: Option<String>,
}

impl Finding {
    /// A check that passed.
    pub fn good(detail: impl ToString) -> Self {
        Self {
            ok: true,
            detail: detail.to_string(),
            fix: None,
        }
    }

    /// A check that did not pass.
    pub fn bad(detail: impl ToString, fix: Option<String>) -> Self {
        Self {
            ok: false,
            detail: detail.to_string(),
            fix,
        }
    }
}

impl From<BackendError> for Finding {
    fn from(error: BackendError) -> Self {
        Self::bad(error.reason, error.fix)
    }
}

/// What a runtime knows of its driver and libraries, once for programs and once for people.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Diagnosis {
    /// The keys that it adds to the report's JSON.
    #[serde(flatten)]
    pub json: serde_json::Map<String, serde_json::Value>,
    /// The lines that it adds to the report's text, each with its label.
    #[serde(skip)]
    pub lines: Vec<(&'static str, Finding)>,
}
