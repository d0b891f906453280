//! Accepts connections and speaks HTTP/1.1 on them, until the server is told to stop.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::select;
use tokio::time::sleep;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use super::client::{Client, Wait};
use super::clients::Clients;

const MOST_HEADER_BYTES: usize = 64 << 10;

/// How often the waits for clients are compared with their limit.
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);

/// After the signal to stop, the requests that are already on their way get this long to arrive.
const LAST_ARRIVALS: Duration = Duration::from_millis(100);

/// From then on, a client that sends nothing for this long is hung up on, unless it is taking a
/// large answer. The system's buffers hide how that goes.
const LONGEST_STALL: Duration = Duration::from_secs(5);

/// The wait before the next try, when the system has refused a connection its file descriptor.
const AFTER_A_REFUSAL: Duration = Duration::from_millis(10);

/// Serves until `stop` ends, and then until every request that has begun is answered.
pub async fn serve_until(
    stop: impl Future<Output = ()>,
    listener: TcpListener,
    router: Router,
    clients: Arc<Clients>,
    patience: Duration,
) {
    let connections = Connections {
        router,
        clients,
        tasks: TaskTracker::new(),
        closing: CancellationToken::new(),
    };
    let is_overdue =
        |_: &Client, wait: Wait| !wait.is_for_a_body && wait.since.elapsed() >= patience;
    let last_arrivals = async {
        stop.await;
        sleep(LAST_ARRIVALS).await;
    };
    select! {
        () = last_arrivals => {}
        never = connections.accept(listener) => match never {},
        never = connections.keep_hanging_up(is_overdue) => match never {},
    }

    connections.closing.cancel();
    connections.tasks.close();
    let has_stalled = |client: &Client, wait: Wait| {
        let is_taking_an_answer = !wait.is_for_a_body && client.held_bytes.load(Relaxed) > 0;
        let is_silent = wait.last_heard.elapsed() >= LONGEST_STALL;
        is_overdue(client, wait) || (is_silent && !is_taking_an_answer)
    };
    select! {
        () = connections.tasks.wait() => {}
        never = connections.keep_hanging_up(has_stalled) => match never {},
    }
}

#[derive(Clone)]
struct Connections {
    router: Router,
    clients: Arc<Clients>,
    tasks: TaskTracker,
    /// Once this is cancelled, each connection ends after the request that it has.
    closing: CancellationToken,
}

impl Connections {
    async fn accept(&self, listener: TcpListener) -> Infallible {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let client = self.clients.add();
                    self.tasks.spawn(self.clone().serve_one(stream, client));
                }
                Err(error) => {
                    log::debug!("cannot accept a connection: {error}");
                    if faceloc_formats::is_shortage(&error) {
                        self.clients.hang_up_on_slowest();
                    }
                    sleep(AFTER_A_REFUSAL).await;
                }
            }
        }
    }

    async fn keep_hanging_up(&self, is_too_long: impl Fn(&Client, Wait) -> bool) -> Infallible {
        loop {
            sleep(BETWEEN_CHECKS).await;
            self.clients.hang_up_where(&is_too_long);
        }
    }

    async fn serve_one(self, mut stream: TcpStream, client: Arc<Client>) {
        // Otherwise the end of an answer may wait for the client to acknowledge its start.
        let _ = stream.set_nodelay(true);
        let talk = async {
            let has_ended_well = self.answer_requests(&mut stream, &client).await;
            if !has_ended_well || client.has_unread_body.load(Relaxed) {
                client.wait_for_request();
                discard_the_rest(&mut stream).await;
            }
        };
        client.hang_up.run_until_cancelled(talk).await;
        self.clients.hang_up_on(&client);
    }

    /// Returns whether the client has kept to HTTP.
    async fn answer_requests(&self, stream: &mut TcpStream, client: &Arc<Client>) -> bool {
        let router = self.router.clone();
        let stream = InspectReader::new(stream, |_| client.note_bytes());
        let client = client.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(client.clone());
            router.clone().call(request)
        });
        let mut builder = http1::Builder::new();
        builder.max_header_size(MOST_HEADER_BYTES);
        builder.header_read_timeout(None);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if let Some(ended) = self.closing.run_until_cancelled(connection.as_mut()).await {
            return ended.is_ok();
        }
        connection.as_mut().graceful_shutdown();
        connection.await.is_ok()
    }
}

/// Most clients send a whole request before they read. Closing the connection on one that is still
/// sending would give it a broken pipe, and not the refusal.
async fn discard_the_rest(stream: &mut TcpStream) {
    let _ = stream.shutdown().await;
    let _ = copy(stream, &mut sink()).await;
}
