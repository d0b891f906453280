//! A loaded graph, and what it is given to run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::error::BackendError;
use crate::cells::Cells;
use crate::pixels::Pixels;
use crate::plan::Plan;
use crate::size::Size;

/// A graph ready to run, from pixels to the cells of its heads.
pub trait Program: Send + Sync {
    /// For each job, the cells that score above the threshold, in any order.
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>, BackendError>;

    /// Runs the jobs with one stage at a time, and tells what each stage took.
    fn profile(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Stage>, BackendError>;

    /// The program's way to take JPEG files, if that is faster than decoding them first.
    fn jpeg_input(&self) -> Option<&dyn JpegInput> {
        None
    }
}

/// Fills three bytes for each stored pixel of a JPEG, and tells whether it could.
pub type DecodeInto<'a> = dyn Fn(&mut [u8]) -> bool + 'a;

/// Two ways in which a device takes a JPEG file. Each gives `None` for a file that it passes over.
pub trait JpegInput: Send + Sync {
    /// Decodes the file on the device, to the very pixels of libjpeg-turbo, and runs it.
    fn run_coded(
        &self,
        jpeg: Jpeg<'_>,
        plan: &Plan,
        options: RunOptions<'_>,
    ) -> Result<Option<Cells>, BackendError>;

    /// Decodes the file into memory that the device reads without another copy, and runs it.
    ///
    /// The decoder is the library that the device was opened with, or else `decode`.
    fn run_decoded_by(
        &self,
        jpeg: Jpeg<'_>,
        decode: &DecodeInto<'_>,
        plan: &Plan,
        options: RunOptions<'_>,
    ) -> Result<Option<Cells>, BackendError>;
}

/// An image, and the levels at which it is searched.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// The image before upsampling.
    pub pixels: Pixels<'a>,
    /// The plan made for the size of `pixels` and the layout of the graph's input.
    pub plan: &'a Plan,
}

/// A JPEG file whose header has been read.
#[derive(Clone, Copy, Debug)]
pub struct Jpeg<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// The size of the image as it is stored, before it is turned upright.
    pub size: Size,
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
}

/// How some jobs are run.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions<'a> {
    /// Only the cells that score above this come back.
    pub threshold: f32,
    /// Once another thread sets this flag, the run soon ends with an error.
    pub cancel: Option<&'a AtomicBool>,
}

impl RunOptions<'_> {
    /// Every cell comes back.
    pub const ALL_CELLS: Self = Self::above(f32::NEG_INFINITY);

    /// A run that cannot be cancelled, for the cells that score above `threshold`.
    pub const fn above(threshold: f32) -> Self {
        Self {
            threshold,
            cancel: None,
        }
    }

    /// Whether the caller has asked for the run to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

/// The time that one part of a run took.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The part's name, such as `pyramid` or `layer 2`.
    pub name: String,
    /// The time for all the jobs together.
    pub time: Duration,
}
