//! The other end of one connection.
//!
//! A connection and the memory for a body are all that a client can hold. At any moment the server
//! either works for a client or *waits* for it: for its request, or for it to take an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Client {
    pub(super) id: u64,
    /// There is none while the server works for the client.
    pub(super) wait: Mutex<Option<Wait>>,
    pub(super) held_bytes: AtomicUsize,
    /// Whether it may still be sending the body of its latest request.
    pub has_unread_body: AtomicBool,
    /// Whether any of its requests has been let in. A form's key is known only at the body's end.
    pub is_trusted: AtomicBool,
    /// Cancelling this closes the connection.
    pub(super) hang_up: CancellationToken,
}

/// The server's wait for a client's next step.
#[derive(Clone, Copy)]
pub struct Wait {
    pub since: Instant,
    /// When the last bytes came from the client.
    pub last_heard: Instant,
    /// The reader of a body times its own wait, so that it can tell the client why it gives up.
    pub is_for_a_body: bool,
}

impl Client {
    /// Notes that the client has to take its answer, if it has one, and begin a request.
    pub fn wait_for_request(&self) {
        self.start_waiting(false);
    }

    pub fn wait_for_body(&self) {
        self.start_waiting(true);
    }

    /// Notes that the next step is the server's.
    pub fn stop_waiting(&self) {
        *self.wait.lock() = None;
    }

    pub(super) fn note_bytes(&self) {
        if let Some(wait) = &mut *self.wait.lock() {
            wait.last_heard = Instant::now();
        }
    }

    fn start_waiting(&self, is_for_a_body: bool) {
        let now = Instant::now();
        *self.wait.lock() = Some(Wait {
            since: now,
            last_heard: now,
            is_for_a_body,
        });
    }
}

/// Some of the memory for bodies, which a client holds until this is dropped.
pub struct HeldBytes {
    pub(super) client: Arc<Client>,
    permits: Option<OwnedSemaphorePermit>,
}

impl HeldBytes {
    pub fn none(client: Arc<Client>) -> Self {
        Self {
            client,
            permits: None,
        }
    }

    pub(super) fn add(&mut self, more: OwnedSemaphorePermit) {
        self.client
            .held_bytes
            .fetch_add(more.num_permits(), Relaxed);
        match &mut self.permits {
            Some(permits) => permits.merge(more),
            None => self.permits = Some(more),
        }
    }
}

impl Drop for HeldBytes {
    fn drop(&mut self) {
        if let Some(permits) = &self.permits {
            let bytes = permits.num_permits();
            self.client.held_bytes.fetch_sub(bytes, Relaxed);
        }
    }
}
