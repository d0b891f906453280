//! The relay's record of what went wrong. ffmpeg sees only that a connection has failed, and not
//! why.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::address::Server;
use super::error::RelayError;
use super::http::HttpHead;

const FIRST_ERROR_STATUS: u16 = 400;
const UNAUTHORIZED: u16 = 401;
const RANGE_NOT_SATISFIABLE: u16 = 416;

/// What has gone wrong between the relay and its servers. All clones share one record.
#[derive(Clone, Default)]
pub struct RelayFailures(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    last: Option<String>,
    refused_certificate: Option<String>,
    missed_part: Option<String>,
}

impl RelayFailures {
    /// Why the last request failed, if it did.
    pub fn last(&self) -> Option<String> {
        self.record().last.clone()
    }

    /// Why a server's certificate was refused, if any was.
    pub fn refused_certificate(&self) -> Option<String> {
        self.record().refused_certificate.clone()
    }

    /// Why a part of the stream is missing, if any is. ffmpeg passes over such a segment in
    /// silence.
    pub fn missed_part(&self) -> Option<String> {
        self.record().missed_part.clone()
    }

    pub(super) fn add_error(&self, error: &RelayError) {
        let message = Some(error.to_string());
        let mut record = self.record();
        if matches!(error, RelayError::Untrusted { .. }) {
            record.refused_certificate = message.clone();
        }
        record.missed_part = message.clone();
        record.last = message;
    }

    pub(super) fn add_response(&self, server: &Server, response: &HttpHead) {
        let status = response.status();
        let mut record = self.record();
        // A range that starts at the end of a file is no failure.
        if status < FIRST_ERROR_STATUS || status == RANGE_NOT_SATISFIABLE {
            record.last = None;
            return;
        }
        let (_version, status_text) = response.first_line.split_once(' ').unwrap_or_default();
        let message = Some(format!("{server} answers {status_text}"));
        // ffmpeg sends its password only once it is asked for it, and then gets that part after
        // all.
        if status != UNAUTHORIZED {
            record.missed_part = message.clone();
        }
        record.last = message;
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_responses(statuses: &[&str]) -> RelayFailures {
        let server = Server {
            host: "127.0.0.1".into(),
            port: 80,
        };
        let failures = RelayFailures::default();
        for status in statuses {
            failures.add_response(&server, &HttpHead::new(format!("HTTP/1.1 {status}")));
        }
        failures
    }

    #[test]
    fn a_missing_segment_is_remembered_and_a_request_for_a_password_is_not() {
        let failures = after_responses(&["404 Not Found", "200 OK"]);
        assert_eq!(failures.last(), None);
        let cause = failures.missed_part().unwrap();
        assert_eq!(cause, "127.0.0.1:80 answers 404 Not Found");

        let failures = after_responses(&["401 Unauthorized", "200 OK", "416 Beyond"]);
        assert_eq!(failures.missed_part(), None);
    }
}
