//! Where the leader of a team puts up one task after another, and its members take pieces of them.
//!
//! A word that many cores write takes microseconds to pass among them, and a lock that they wait
//! for puts them to sleep. So each member writes only words of its own, until it has run out of
//! work.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::waiting::{OwnLines, locked, wait_until};
use crate::buffer::Buffer;

/// Does the piece with a number, in some scratch memory.
type Work<'a> = dyn Fn(usize, &mut Buffer) + Sync + 'a;

struct Task<'a> {
    work: &'a Work<'a>,
    pieces: usize,
}

pub struct Board {
    /// The leader has the first.
    seats: Vec<Seat>,
    news: OwnLines<News>,
    /// What a helper has panicked with.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// What the leader writes, and the helpers watch.
#[derive(Default)]
struct News {
    /// The task under way, or null. It lies on the leader's stack.
    task: AtomicPtr<Task<'static>>,
    /// How many tasks have been put up.
    tasks: AtomicUsize,
    is_over: AtomicBool,
}

#[derive(Default)]
struct Seat {
    is_filled: AtomicBool,
    /// Whether its helper may be reading the task.
    is_at_work: OwnLines<AtomicBool>,
    /// How many pieces of its share have been taken.
    taken: OwnLines<AtomicUsize>,
    scratch: OwnLines<Mutex<Buffer>>,
}

/// Takes a task down when it is dropped, also by a panic, and waits for those at work on it.
struct PutUp<'a>(&'a Board);

impl Drop for PutUp<'_> {
    fn drop(&mut self) {
        self.0.news.task.store(std::ptr::null_mut(), SeqCst);
        let seats = &self.0.seats;
        wait_until(|| !seats.iter().any(|seat| seat.is_at_work.load(SeqCst)));
    }
}

/// The pieces that the member in a seat starts on.
pub fn share_of(seat: usize, pieces: usize, seats: usize) -> Range<usize> {
    seat * pieces / seats..(seat + 1) * pieces / seats
}

impl Board {
    /// There is a seat for each `scratch`.
    pub fn new(scratch: Vec<Buffer>) -> Self {
        let seat = |buffer| Seat {
            scratch: OwnLines(Mutex::new(buffer)),
            ..Seat::default()
        };
        Self {
            seats: scratch.into_iter().map(seat).collect(),
            news: OwnLines::default(),
            panic: Mutex::default(),
        }
    }

    pub fn seats(&self) -> usize {
        self.seats.len()
    }

    /// The leader, and the helpers that have come so far.
    pub fn members(&self) -> usize {
        let is_filled = |seat: &&Seat| seat.is_filled.load(Relaxed);
        1 + self.seats.iter().filter(is_filled).count()
    }

    /// Puts up a task, takes part in it, and returns once all its pieces are done.
    ///
    /// # Safety
    /// No other call of this is under way on the same board.
    pub unsafe fn lead(&self, pieces: usize, work: &Work<'_>) {
        for seat in &self.seats {
            seat.taken.store(0, Relaxed);
        }
        let task = Task { work, pieces };
        let put_up = PutUp(self);
        let lasting = std::ptr::from_ref(&task).cast_mut().cast();
        self.news.task.store(lasting, Release);
        self.news.tasks.fetch_add(1, Release);
        self.take_pieces(0, &task);
        drop(put_up);

        let panic = locked(&self.panic).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    /// Sends the helpers away, and gives back the scratch memory of each seat.
    pub fn dismiss(&self) -> impl Iterator<Item = Buffer> {
        self.news.is_over.store(true, Release);
        let take = |seat: &Seat| std::mem::take(&mut *locked(&seat.scratch));
        self.seats.iter().map(take)
    }

    pub fn is_over(&self) -> bool {
        self.news.is_over.load(Acquire)
    }

    /// Takes part in every task until the team is dismissed, from the seat with this number.
    pub fn help(&self, number: usize) {
        let tasks = &self.news.tasks;
        let mut seen = 0;
        loop {
            wait_until(|| tasks.load(Acquire) != seen || self.is_over());
            if self.is_over() {
                return;
            }
            seen = tasks.load(Acquire);
            self.take_part(number);
        }
    }

    /// Takes a free seat, if there is one, and returns its number.
    ///
    /// A thread prefers the seat that it had last. It then gets the same share of each layer as for
    /// the image before, whose weights may still be in its cache.
    pub fn fill_a_seat(&self) -> Option<usize> {
        thread_local!(static LAST_SEAT: Cell<Option<usize>> = const { Cell::new(None) });
        let last = LAST_SEAT.get().filter(|&number| number < self.seats());
        let mut choices = last.into_iter().chain(1..self.seats());
        let number = choices.find(|&number| !self.seats[number].is_filled.swap(true, Relaxed))?;
        LAST_SEAT.set(Some(number));
        Some(number)
    }

    fn take_part(&self, number: usize) {
        let is_at_work = &self.seats[number].is_at_work;
        is_at_work.store(true, SeqCst);
        // SAFETY: the leader keeps a task until it has taken it down and has then seen nobody at
        // work. These steps have one order for all threads, so it sees this one if this sees a
        // task.
        if let Some(task) = unsafe { self.news.task.load(SeqCst).as_ref() }
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.take_pieces(number, task)))
        {
            *locked(&self.panic) = Some(panic);
        }
        is_at_work.store(false, Release);
    }

    /// Has the member in the seat with this number do pieces until none is left.
    fn take_pieces(&self, number: usize, Task { work, pieces }: &Task<'_>) {
        let count = self.seats();
        let mut scratch = locked(&self.seats[number].scratch);
        for owner in (number..count).chain(0..number) {
            let share = share_of(owner, *pieces, count);
            let taken = &self.seats[owner].taken;
            while taken.load(Relaxed) < share.len() {
                let piece = share.start + taken.fetch_add(1, Relaxed);
                if share.contains(&piece) {
                    work(piece, &mut scratch);
                }
            }
        }
    }
}
