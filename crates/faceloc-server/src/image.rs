//! An image that a client has sent.

use std::sync::Arc;

use faceloc::internal::DetectorInternals;
use faceloc::{Detector, ImageFile, Loader, Search};
use faceloc_scan::Scanner;

use crate::refusal::Refusal;

/// An uploaded image, of which the header has been read.
pub struct Image {
    /// What the client calls it.
    pub name: String,
    pub file: Arc<ImageFile>,
}

impl Image {
    /// Reads an image's header. The name's ending tells a camera's RAW file from a TIFF.
    pub fn open(name: String, bytes: Vec<u8>, loader: Loader) -> Result<Self, Refusal> {
        let file = loader.open_bytes(bytes, &name);
        let file = file.map_err(|error| Refusal::from(error).for_file(&name))?;
        Ok(Self {
            name,
            file: Arc::new(file),
        })
    }

    /// The search that a scanner gives this image, unless the request asks for another.
    pub fn usual_search(&self, scanner: &Scanner) -> Search {
        scanner.search_for([self.file.width(), self.file.height()])
    }

    /// How many pixels a search covers. One past the limits is refused before it is queued.
    pub fn searched_pixels(&self, detector: &Detector, search: Search) -> Result<usize, Refusal> {
        let pixels = detector.searched_pixels(&self.file, search);
        pixels.map_err(|error| Refusal::from(error).for_file(&self.name))
    }
}
