//! Finds landmarks. That is the host's work, so of a picture that is only on a device, the windows
//! around the faces are brought back.

use faceloc_tensor::{DeviceImage, Window};

use super::Recognizer;
use super::faces::FaceInPicture;
use crate::cancel;
use crate::error::Error;
use crate::landmarks::{ImagePart, Predictor};
use crate::names::Landmarks;

/// The landmarks of one face.
pub type Points = Vec<[i32; 2]>;

/// A window reaches beyond its face's box by this share of the box's side, which holds the probes
/// of nearly every face. For the others the second margin is tried, and then the whole image.
const MARGINS: [f64; 2] = [0.4, 1.0];

impl Recognizer {
    pub(crate) fn points(
        &self,
        faces: &[FaceInPicture<'_>],
        landmarks: Landmarks,
    ) -> Result<Vec<Points>, Error> {
        if faces.is_empty() {
            return Ok(Vec::new());
        }
        let predictor = self.predictor(landmarks)?;
        let mut known = Vec::with_capacity(faces.len());
        for together in faces.chunk_by(|a, b| std::ptr::eq(a.picture, b.picture)) {
            let picture = together[0].picture;
            let mut points = vec![None; together.len()];
            if let Some(image) = picture.on_device()
                && !picture.is_on_host()
            {
                for margin in MARGINS {
                    cancel::check()?;
                    self.points_in_windows(predictor, &**image, together, margin, &mut points);
                }
            }
            known.extend(points);
        }

        let mut rest = Vec::new();
        for (face, points) in faces.iter().zip(&known) {
            if points.is_none() {
                rest.push((ImagePart::whole(face.picture.pixels()?), face.frame));
            }
        }
        let found = self.spread(&rest, |&(image, frame)| {
            Ok(predictor.predict(self.isa, image, frame))
        })?;
        let mut found = found.into_iter().flatten();
        let either = |points: Option<Points>| points.or_else(|| found.next());
        Ok(known.into_iter().filter_map(either).collect())
    }

    /// Fills in the missing `points` of those faces whose probes all stay within their windows.
    fn points_in_windows(
        &self,
        predictor: &Predictor,
        image: &dyn DeviceImage,
        faces: &[FaceInPicture<'_>],
        margin: f64,
        points: &mut [Option<Points>],
    ) {
        let mut wanted = Vec::new();
        let mut windows: Vec<Window> = Vec::new();
        for (index, face) in faces.iter().enumerate() {
            let window = face.frame.window(margin, image.size());
            if points[index].is_none() && window.size().area() > 0 {
                wanted.push(index);
                windows.push(window);
            }
        }
        if windows.is_empty() {
            return;
        }
        let read = image.read(&windows, &mut |number, pixels| {
            let index = wanted[number];
            let part = ImagePart::new(pixels, &windows[number], image.size());
            points[index] = predictor.predict(self.isa, part, faces[index].frame);
        });
        if let Err(error) = read {
            log::debug!("the faces' windows cannot be read from the GPU: {error}");
        }
    }
}
