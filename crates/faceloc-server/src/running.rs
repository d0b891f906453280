//! Starts a server, and stops it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use faceloc_scan::Observer;
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::app::App;
use crate::connections::{Clients, listen, serve_until};
use crate::engines::Engines;
use crate::error::Error;
use crate::metrics::Metrics;
use crate::options::ServeOptions;
use crate::queue::Queue;
use crate::routes;
use crate::signals::signal_to_stop;
use crate::summary::log_engines;
use crate::watcher::Watcher;

/// The server takes this many connections, or twice its queue if that is more.
const USUAL_CONNECTIONS: usize = 1024;

/// The file descriptors that connections leave for the folder of people and the drivers.
const SPARE_FILES: usize = 128;

/// Each thread that serves connections is enough for this many cores.
const CORES_FOR_A_THREAD: usize = 4;
const MOST_THREADS: usize = 8;

/// A wrapper such as `timeout` may pass one signal on twice, so a second counts only after this.
const BEFORE_A_SECOND_SIGNAL: Duration = Duration::from_secs(1);

/// Answers requests until the process gets SIGTERM or Ctrl-C, and then finishes those that it has.
/// A second signal gives those up. The `observer` is told how the search of the known photos goes.
pub fn serve(options: &ServeOptions, observer: &mut dyn Observer) -> Result<(), Error> {
    // What is quick to check comes before the models are loaded.
    let access = Access::new(options.api_key.as_deref(), &options.host)?;
    let runtime = start_runtime(options.settings.threads())?;
    let listener = runtime.block_on(async { listen(options) })?;
    let address = listener.local_addr()?;
    if let Some(known) = &options.known {
        make_folder(known)?;
    }

    let engines = Engines::load(options, observer)?;
    log_engines(&engines, options);
    let people = engines.people.get().ok().cloned();
    let _watcher = people.map(Watcher::start).transpose()?;
    let limits = options.limits;
    let (queue, _workers) = Queue::start(limits, engines.workers(), options.settings.threads())?;
    let clients = Arc::new(Clients::new(
        most_connections(limits.queue),
        limits.held_bytes(),
    ));
    let router = routes::router(Arc::new(App {
        access,
        limits,
        settings: options.settings.clone(),
        clients: clients.clone(),
        engines,
        queue,
        metrics: Metrics::new()?,
    }));

    let signal = runtime.block_on(async { signal_to_stop() })?;
    log::info!("listening on http://{address}");
    let stop = CancellationToken::new();
    let serving = serve_until(
        stop.cancelled(),
        listener,
        router,
        clients,
        limits.client_time,
    );
    runtime.block_on(async {
        tokio::select! {
            () = serving => Ok(()),
            heard = pass_on(signal, &stop) => heard,
        }
    })?;
    // This waits for a face that is being saved, and the drops of the workers and the watcher wait
    // for theirs. No thread may be inside a GPU's driver when the process ends.
    drop(runtime);
    Ok(())
}

/// Cancels `stop` at the first `signal`, and ends at a second.
async fn pass_on(signal: impl Future<Output = ()>, stop: &CancellationToken) -> io::Result<()> {
    signal.await;
    log::info!("stopping, once the requests that have begun are answered");
    stop.cancel();
    sleep(BEFORE_A_SECOND_SIGNAL).await;
    signal_to_stop()?.await;
    Ok(())
}

fn start_runtime(cores: usize) -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .worker_threads(cores.div_ceil(CORES_FOR_A_THREAD).min(MOST_THREADS))
        .thread_name("faceloc-http")
        .enable_all()
        .build()
}

fn make_folder(path: &Path) -> Result<(), Error> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path).map_err(|source| Error::KnownFolder {
        path: path.into(),
        source,
    })?;
    log::warn!("{}: this folder is new, so nobody is known", path.display());
    Ok(())
}

/// Raises the process's limit on open files as far as the connections need, if it may.
fn most_connections(queue: usize) -> usize {
    let wanted = USUAL_CONNECTIONS.max(2 * queue);
    let files = wanted + SPARE_FILES;
    let allowed = rlimit::increase_nofile_limit(files as u64).map_or(files, |it| it as usize);
    wanted.min(allowed.saturating_sub(SPARE_FILES).max(allowed / 2))
}
