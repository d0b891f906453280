//! Faces together with the pictures that they are in.

use crate::error::Error;
use crate::face_box::{AsBox, Frame};
use crate::picture::Picture;

/// A box, and the picture that it is in.
#[derive(Clone, Copy)]
pub struct FaceInPicture<'a> {
    pub picture: &'a Picture<'a>,
    pub frame: Frame,
    pub keypoints: Option<[[f32; 2]; 5]>,
}

pub fn faces_in<'a>(
    picture: &'a Picture<'a>,
    faces: &[impl AsBox],
) -> Result<Vec<FaceInPicture<'a>>, Error> {
    let place = |face| {
        Ok(FaceInPicture {
            picture,
            frame: Frame::of(face)?,
            keypoints: AsBox::as_box(face).keypoints,
        })
    };
    faces.iter().map(place).collect()
}

/// The faces of all the pictures, in one list.
pub fn faces_in_all<'a, B: AsBox>(
    pictures: &'a [Picture<'a>],
    faces: &[impl AsRef<[B]>],
) -> Result<Vec<FaceInPicture<'a>>, Error> {
    if pictures.len() != faces.len() {
        let images = pictures.len();
        let lists = faces.len();
        return Err(Error::InvalidInput(format!(
            "there are {images} images, and {lists} lists of faces"
        )));
    }
    let mut all = Vec::new();
    for (picture, faces) in pictures.iter().zip(faces) {
        all.extend(faces_in(picture, faces.as_ref())?);
    }
    Ok(all)
}

/// Sorts a result for each of the faces by picture again.
pub fn by_picture<B, T, List: AsRef<[B]>>(faces: &[List], results: Vec<T>) -> Vec<Vec<T>> {
    let mut results = results.into_iter();
    let take = |faces: &List| results.by_ref().take(faces.as_ref().len()).collect();
    faces.iter().map(take).collect()
}
