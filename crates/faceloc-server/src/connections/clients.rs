//! Keeps slow clients from holding up others.
//!
//! When connections or memory run short, the client that has been waited for longest loses its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::client::{Client, HeldBytes, Wait};
use crate::refusal::Refusal;

/// A client that has been waited for less than this is not slow, and keeps its memory.
const SLOW: Duration = Duration::from_secs(1);

/// The memory of a client that has been hung up on is free long before this.
const TIME_TO_FREE: Duration = Duration::from_secs(1);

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
        self.connected.lock().len()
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
        client.wait_for_request();
        self.connected.lock().insert(client.id, client.clone());
        client
    }

    /// Forgets a client, and closes its connection if that is still open.
    pub(super) fn hang_up_on(&self, client: &Client) {
        self.connected.lock().remove(&client.id);
        client.hang_up.cancel();
    }

    pub(super) fn hang_up_on_slowest(&self) {
        if let Some((client, _)) = self.waited_for().first() {
            self.hang_up_on(client);
        }
    }

    pub(super) fn hang_up_where(&self, is_too_long: impl Fn(&Client, Wait) -> bool) {
        for (client, wait) in self.waited_for() {
            if is_too_long(&client, wait) {
                self.hang_up_on(&client);
            }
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
    /// any. Those that have not shown the key lose theirs first.
    fn take_from_the_slow(&self, bytes: usize, taker: &Client) -> bool {
        let mut waits = self.waited_for();
        waits.sort_by_cached_key(|(client, _)| client.is_trusted.load(Relaxed));
        let mut taken = 0;
        for (client, wait) in waits {
            let held = client.held_bytes.load(Relaxed);
            if wait.since.elapsed() >= SLOW && taken < bytes && held > 0 && client.id != taker.id {
                self.hang_up_on(&client);
                taken += held;
            }
        }
        taken > 0
    }

    /// The clients that the server is waiting for, the slowest first.
    fn waited_for(&self) -> Vec<(Arc<Client>, Wait)> {
        let with_wait = |client: &Arc<Client>| Some((client.clone(), (*client.wait.lock())?));
        let mut waits: Vec<_> = self
            .connected
            .lock()
            .values()
            .filter_map(with_wait)
            .collect();
        waits.sort_by_key(|(_, wait)| wait.since);
        waits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_been_waited_for(client: &Client, seconds: u64) {
        client.wait_for_body();
        client.wait.lock().as_mut().unwrap().since -= Duration::from_secs(seconds);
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

    #[tokio::test]
    async fn a_client_without_the_key_loses_its_memory_first() {
        let clients = Clients::new(9, 100);
        let [trusted, stranger] = [(); 2].map(|()| clients.add());
        trusted.is_trusted.store(true, Relaxed);
        has_been_waited_for(&trusted, 3);
        has_been_waited_for(&stranger, 2);
        let mut held = [&trusted, &stranger].map(|client| HeldBytes::none(client.clone()));
        for bytes in &mut held {
            clients.hold(bytes, 50).await.unwrap();
        }
        assert!(clients.take_from_the_slow(1, &clients.add()));
        assert!(stranger.hang_up.is_cancelled() && !trusted.hang_up.is_cancelled());
    }
}
