//! The way into this crate.

use std::sync::Arc;

use faceloc::internal::DetectorInternals;
use faceloc::internal::pipeline::{MemoryBudget, Pipeline, Progress, quiet_decoder_panics};
use faceloc::{Detector, ImageFile, Search};
use faceloc_rows::store::EarlierRows;
use faceloc_rows::{Found, Row};
use faceloc_video::{DecodeOptions, LiveSource};

use super::postponed::PostponedPhoto;
use super::run::Run;
use super::searcher::Searcher;
use super::steps::ScanSteps;
use super::streams::{search_live, search_piped_image};
use crate::error::Error;
use crate::observer::{InputCounter, Observer};
use crate::options::ScanOptions;
use crate::saver::Saver;
use crate::summary::Summary;
use crate::walk::Inputs;

/// Searches inputs for faces. Its clones share one detector.
///
/// Each way of searching calls `take` with every row, in order, and on the caller's thread. `take`
/// may [note](Row::note_unsaved) in a row what it could not save. An error from it ends the run.
#[derive(Clone)]
pub struct Scanner {
    searcher: Searcher,
}

impl Scanner {
    /// A scanner that saves nothing.
    pub fn new(detector: impl Into<Arc<Detector>>, options: ScanOptions) -> Self {
        let searcher = Searcher {
            detector: detector.into(),
            options,
            saver: None,
        };
        Self { searcher }
    }

    /// Gives each image to `saver` once it is searched.
    #[must_use]
    pub fn with_saver(mut self, saver: Arc<dyn Saver>) -> Self {
        self.searcher.saver = Some(saver);
        self
    }

    /// A scanner with the same detector and other options.
    #[must_use]
    pub fn with_options(&self, options: ScanOptions) -> Self {
        Self::new(self.searcher.detector.clone(), options)
    }

    /// The detector that finds the faces.
    pub fn detector(&self) -> &Detector {
        &self.searcher.detector
    }

    /// The options that it was made with.
    pub fn options(&self) -> &ScanOptions {
        &self.searcher.options
    }

    /// How it searches a photo that has this width and height.
    pub fn search_for(&self, size: [u32; 2]) -> Search {
        self.searcher.search_for(size)
    }

    /// How it decodes videos, for a caller that reads one of them again.
    pub fn decode_options(&self) -> DecodeOptions {
        self.searcher.decode_options()
    }

    /// Searches one file on the caller's thread, and saves nothing. Where the chips of several
    /// photos are encoded faster together, it leaves them for [`Self::finish_files`].
    pub fn begin_file(
        &self,
        file: &ImageFile,
        search: Search,
        budget: &MemoryBudget,
    ) -> Result<Progress<Found, PostponedPhoto>, faceloc::Error> {
        self.searcher.begin_file(file, search, budget)
    }

    /// The result for each of some photos that this scanner has begun.
    pub fn finish_files(&self, photos: &[&PostponedPhoto]) -> Vec<Result<Found, faceloc::Error>> {
        self.searcher.finish_files(photos)
    }

    /// Searches files and folders.
    pub fn scan<E: From<Error>>(
        &self,
        inputs: Inputs,
        observer: &mut dyn Observer,
        take: impl FnMut(&mut Row) -> Result<(), E>,
    ) -> Result<Summary, E> {
        self.resume(inputs, EarlierRows::default(), observer, take)
    }

    /// Searches files and folders, but leaves out what `earlier` runs have done.
    pub fn resume<E: From<Error>>(
        &self,
        inputs: Inputs,
        earlier: EarlierRows,
        observer: &mut dyn Observer,
        take: impl FnMut(&mut Row) -> Result<(), E>,
    ) -> Result<Summary, E> {
        quiet_decoder_panics();
        let detector = self.detector();
        let steps = ScanSteps::new(inputs.clone().walk(), earlier, &self.searcher);
        let work = Arc::new(self.searcher.clone());
        let budget = MemoryBudget::for_workers(detector.settings().threads());
        let pipeline =
            Pipeline::start(steps, work, detector.workers(), budget).map_err(Error::Threads)?;

        let gate = pipeline.retry_gate();
        let counter = (!inputs.reads_stdin()).then_some(InputCounter { inputs, gate });
        let mut run = Run::start(observer, counter, take);
        // However the loop ends, it drops the pipeline, which waits for its workers. No thread may
        // be inside the GPU's driver when the process ends.
        for finished in pipeline {
            run.finish_step(finished)?;
        }
        Ok(run.into_summary(detector))
    }

    /// Searches one image, which it reads from standard input.
    pub fn scan_piped_image<E: From<Error>>(
        &self,
        observer: &mut dyn Observer,
        take: impl FnMut(&mut Row) -> Result<(), E>,
    ) -> Result<Summary, E> {
        quiet_decoder_panics();
        let mut run = Run::start(observer, None, take);
        run.deliver(search_piped_image(&self.searcher)?)?;
        Ok(run.into_summary(self.detector()))
    }

    /// Searches a camera or another live stream until it ends, and drops frames rather than fall
    /// behind.
    pub fn scan_live<E: From<Error>>(
        &self,
        source: &LiveSource,
        observer: &mut dyn Observer,
        take: impl FnMut(&mut Row) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let mut run = Run::start(observer, None, take);
        search_live(&self.searcher, source, |row| run.deliver(row))?;
        Ok(run.into_summary(self.detector()))
    }
}
