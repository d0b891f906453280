//! Ends long calls early, when another thread asks for it or the user presses Ctrl-C.
//!
//! Each thread has a current [`CancelToken`]. Long work calls [`check`] as it goes, and hands
//! [`current_flag`] to the threads that work for it.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::error::Error;

/// The least time between two polls. A poll can be slow, since Python has to wait for its
/// interpreter's lock, so a call that is shorter than this never polls.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// How long a thread that waits for another thread or a process may sleep between two checks.
#[cfg(any(feature = "download", test))]
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// Lets one thread stop the searches, landmarks, encodings and downloads of another.
///
/// Make the calls inside [`run`](Self::run), and give a clone of the token to whoever may
/// [`cancel`](Self::cancel) them. A cancelled call returns [`Error::Cancelled`], and its detector
/// can be used again at once. A token stays cancelled, so make a new one for each job.
///
/// ```no_run
/// use std::{thread, time::Duration};
///
/// use faceloc::{CancelToken, Error, Model};
///
/// let image = faceloc::load_image("crowd.jpg")?;
/// let token = CancelToken::new();
///
/// let timer = token.clone();
/// thread::spawn(move || {
///     thread::sleep(Duration::from_secs(2));
///     timer.cancel();
/// });
///
/// match token.run(|| faceloc::face_locations(&image, 2, Model::Cnn)) {
///     Ok(faces) => println!("{} faces", faces.len()),
///     Err(Error::Cancelled) => println!("gave up after two seconds"),
///     Err(error) => return Err(error),
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<Shared>);

/// What the clones of a token share.
#[derive(Debug, Default)]
struct Shared {
    is_cancelled: Arc<AtomicBool>,
    /// The tokens of nested runs, which are cancelled together with this one.
    followers: Mutex<Vec<Weak<Shared>>>,
}

impl CancelToken {
    /// Makes a token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the calls that run under this token, now and later. It does not wait for them to end.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        let followers = std::mem::take(&mut *self.followers());
        for follower in followers.iter().filter_map(Weak::upgrade) {
            Self(follower).cancel();
        }
    }

    /// Whether this token, or a clone of it, has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
    }

    /// Runs `work` on this thread, with every faceloc call in it under this token.
    ///
    /// A thread that `work` starts is not covered, and needs a `run` of its own. Runs can be
    /// nested, and then each of their tokens stops the innermost.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let token = match current_token() {
            Some(outer) => Self::cancelled_with_either(self, &outer),
            None => self.clone(),
        };
        let _restore = RestoreToken(replace_current_token(Some(token)));
        work()
    }

    fn cancelled_with_either(first: &Self, second: &Self) -> Self {
        let follower = Self::new();
        first.add_follower(&follower);
        second.add_follower(&follower);
        follower
    }

    fn add_follower(&self, follower: &Self) {
        let mut followers = self.followers();
        followers.retain(|earlier| earlier.strong_count() > 0);
        followers.push(Arc::downgrade(&follower.0));
        drop(followers);
        // `cancel` may have gone through the list before the follower was in it.
        if self.is_cancelled() {
            follower.cancel();
        }
    }

    fn followers(&self) -> MutexGuard<'_, Vec<Weak<Shared>>> {
        self.0
            .followers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// A function that is asked from time to time whether to stop, and the token that it cancels.
#[derive(Clone)]
struct Poller {
    should_stop: fn() -> bool,
    last_polled: Instant,
    token: CancelToken,
}

// A C program may call faceloc while a thread is ending and these are gone, hence `try_with`.
thread_local! {
    static TOKEN: RefCell<Option<CancelToken>> = const { RefCell::new(None) };
    static POLLER: RefCell<Option<Poller>> = const { RefCell::new(None) };
}

/// Puts the thread's earlier token back when it is dropped, also by a panic.
struct RestoreToken(Option<CancelToken>);

impl Drop for RestoreToken {
    fn drop(&mut self) {
        replace_current_token(self.0.take());
    }
}

