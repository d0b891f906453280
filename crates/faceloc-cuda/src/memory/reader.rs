//! Copies windows of images from the card to the host.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use faceloc_tensor::{VisitWindow, Window};

use super::frame::CardFrame;
use crate::driver::{Context, Event, PinnedAllocation, Stream};
use crate::problem::{Problem, Result};

/// The pinned memory of a reader, which holds the windows of several faces.
const PINNED_BYTES: usize = 6 << 20;

/// More readers than this would only compete for the bus.
const MOST_READERS: usize = 8;

/// A stream, and memory to copy to.
pub struct Reader {
    context: Arc<Context>,
    stream: Stream,
    /// Without this, or for a window that is larger, the copy goes to ordinary memory.
    pinned: Option<PinnedAllocation>,
}

impl Reader {
    /// A reader for one use, for which pinning memory would not pay.
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            stream: Stream::new(context)?,
            pinned: None,
        })
    }

    /// Holds back the copies until an event has happened.
    pub fn follow(&self, event: &Event) -> Result<()> {
        self.stream.follow(&self.context.enter()?, event)
    }

    /// Calls `visit` with each window. As many are copied together as the pinned memory holds.
    ///
    /// # Safety
    /// The frame can be read on this reader's card until this returns.
    pub unsafe fn read(
        &mut self,
        frame: &CardFrame,
        windows: &[Window],
        visit: &mut VisitWindow<'_>,
    ) -> Result<()> {
        let room = self.pinned.as_ref().map_or(0, PinnedAllocation::len);
        let mut ordinary = Vec::new();
        let mut done = 0;
        while done < windows.len() {
            let (count, bytes) = first_that_fit(frame, &windows[done..], room);
            let together = &windows[done..][..count];
            let target = match &mut self.pinned {
                Some(pinned) if bytes <= room => &mut pinned.bytes_mut()[..bytes],
                _ => resized(&mut ordinary, bytes)?,
            };
            // SAFETY: the caller's promise.
            unsafe { copy(&self.context, &self.stream, frame, together, target) }?;
            let mut copies = &*target;
            for window in together {
                visit(done, frame.pixels_in(copies, window));
                copies = &copies[frame.bytes_of(window)..];
                done += 1;
            }
        }
        Ok(())
    }
}

/// How many of the first windows fit in `room`, but at least one, and their bytes.
fn first_that_fit(frame: &CardFrame, windows: &[Window], room: usize) -> (usize, usize) {
    let mut bytes = 0;
    for (count, window) in windows.iter().enumerate() {
        let more = frame.bytes_of(window);
        if count > 0 && bytes + more > room {
            return (count, bytes);
        }
        bytes += more;
    }
    (windows.len(), bytes)
}

fn resized(buffer: &mut Vec<u8>, len: usize) -> Result<&mut [u8]> {
    buffer.clear();
    let no_memory =
        |_| Problem::out_of_memory("there is not enough memory for a copy of the frame");
    buffer.try_reserve_exact(len).map_err(no_memory)?;
    buffer.resize(len, 0);
    Ok(buffer)
}

/// Fills `target` with the rows of the windows, and waits for that.
///
/// # Safety
/// The frame can be read on the stream's card.
unsafe fn copy(
    context: &Context,
    stream: &Stream,
    frame: &CardFrame,
    windows: &[Window],
    mut target: &mut [u8],
) -> Result<()> {
    let current = context.enter()?;
    let mut all_rows = windows.iter().flat_map(|window| frame.rows_of(window));
    let queued = all_rows.try_for_each(|rows| {
        let part = target.split_off_mut(..rows.row_bytes * rows.count);
        let part = part.expect("the target holds all the windows");
        // SAFETY: the caller's promise. The stream is waited for below, also after a failure.
        unsafe { stream.download_rows(&current, rows, part) }
    });
    // Many workers read at once, and spinning would take the cores from those that compute.
    let waited = stream
        .sleep_until_done(&current)
        .or_else(|_| stream.wait(&current));
    queued.and(waited)
}

/// Readers with pinned memory, which callers take in turn.
#[derive(Default)]
pub struct Readers {
    state: Mutex<ReadersState>,
    returned: Condvar,
}

#[derive(Default)]
struct ReadersState {
    idle: Vec<Reader>,
    lent: usize,
}

/// Gives a reader back when it is dropped, also by a panic.
struct Lent<'a> {
    readers: &'a Readers,
    reader: Option<Reader>,
}

impl Readers {
    /// Waits for a reader, and calls `work` with it.
    pub fn with_one(
        &self,
        context: &Arc<Context>,
        work: impl FnOnce(&mut Reader) -> Result<()>,
    ) -> Result<()> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self
            .returned
            .wait_while(state, |state| state.lent >= MOST_READERS);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.lent += 1;
        let mut lent = Lent {
            readers: self,
            reader: state.idle.pop(),
        };
        drop(state);
        match &mut lent.reader {
            Some(reader) => work(reader),
            none => work(none.insert(Reader {
                pinned: PinnedAllocation::new(context, PINNED_BYTES).ok(),
                ..Reader::new(context)?
            })),
        }
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut state = self
            .readers
            .state
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        state.idle.extend(self.reader.take());
        state.lent -= 1;
        self.readers.returned.notify_one();
    }
}
