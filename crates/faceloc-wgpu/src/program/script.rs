//! Records all that the card does for one group of images, before any of it is done.
//!
//! Places count bytes from the start of the *arena*, which is the one buffer that a script runs in.
//! The transfers come first, then the copies, and then the launches in their order.

use bytemuck::Pod;
use faceloc_gpu::Part;
use faceloc_tensor::{Pixels, Size};

use super::args::{Picture, WORD};
use crate::driver::{Kernel, ReadOnly};

/// Pictures and maps start at a multiple of this, which no cache's line is longer than.
pub const ALIGN: usize = 256;

/// A table is a whole number of these, so that tables in a row go in one copy.
const TABLE_WORDS: usize = 4;

pub const MOST_ARGS_WORDS: usize = 28;

/// Moving a vector to or from memory takes a card about as long as this many products.
pub const VECTOR_WORK: usize = 80;

/// What the host sends.
pub enum Content<'a> {
    /// These become a [`Picture`].
    Pixels(Pixels<'a>),
    Words(Vec<u32>),
}

pub struct Transfer<'a> {
    pub content: Content<'a>,
    /// The kept image that is filled. Without one, the content goes into the arena.
    pub kept: Option<&'a ReadOnly>,
    pub place: usize,
}

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub part: Part,
    /// The number of workgroups.
    pub groups: usize,
    /// About how long one of them takes, counted in products.
    pub group_work: usize,
    /// The shader's `Args`.
    pub args: [u32; MOST_ARGS_WORDS],
    pub read_only: Option<&'a ReadOnly>,
    /// Whether it may share a dispatch with the launch before it.
    pub joins_the_last: bool,
}

pub struct Script<'a> {
    /// The end of what is reserved for the whole script.
    reserved: usize,
    /// The end of all that is used.
    end: usize,
    pub transfers: Vec<Transfer<'a>>,
    /// Kept images, each with the picture in the arena that it is copied to.
    pub copies: Vec<(&'a ReadOnly, Picture)>,
    pub launches: Vec<Launch<'a>>,
}

impl<'a> Launch<'a> {
    /// A launch of at least so many `threads`, each of which takes about `thread_work`.
    pub fn new(kernel: &'a Kernel, part: Part, threads: usize, thread_work: usize) -> Self {
        Self {
            kernel,
            part,
            groups: threads.div_ceil(kernel.shader.threads),
            group_work: thread_work * kernel.shader.threads,
            args: [0; MOST_ARGS_WORDS],
            read_only: None,
            joins_the_last: false,
        }
    }

    pub fn with_args(mut self, args: impl Pod) -> Self {
        let words: &[u32] = bytemuck::cast_slice(std::slice::from_ref(&args));
        self.args[..words.len()].copy_from_slice(words);
        self
    }

    pub fn reading(self, read_only: Option<&'a ReadOnly>) -> Self {
        Self { read_only, ..self }
    }
}

impl<'a> Script<'a> {
    /// An empty script. Its first bytes are never written, so they stay zero.
    pub fn new() -> Self {
        Self {
            reserved: ALIGN,
            end: ALIGN,
            transfers: Vec::new(),
            copies: Vec::new(),
            launches: Vec::new(),
        }
    }

    /// The bytes that the script needs in the arena.
    pub fn bytes(&self) -> usize {
        self.end
    }

    /// At least what [`Self::reserve`] or [`Self::upload`] takes for so many bytes.
    pub fn room_for(bytes: usize) -> usize {
        bytes.next_multiple_of(ALIGN) + ALIGN
    }

    /// A place that nothing else uses.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        self.take(self.end.next_multiple_of(ALIGN), bytes)
    }

    pub fn reserve_pictures(&mut self, size: Size, images: usize) -> Picture {
        Picture::new(self.reserve(images * Picture::bytes(size)), size)
    }

    /// Where [`Self::scratch`] would start.
    pub fn scratch_start(&self) -> usize {
        self.reserved.next_multiple_of(ALIGN)
    }

    /// A place that the next call gives out again, unless something is reserved before that.
    pub fn scratch(&mut self, bytes: usize) -> usize {
        let place = self.scratch_start();
        self.end = self.end.max(place + bytes);
        place
    }

    /// Sends a table, and returns its place.
    pub fn upload(&mut self, mut words: Vec<u32>) -> usize {
        words.resize(words.len().next_multiple_of(TABLE_WORDS), 0);
        let start = self.end.next_multiple_of(TABLE_WORDS * WORD);
        let place = self.take(start, words.len() * WORD);
        self.transfers.push(Transfer {
            content: Content::Words(words),
            kept: None,
            place,
        });
        place
    }

    pub fn launch(&mut self, launch: Launch<'a>) {
        self.launch_together([launch]);
    }

    /// Adds launches of one kernel with one buffer to read, none of which depends on another.
    pub fn launch_together(&mut self, launches: impl IntoIterator<Item = Launch<'a>>) {
        let with_work = launches.into_iter().filter(|launch| launch.groups > 0);
        for (number, mut launch) in with_work.enumerate() {
            launch.joins_the_last = number > 0 && launch.kernel.shader.may_share();
            self.launches.push(launch);
        }
    }

    fn take(&mut self, place: usize, bytes: usize) -> usize {
        self.end = place + bytes;
        self.reserved = self.end;
        place
    }
}

impl Content<'_> {
    /// The bytes of a row on the card, and the number of rows.
    pub fn size(&self) -> Size {
        match self {
            Self::Pixels(pixels) => {
                Size::new(Picture::row_bytes(pixels.size()), pixels.size().height)
            }
            Self::Words(words) => Size::new(TABLE_WORDS * WORD, words.len() / TABLE_WORDS),
        }
    }
}
