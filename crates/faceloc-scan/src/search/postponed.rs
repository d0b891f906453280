//! Photos whose chips wait for those of others.

use faceloc::internal::pipeline::{MemoryBudget, Progress};
use faceloc::internal::{DetectorInternals, FACES_IN_A_BATCH, Photo, PostponedFaces};
use faceloc::{Error, ImageFile, Search};
use faceloc_rows::Found;

use super::searcher::Searcher;

/// A photo that has been searched, and whose faces still have to go through the encoder.
pub struct PostponedPhoto {
    faces: PostponedFaces,
    width: u32,
    height: u32,
    warning: Option<String>,
}

impl PostponedPhoto {
    /// Whether some photos have so many faces that more would not make the encoder faster.
    pub fn fill_a_batch<'a>(photos: impl Iterator<Item = &'a Self>) -> bool {
        let faces: usize = photos.map(|photo| photo.faces.waiting()).sum();
        faces >= FACES_IN_A_BATCH
    }
}

impl Searcher {
    /// Searches a file, but leaves its chips for later where that is faster. It saves nothing.
    pub fn begin_file(
        &self,
        file: &ImageFile,
        search: Search,
        budget: &MemoryBudget,
    ) -> Result<Progress<Found, PostponedPhoto>, Error> {
        let details = self.options.details;
        let _reservation = budget.take(self.detector.working_bytes(file, search));
        if !PostponedFaces::are_worth_it(&self.detector, details) {
            let found = self.find_in_file(file, &mut Photo::new(file), search)?;
            return Ok(Progress::Done(found));
        }
        let photo = PostponedPhoto {
            faces: PostponedFaces::find(&self.detector, file, search, details)?,
            width: file.width(),
            height: file.height(),
            // Some damage shows only in decoding, so the warning is not asked for sooner.
            warning: file.warning().map(Into::into),
        };
        if photo.faces.waiting() > 0 {
            return Ok(Progress::Postponed(photo));
        }
        self.finish_files(&[&photo]).remove(0).map(Progress::Done)
    }

    pub fn finish_files(&self, photos: &[&PostponedPhoto]) -> Vec<Result<Found, Error>> {
        let faces: Vec<&PostponedFaces> = photos.iter().map(|photo| &photo.faces).collect();
        let finished = match PostponedFaces::finish(&self.detector, &faces) {
            Ok(finished) => finished,
            Err(error) if photos.len() == 1 => return vec![Err(error)],
            // One photo's failure must not cost the others their rows.
            Err(_) => {
                return photos
                    .chunks(1)
                    .flat_map(|photo| self.finish_files(photo))
                    .collect();
            }
        };
        let row = |(photo, faces): (&&PostponedPhoto, _)| {
            let mut found = self.found(photo.width, photo.height, faces);
            found.warning.clone_from(&photo.warning);
            Ok(found)
        };
        photos.iter().zip(finished).map(row).collect()
    }
}
