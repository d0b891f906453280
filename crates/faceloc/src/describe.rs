//! Finds faces, and computes their landmarks and encodings, in one call.

use image::RgbImage;

use crate::details::{DescribedFace, Details};
use crate::detector::Detector;
use crate::detector_internals::DetectorInternals;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::picture::Picture;
use crate::recognizer::{Alignment, faces_in};
use crate::search::Search;
use crate::sharpness;
use crate::view::AsImage;

impl Detector {
    /// The faces in an image, best first, each with the `details` that are asked for.
    ///
    /// ```no_run
    /// use faceloc::{Details, Detector};
    ///
    /// let detector = Detector::builder().build()?;
    /// let image = faceloc::load_image("photo.jpg")?;
    /// for found in detector.describe_faces(&image, 1, Details::default().encodings(true))? {
    ///     println!("{:?} {:?}", found.face.rect(), found.encoding);
    /// }
    /// # Ok::<(), faceloc::Error>(())
    /// ```
    pub fn describe_faces(
        &self,
        image: &(impl AsImage + ?Sized),
        search: impl Into<Search>,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        let search = search.into();
        let images = [image];
        let views = self.views(&images, search)?;
        self.describe(&Picture::of_view(&views[0])?, search, details)
    }

    /// The faces in a file, best first, each with the `details` that are asked for.
    ///
    /// This has the speed of [`Detector::face_locations_in_file`]. Landmarks and encodings come
    /// from the image at its full size, also where the search took a reduced one.
    pub fn describe_faces_in_file(
        &self,
        file: &ImageFile,
        search: impl Into<Search>,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        self.describe_file(file, search.into(), details, &mut None)
    }

    /// Describes a file's faces, and leaves its image in `whole` if that had to be decoded whole.
    pub(crate) fn describe_file(
        &self,
        file: &ImageFile,
        search: Search,
        details: Details,
        whole: &mut Option<RgbImage>,
    ) -> Result<Vec<DescribedFace>, Error> {
        // A file past the limits is refused before it is decoded.
        if self.finder.plan(file.size(), search)?.is_none() {
            return Ok(Vec::new());
        }
        let picture = Picture::of_file(file, whole.take());
        let described = self.describe(&picture, search, details);
        *whole = picture.into_decoded();
        described
    }

    fn describe(
        &self,
        picture: &Picture<'_>,
        search: Search,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        let has_chips = self.has_chips(details);
        let keeps = has_chips || (details.landmarks.is_some() && !picture.is_on_host());
        let pictures = std::slice::from_ref(picture);
        let faces = self
            .find_boxes(pictures, search.for_details(details), keeps)?
            .remove(0);
        self.add_details(picture, faces, details)
    }

    /// Gives a picture's faces their `details`, and their embeddings if there is an encoder.
    pub(crate) fn add_details(
        &self,
        picture: &Picture<'_>,
        mut faces: Vec<Face>,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        self.add_embeddings(
            std::slice::from_ref(picture),
            std::slice::from_mut(&mut faces),
        )?;
        let mut encodings = Vec::new();
        if details.encodings {
            encodings = self
                .recognizer()
                .encodings(&faces_in(picture, &faces)?, Alignment::default())?;
        }
        let mut described = self.without_numbers(picture, faces, details)?;
        for (face, encoding) in described.iter_mut().zip(encodings) {
            face.encoding = Some(encoding);
        }
        Ok(described)
    }

    /// Describes a picture's faces by all but what takes an encoder.
    pub(crate) fn without_numbers(
        &self,
        picture: &Picture<'_>,
        faces: Vec<Face>,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        let mut points = Vec::new().into_iter();
        if let Some(model) = details.landmarks {
            points = self
                .recognizer()
                .points(&faces_in(picture, &faces)?, model)?
                .into_iter();
        }
        let mut sharpness = Vec::new().into_iter();
        if self.has_chips(details) {
            sharpness = sharpness::of_faces(picture, &faces)?.into_iter();
        }
        let describe = |face| DescribedFace {
            landmarks: points.next(),
            sharpness: sharpness.next(),
            ..DescribedFace::from(face)
        };
        Ok(faces.into_iter().map(describe).collect())
    }
}
