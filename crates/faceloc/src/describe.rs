//! Finds faces, and computes their landmarks and encodings, in one call.

use image::RgbImage;

use crate::details::{DescribedFace, Details};
use crate::detector::Detector;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::recognizer::Alignment;
use crate::search::Search;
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
        let faces = self.face_locations(image, search)?;
        self.add_details(image, faces, details)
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
        let faces = self.search_file(file, search, whole)?;
        if faces.is_empty() || details == Details::default() {
            return Ok(faces.into_iter().map(DescribedFace::from).collect());
        }
        let image = match whole {
            Some(image) => image,
            None => whole.insert(file.decode()?),
        };
        self.add_details(image, faces, details)
    }

    fn add_details(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: Vec<Face>,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        if faces.is_empty() {
            return Ok(Vec::new());
        }
        let recognizer = self.recognizer();
        let landmarks = match details.landmarks {
            Some(model) => recognizer.face_landmarks(image, &faces, model)?,
            None => Vec::new(),
        };
        let encodings = if details.encodings {
            recognizer.face_encodings(image, &faces, Alignment::default())?
        } else {
            Vec::new()
        };

        let mut landmarks = landmarks.into_iter();
        let mut encodings = encodings.into_iter();
        let describe = |face| DescribedFace {
            face,
            landmarks: landmarks.next(),
            encoding: encodings.next(),
            track: None,
        };
        Ok(faces.into_iter().map(describe).collect())
    }
}