/// Puts the thread's earlier poller back when it is dropped, also by a panic.
struct RestorePoller(Option<Poller>);

impl Drop for RestorePoller {
    fn drop(&mut self) {
        POLLER.set(self.0.take());
    }
}

fn current_token() -> Option<CancelToken> {
    TOKEN.try_with(|token| token.borrow().clone()).ok()?
}

fn replace_current_token(token: Option<CancelToken>) -> Option<CancelToken> {
    TOKEN.try_with(|current| current.replace(token)).ok()?
}

/// Runs `work`, and cancels its faceloc calls once `should_stop` has returned true.
///
/// This is how Python's Ctrl-C works: only this thread can run Python's signal handlers, so the
/// calls themselves poll `should_stop` on this thread.
pub fn cancel_when<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    let token = CancelToken::new();
    let poller = Poller {
        should_stop,
        last_polled: Instant::now(),
        token: token.clone(),
    };
    let _restore = RestorePoller(POLLER.replace(Some(poller)));
    token.run(work)
}

/// Fails if this thread's call has been cancelled.
pub fn check() -> Result<(), Error> {
    poll_if_due();
    match current_token() {
        Some(token) if token.is_cancelled() => Err(Error::Cancelled),
        _ => Ok(()),
    }
}

/// The flag that is set when this thread's call is cancelled, for the threads that work for it.
///
/// Ctrl-C sets the flag only when the calling thread reaches a [`check`].
pub(crate) fn current_flag() -> Option<Arc<AtomicBool>> {
    Some(current_token()?.0.is_cancelled.clone())
}

fn poll_if_due() {
    // The poller is copied out, since a signal handler that the poll runs may call faceloc itself.
    let Ok(Some(mut poller)) = POLLER.try_with(|poller| poller.borrow().clone()) else {
        return;
    };
    if poller.token.is_cancelled() || poller.last_polled.elapsed() < POLL_INTERVAL {
        return;
    }
    if (poller.should_stop)() {
        poller.token.cancel();
    }
    poller.last_polled = Instant::now();
    POLLER.set(Some(poller));
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;
    use std::thread;

    use super::*;

    #[test]
    fn a_token_stops_only_what_runs_under_it() {
        let token = CancelToken::new();
        token.run(|| {
            let flag = current_flag().unwrap();
            assert!(check().is_ok());
            thread::scope(|scope| scope.spawn(|| token.cancel()).join().unwrap());
            assert!(matches!(check(), Err(Error::Cancelled)));
            assert!(flag.load(Ordering::SeqCst));
        });
        assert!(check().is_ok());
        assert!(current_flag().is_none());
    }

    #[test]
    fn an_outer_token_stops_an_inner_run() {
        let outer = CancelToken::new();
        let inner = CancelToken::new();
        outer.run(|| {
            inner.run(|| {
                let flag = current_flag().unwrap();
                outer.cancel();
                assert!(flag.load(Ordering::SeqCst));
            });
            assert!(inner.run(check).is_err());
        });
        assert!(!inner.is_cancelled());
    }

    #[test]
    fn an_inner_token_leaves_the_outer_run_going() {
        let inner = CancelToken::new();
        inner.cancel();
        CancelToken::new().run(|| {
            assert!(inner.run(check).is_err());
            assert!(check().is_ok());
        });
    }

    #[test]
    fn a_panic_ends_a_run() {
        let token = CancelToken::new();
        token.cancel();
        assert!(catch_unwind(|| token.run(|| panic!("in the work"))).is_err());
        assert!(check().is_ok());
    }

    #[test]
    fn a_poll_stops_a_long_call_and_not_a_short_one() {
        let work = || {
            let started = Instant::now();
            while CancelToken::new().run(check).is_ok() {
                thread::sleep(LONGEST_SLEEP);
            }
            assert!(check().is_err());
            started.elapsed()
        };
        assert!(cancel_when(|| true, work) >= POLL_INTERVAL / 2);
        assert!(check().is_ok());
    }
}
