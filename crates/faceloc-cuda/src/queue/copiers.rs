//! The threads that copy pixels into pinned memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, TryLockError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::program::Helpers;

/// More threads than this only compete for the memory bus.
const MOST_THREADS: usize = 16;

/// With fewer threads than this, one caller keeps them busy, and a second would only take a core
/// from them.
const THREADS_FOR_TWO_CALLERS: usize = 4;

/// Calls from different threads within this time mean that the cores have other work, such as
/// decoding.
const CROWDED_WITHIN: Duration = Duration::from_millis(20);

/// Waking a thread takes a system call, so each thread wakes only this many.
const WOKEN_BY_EACH: usize = 3;

/// Waking the helpers takes longer than staging a slice. So where frames follow each other within
/// this time, a few helpers stay awake for as long again. A camera's frames are further apart.
const STAY_AWAKE: Duration = Duration::from_millis(1);
const MOST_AWAKE: usize = 7;

pub struct Copiers {
    threads: usize,
    /// The pool starts on first use, and this holds `None` if it could not.
    pool: OnceLock<Option<Pool>>,
    last_call: Mutex<Option<(ThreadId, Instant)>>,
}

impl Copiers {
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.min(MOST_THREADS),
            pool: OnceLock::new(),
            last_call: Mutex::default(),
        }
    }

    /// Whether there are enough threads for two callers to use at once.
    pub fn serve_two_callers(&self) -> bool {
        self.threads >= THREADS_FOR_TWO_CALLERS
    }

    /// The helpers for this thread's batch of `images`, or `None` if it should copy them alone.
    pub fn helpers(&self, images: usize) -> Option<&dyn Helpers> {
        // A worker of any rayon pool would take up other jobs while it waits for this one. Such a
        // job could ask for the slot that the worker holds, and then wait forever.
        if self.threads < 2
            || rayon::current_thread_index().is_some()
            || (images == 1 && self.is_crowded())
        {
            return None;
        }
        let pool = self.pool.get_or_init(|| Pool::start(self.threads - 1));
        Some(pool.as_ref()?)
    }

    /// Notes a call, and tells whether another thread has just made one.
    fn is_crowded(&self) -> bool {
        let caller = thread::current().id();
        let now = Instant::now();
        let last = self
            .last_call
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace((caller, now));
        last.is_some_and(|(last, then)| last != caller && now - then < CROWDED_WITHIN)
    }
}

struct Pool {
    threads: ThreadPool,
    watch: Arc<Watch>,
}

/// What the helpers that stay awake look at.
struct Watch {
    start: Instant,
    /// The microseconds from `start` to when work last began or ended.
    last_work: AtomicUsize,
    awake: AtomicUsize,
    /// The work under way. A helper holds a lock while it takes part.
    work: RwLock<Option<&'static Help<'static>>>,
    /// How often work has been put there.
    offers: AtomicUsize,
    /// One caller at a time has the helpers that are awake.
    turn: Mutex<()>,
}

type Help<'a> = dyn Fn() + Sync + 'a;

/// Takes the work back when it is dropped, and waits for the helpers that are at it.
struct Offer<'a>(&'a Watch);

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        self.0.set_work(None);
    }
}

impl Pool {
    fn start(threads: usize) -> Option<Self> {
        let builder = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|n| format!("faceloc-copy-{n}"));
        let watch = Watch {
            start: Instant::now(),
            last_work: AtomicUsize::new(0),
            awake: AtomicUsize::new(0),
            work: RwLock::new(None),
            offers: AtomicUsize::new(0),
            turn: Mutex::new(()),
        };
        Some(Self {
            threads: builder.build().ok()?,
            watch: Arc::new(watch),
        })
    }

    fn keep_some_awake(&self) {
        let wanted = MOST_AWAKE.min(self.threads.current_num_threads() / 2);
        for _ in self.watch.awake.fetch_max(wanted, Ordering::Relaxed)..wanted {
            let watch = self.watch.clone();
            self.threads.spawn(move || watch.stay_awake());
        }
    }
}

impl Watch {
    /// Takes part in all work, until there has been none for a while.
    fn stay_awake(&self) {
        let mut seen = 0;
        while self.has_just_worked() {
            let offers = self.offers.load(Ordering::Acquire);
            if offers != seen
                && let Ok(work) = self.work.try_read()
                && let Some(help) = *work
            {
                // The leader does what is left undone, and so meets the same panic.
                let _ = catch_unwind(AssertUnwindSafe(help));
            }
            seen = offers;
            std::hint::spin_loop();
        }
        self.awake.fetch_sub(1, Ordering::Relaxed);
    }

    /// Has the helpers that are awake call `help` while `lead` runs. Unlike a job for the pool, that
    /// takes no system call.
    fn offer(&self, help: &Help<'_>, lead: &mut dyn FnMut()) {
        // SAFETY: the work is taken back before this function returns or unwinds, and that waits for
        // every helper that is using it.
        let lasting = unsafe { std::mem::transmute::<&Help<'_>, &'static Help<'static>>(help) };
        let _offer = Offer(self);
        self.set_work(Some(lasting));
        self.offers.fetch_add(1, Ordering::Release);
        lead();
    }

    fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        match self.turn.try_lock() {
            Ok(turn) => Some(turn),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    fn note_work(&self) {
        self.last_work.store(self.now(), Ordering::Relaxed);
    }

    fn set_work(&self, work: Option<&'static Help<'static>>) {
        *self.work.write().unwrap_or_else(PoisonError::into_inner) = work;
    }

    fn now(&self) -> usize {
        self.start.elapsed().as_micros() as usize
    }

    fn has_just_worked(&self) -> bool {
        let last_work = self.last_work.load(Ordering::Relaxed);
        self.now().wrapping_sub(last_work) < STAY_AWAKE.as_micros() as usize
    }
}

impl Helpers for Pool {
    fn share(&self, most: usize, help: &(dyn Fn() + Sync), lead: &mut dyn FnMut()) {
        let follows_closely = self.watch.has_just_worked();
        let count = most.min(self.threads.current_num_threads());
        self.watch.note_work();
        let turn = self.watch.take_turn();
        let awake = match turn {
            Some(_) => self.watch.awake.load(Ordering::Relaxed),
            None => 0,
        };
        // With half of the helpers that would be of use, the bus still sets the pace.
        let to_wake = if 2 * awake > count { 0 } else { count - awake };
        self.threads.in_place_scope(|scope| {
            wake(scope, to_wake, help);
            match turn {
                Some(_) => self.watch.offer(help, lead),
                None => lead(),
            }
        });
        self.watch.note_work();
        // Long work needs the whole pool, and waking that takes a small part of its time.
        if follows_closely && most <= MOST_THREADS {
            self.keep_some_awake();
        }
    }
}

/// Has so many threads call `help`. The first few wake the others.
fn wake<'a>(scope: &Scope<'a>, mut count: usize, help: &'a (dyn Fn() + Sync)) {
    for branches in (1..=WOKEN_BY_EACH.min(count)).rev() {
        let in_branch = count / branches;
        count -= in_branch;
        scope.spawn(move |scope| {
            wake(scope, in_branch - 1, help);
            help();
        });
    }
}
