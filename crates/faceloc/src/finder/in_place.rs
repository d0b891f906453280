//! Searches in which a device does all the work on pixels, and can keep an image for its chips.
//!
//! Shrunk and turned copies are made on the host. So a search that needs those gives `None` here,
//! as does one that the device passes over, and the caller then brings the pixels to the host.

use faceloc_tensor::{DeviceJob, Plan, Treatment};

use super::{Finder, rounded};
use crate::detection::Detection;
use crate::error::Error;
use crate::face::Face;
use crate::picture::Picture;
use crate::search::Search;

type Found = Option<Vec<Vec<Detection>>>;

impl Finder {
    /// The faces of pictures that are files, frames in YUV or on the device, or to be kept.
    pub fn find_in_place(
        &self,
        pictures: &[Picture<'_>],
        search: Search,
        keeps: bool,
    ) -> Result<Option<Vec<Vec<Face>>>, Error> {
        for frame in pictures.iter().filter_map(Picture::foreign_frame) {
            self.network.check_card_of(frame)?;
        }
        let gains_nothing = !keeps && pictures.iter().all(Picture::is_rgb_on_host);
        // Where every cell comes back, the host's way holds those of only one image at a time.
        let is_too_long = self.cell_threshold() == f32::NEG_INFINITY && pictures.len() > 1;
        if gains_nothing || is_too_long || search.rotations || self.network.is_on_cpu() {
            return Ok(None);
        }
        let found = match (self.on_canvases(search), pictures) {
            // The host draws canvases of red, green and blue in less time than the whole image
            // takes to send.
            (Some(canvases), [picture])
                if !picture.is_rgb_on_host() && picture.on_device().is_none() =>
            {
                canvases
                    .detect_on_arrival(picture, keeps)?
                    .map(|found| vec![found])
            }
            (Some(canvases), _) => canvases.detect_in_place(pictures)?,
            (None, _) => self.detect_on_levels(pictures, search, keeps)?,
        };
        let round = |(found, picture): (_, &Picture<'_>)| rounded(found, picture.size());
        Ok(found.map(|all| all.into_iter().zip(pictures).map(round).collect()))
    }

    fn detect_on_levels(
        &self,
        pictures: &[Picture<'_>],
        search: Search,
        keeps_image: bool,
    ) -> Result<Found, Error> {
        let mut plans = Vec::with_capacity(pictures.len());
        for picture in pictures {
            match self.plan(picture.size(), search)? {
                Some(plan) if plan.sizes[0] == picture.size() => plans.push(plan),
                _ => return Ok(None),
            }
        }
        let plans: Vec<&Plan> = plans.iter().collect();
        let treatment = |index: usize| Treatment {
            keeps_image,
            ..Treatment::plain(plans[index])
        };
        let threshold = self.cell_threshold();
        let file = match pictures {
            [picture] => picture.coded(),
            _ => None,
        };
        let mut searched = None;
        if let Some(file) = file {
            searched = self
                .network
                .run_file(file, treatment(0), threshold)?
                .map(|one| vec![one]);
        }
        // A file that the device has passed over still goes there decoded, if its chips are wanted.
        if searched.is_none() && (file.is_none() || keeps_image) {
            let mut jobs = Vec::with_capacity(pictures.len());
            for (index, picture) in pictures.iter().enumerate() {
                jobs.push(DeviceJob {
                    image: picture.nearest()?,
                    treatment: treatment(index),
                });
            }
            searched = self.network.run_in_place(&jobs, threshold)?;
        }
        let Some(searched) = searched else {
            return Ok(None);
        };

        let mut cells = Vec::with_capacity(searched.len());
        for (picture, one) in pictures.iter().zip(searched) {
            picture.keep(one.kept);
            cells.push(one.cells);
        }
        self.all_detections(&plans, cells).map(Some)
    }
}
