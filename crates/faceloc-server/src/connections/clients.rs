//! Keeps slow clients from holding up others.
//!
//! A connection and the memory for its body are all that a client can hold. At any moment the
//! server either works for a client or *waits* for it: for its request, or for it to take an
//! answer. When connections or memory run short, the client that has been waited for longest loses
//! its own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::refusal::Refusal;

/// A client that has been waited for less than this is not slow, and keeps its memory.
const SLOW: Duration = Duration::from_secs(1);

/// The memory of a client that has been hung up on is free long before this.
const TIME_TO_FREE: Duration = Duration::from_secs(1);

/// The other end of one connection.
#[derive(Default)]
pub struct Client {
    id: u64,
    /// Since when the server has been waiting for it, unless the server is working for it.
    waited_for_since: Mutex<Option<Instant>>,
    held_bytes: AtomicUsize,
    /// Whether it may still be sending the body of its latest request.
    pub has_unread_body: AtomicBool,
    /// Cancelling this closes the connection.
    pub(super) hang_up: CancellationToken,
}

impl Client {
    /// Notes that the next step is the client's.
    pub fn start_waiting(&self) {
        *locked(&self.waited_for_since) = Some(Instant::now());
    }

    /// Notes that the next step is the server's.
    pub fn stop_waiting(&self) {
        *locked(&self.waited_for_since) = None;
    }
}

/// Some of the memory for bodies, which a client holds until this is dropped.
pub struct HeldBytes {
    client: Arc<Client>,
    permits: Option<OwnedSemaphorePermit>,
}

impl HeldBytes {
    pub fn none(client: Arc<Client>) -> Self {
        Self {
            client,
            permits: None,
        }
    }

    fn add(&mut self, more: OwnedSemaphorePermit) {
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

/// All the clients that are connected.
pub struct Clients {
    connected: Mutex<HashMap<u64, Arc<Client>>>,
    next_id: AtomicU64,
    pub most_connections: usize,
    most_bytes: usize,
    /// It has a permit for each byte that is free.
    memory: Arc<Semaphore>,
}

impl Clients {
    pub fn new(most_connections: usize, most_bytes: usize) -> Self {
        Self {
            connected: Mutex::default(),
            next_id: AtomicU64::new(0),
            most_connections,
            most_bytes,
            memory: Arc::new(Semaphore::new(most_bytes)),
        }
    }

    pub fn count(&self) -> usize {
        locked(&self.connected).len()
    }

    pub fn held_bytes(&self) -> usize {
        self.most_bytes - self.memory.available_permits()
    }

    /// Adds the client of a new connection, in place of another if there are too many.
    pub(super) fn add(&self) -> Arc<Client> {
        if self.count() >= self.most_connections {
            self.hang_up_on_slowest();
        }
        let client = Arc::new(Client {
            id: self.next_id.fetch_add(1, Relaxed),
            ..Client::default()
        });
        client.start_waiting();
        locked(&self.connected).insert(client.id, client.clone());
        client
    }

    /// Forgets a client, and closes its connection if that is still open.
    pub(super) fn hang_up_on(&self, client: &Client) {
        locked(&self.connected).remove(&client.id);
        client.hang_up.cancel();
    }

    pub(super) fn hang_up_on_slowest(&self) {
        if let Some(client) = self.slower_than(Duration::ZERO).first() {
            self.hang_up_on(client);
        }
    }

    pub(super) fn hang_up_on_slower_than(&self, patience: Duration) {
        for client in self.slower_than(patience) {
            self.hang_up_on(&client);
        }
    }

    /// Lets a client hold some more `bytes`, if need be at the cost of slow clients.
    pub async fn hold(&self, held: &mut HeldBytes, bytes: usize) -> Result<(), Refusal> {
        let no_room = || {
            let megabytes = self.most_bytes >> 20;
            Refusal::busy(format!(
                "the server holds its limit of {megabytes} MB of images; try again"
            ))
        };
        let count = u32::try_from(bytes).map_err(|_| no_room())?;
        if let Ok(permits) = self.memory.clone().try_acquire_many_owned(count) {
            held.add(permits);
            return Ok(());
        }
        if !self.take_from_the_slow(bytes, &held.client) {
            return Err(no_room());
        }
        let freed = timeout(TIME_TO_FREE, self.memory.clone().acquire_many_owned(count)).await;
        held.add(freed.ok().and_then(Result::ok).ok_or_else(no_room)?);
        Ok(())
    }

    /// Hangs up on slow clients until they have lost so many `bytes`. Returns whether they had
    /// any.
    fn take_from_the_slow(&self, bytes: usize, taker: &Client) -> bool {
        let mut taken = 0;
        for client in self.slower_than(SLOW) {
            let held = client.held_bytes.load(Relaxed);
            if taken < bytes && held > 0 && client.id != taker.id {
                self.hang_up_on(&client);
                taken += held;
            }
        }
        taken > 0
    }

    /// The clients that have been waited for at least so long, the slowest first.
    fn slower_than(&self, patience: Duration) -> Vec<Arc<Client>> {
        let mut slow = Vec::new();
        for client in locked(&self.connected).values() {
            let since = *locked(&client.waited_for_since);
            if since.is_some_and(|since| since.elapsed() >= patience) {
                slow.push((since, client.clone()));
            }
        }
        slow.sort_by_key(|&(since, _)| since);
        slow.into_iter().map(|(_, client)| client).collect()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_been_waited_for(client: &Client, seconds: u64) {
        let since = Instant::now() - Duration::from_secs(seconds);
        *locked(&client.waited_for_since) = Some(since);
    }

    #[test]
    fn a_new_connection_replaces_the_slowest_and_never_one_that_is_being_served() {
        let clients = Clients::new(3, 0);
        let [served, slow, slowest] = [(); 3].map(|()| clients.add());
        served.stop_waiting();
        has_been_waited_for(&slow, 2);
        has_been_waited_for(&slowest, 3);
        let new = clients.add();
        let is_gone = [served, slow, slowest, new].map(|client| client.hang_up.is_cancelled());
        assert_eq!(is_gone, [false, false, true, false]);
        assert_eq!(clients.count(), 3);
    }

    #[tokio::test]
    async fn memory_is_taken_from_a_slow_client_but_not_from_a_quick_one() {
        let clients = Clients::new(9, 100);
        let first = clients.add();
        let mut of_first = HeldBytes::none(first.clone());
        clients.hold(&mut of_first, 80).await.unwrap();
        let mut of_second = HeldBytes::none(clients.add());
        first.stop_waiting();
        assert!(clients.hold(&mut of_second, 30).await.is_err());

        has_been_waited_for(&first, 2);
        tokio::spawn(async move {
            first.hang_up.cancelled().await;
            drop(of_first);
        });
        clients.hold(&mut of_second, 30).await.unwrap();
        assert_eq!(clients.held_bytes(), 30);
    }
}
