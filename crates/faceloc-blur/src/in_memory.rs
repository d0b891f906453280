//! Makes the copy of an image file that is in memory, and keeps the copy there too.

use std::path::Path;

use faceloc::ImageFile;
use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{DetectorInternals, Photo};
use faceloc_formats::encode::Format;

use crate::blur::Blur;
use crate::error::CopyError;
use crate::finder::Finder;
use crate::photo::{Destination, LimitedBuffer, PhotoCopy};
use crate::selection::judged;
use crate::thorough_search::details_for;

/// An image file with its faces hidden.
pub struct CopyInMemory {
    /// The whole file.
    pub bytes: Vec<u8>,
    /// How many boxes are hidden, in all its frames or pages together.
    pub hidden: usize,
    /// What the original has lost to damage, and what the copy lacks.
    pub warnings: Vec<String>,
}

impl Blur {
    /// Gives the bytes that [`blur_files`](crate::blur_files) would write for a file, unless they
    /// are more than `most_bytes`.
    pub fn copy_in_memory(
        &self,
        file: &ImageFile,
        format: Format,
        most_bytes: usize,
        budget: &MemoryBudget,
    ) -> Result<CopyInMemory, CopyError> {
        let selection = self.selection.as_deref();
        let search = self.detector.settings().search(self.upsample);
        let details = details_for(&self.detector, selection);
        let _reservation = budget.take(self.detector.working_bytes(file, search));
        let mut photo = Photo::new(file);
        let faces = judged(&photo.describe(&self.detector, search, details)?, selection);
        let (Photo::File { image, .. } | Photo::Frame { image, .. }) = photo;

        let finder = Finder::Search(self.search());
        let input = Path::new("the image");
        let target = Path::new("the copy");
        let copy = PhotoCopy::new(finder, self.hider, input, file, target, format);
        let mut buffer = LimitedBuffer::new(most_bytes);
        let saved = copy.save(Destination::Memory(&mut buffer), image, faces);
        if buffer.has_overflowed {
            return Err(CopyError::TooLarge(most_bytes));
        }
        let hidden = saved?.iter().map(|it| it.marks.hidden.len()).sum();
        let damage = file.warning().map(String::from);
        Ok(CopyInMemory {
            bytes: buffer.into_bytes(),
            hidden,
            warnings: damage.into_iter().chain(copy.loss()).collect(),
        })
    }
}
