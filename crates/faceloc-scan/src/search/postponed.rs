//! Photos whose chips wait for those of others.

use faceloc::ImageFile;
use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{DetectorInternals, PostponedFaces};

use super::searcher::{SearchError, SearchResult, Searcher};

/// What a photo's row will have.
pub struct PostponedPhoto {
    pub faces: PostponedFaces,
    width: u32,
    height: u32,
    warning: Option<String>,
}

impl Searcher {
    /// A saver needs the finished faces while the photo is still in memory.
    pub fn postpones_chips(&self) -> bool {
        self.saver.is_none() && PostponedFaces::are_worth_it(&self.detector, self.options.details)
    }

    pub fn begin_file(
        &self,
        file: &ImageFile,
        budget: &MemoryBudget,
    ) -> Result<PostponedPhoto, SearchError> {
        let search = self.search_for_file(file);
        let _reservation = budget.take(self.detector.working_bytes(file, search));
        let faces = PostponedFaces::find(&self.detector, file, search, self.options.details)?;
        Ok(PostponedPhoto {
            faces,
            width: file.width(),
            height: file.height(),
            // Some damage shows only in decoding, so the warning is not asked for sooner.
            warning: file.warning().map(Into::into),
        })
    }

    pub fn finish_files(&self, photos: &[PostponedPhoto]) -> Vec<SearchResult> {
        let faces: Vec<&PostponedFaces> = photos.iter().map(|photo| &photo.faces).collect();
        let finished = match PostponedFaces::finish(&self.detector, &faces) {
            Ok(finished) => finished,
            Err(error) if photos.len() == 1 => return vec![Err(error.into())],
            // One photo's failure must not cost the others their rows.
            Err(_) => {
                return photos
                    .chunks(1)
                    .flat_map(|photo| self.finish_files(photo))
                    .collect();
            }
        };
        let row = |(photo, faces): (&PostponedPhoto, _)| {
            let mut found = self.found(photo.width, photo.height, faces);
            found.warning.clone_from(&photo.warning);
            Ok(found)
        };
        photos.iter().zip(finished).map(row).collect()
    }
}
