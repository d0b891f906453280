//! Hides faces in images, frames and files.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use faceloc::Settings;
use faceloc::hide::Hider;
use faceloc::image::RgbImage;
use faceloc::internal::traits_of;
use faceloc_blur::{CopyOptions, Marks, Rule, Selection, blur_files, blur_listed};

use crate::error::Error;
use crate::failures::{Failed, Failures};
use crate::people::People;
use crate::video::VideoFrame;

/// Finds faces as hard as `faceloc blur` does, and hides them. Its clones share one detector.
///
/// No detector finds every face, so look at a result before you publish it.
#[derive(Clone, Debug)]
pub struct Blur(faceloc_blur::Blur);

impl Blur {
    /// Hides every face.
    pub fn new() -> Result<Self, Error> {
        Self::with_settings(&Settings::default())
    }

    /// Hides every face that a detector with these settings finds. A model or a threshold that they
    /// leave open gets the one that misses the fewest faces.
    pub fn with_settings(settings: &Settings) -> Result<Self, Error> {
        Ok(Self(faceloc_blur::Blur::new(settings)?))
    }

    /// Hides everybody but some people. When in doubt, a face is hidden.
    pub fn except(people: &People) -> Result<Self, Error> {
        Self::selecting(Rule::Except, people)
    }

    /// Hides only some people, and any face that may be theirs.
    pub fn only(people: &People) -> Result<Self, Error> {
        Self::selecting(Rule::Only, people)
    }

    /// The people's detector may pass over faces, so one like it is made that does not.
    fn selecting(rule: Rule, people: &People) -> Result<Self, Error> {
        let known = people.identifier.known().clone();
        let selection = Selection::new(rule, known, &people.recognition, None)?;
        let mut settings = people.recognition.settings().clone();
        let for_hiding = traits_of(settings.model.unwrap_or_default()).hiding_threshold;
        let lowered = |threshold: f32| threshold.min(for_hiding.unwrap_or(0.0));
        settings.threshold = settings.threshold.map(lowered);
        settings.min_face = None;
        settings.larger_than = None;
        settings.max_faces = None;
        settings.ignore_orientation = false;
        let Self(mut blur) = Self::with_settings(&settings)?;
        blur.select(selection)?;
        Ok(Self(blur))
    }

    /// Sets what a hidden face looks like.
    #[must_use]
    pub fn hider(mut self, hider: Hider) -> Self {
        self.0.hider = hider;
        self
    }

    /// Doubles each image so many times before it is searched, to find faces under 10 pixels.
    #[must_use]
    pub fn upsample(mut self, times: u32) -> Self {
        self.0.upsample = times;
        self
    }

    /// Tells what is to be hidden in a photo, and hides nothing.
    pub fn marks_in(&self, image: &RgbImage) -> Result<Marks, Error> {
        Ok(self.0.marks_in(image)?)
    }

    /// Hides the faces in a photo, and tells which it has hidden and shown.
    pub fn image(&self, image: &mut RgbImage) -> Result<Marks, Error> {
        let marks = self.marks_in(image)?;
        self.0.hider.hide(image, &marks.boxes());
        Ok(marks)
    }

    /// Tells what is to be hidden in each frame of a video, in which each track is judged as a
    /// whole. The frames are not kept, so a long video can be read twice: once for this, and once
    /// to hide.
    pub fn marks_in_frames<E: From<Error>>(
        &self,
        frames: impl IntoIterator<Item = Result<impl Borrow<VideoFrame>, E>>,
    ) -> Result<Vec<Marks>, E> {
        let mut clip = self.0.start_clip();
        for frame in frames {
            let frame = frame?;
            let frame = frame.borrow();
            clip.add_frame(&frame.image, frame.time, frame.is_cut)
                .map_err(Error::from)?;
        }
        Ok(clip.finish())
    }

    /// Hides the faces in all the frames of a video, and tells which it has hidden and shown in
    /// each.
    pub fn frames(&self, frames: &mut [VideoFrame]) -> Result<Vec<Marks>, Error> {
        let marks = self.marks_in_frames(frames.iter().map(Ok::<_, Error>))?;
        for (frame, marks) in frames.iter_mut().zip(&marks) {
            self.0.hider.hide(&mut frame.image, &marks.boxes());
        }
        Ok(marks)
    }

    /// Saves a copy of each photo and video among some files and folders. Returns the files that
    /// have got none.
    pub fn files(
        &self,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        options: &CopyOptions,
    ) -> Result<Vec<Failed>, Error> {
        let paths = paths.into_iter().map(Into::into).collect();
        let mut failures = Failures::default();
        blur_files(
            paths,
            options,
            |_| Ok::<_, Error>(self.0.clone()),
            &mut failures,
        )?;
        Ok(failures.0)
    }

    /// Does what [`Self::files`] does, but hides just the `faces` in a list that
    /// [`CopyOptions::save_faces`] has made, and that the user may have corrected. It needs no
    /// weights.
    pub fn listed_files(
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        faces: impl AsRef<Path>,
        hider: Hider,
        options: &CopyOptions,
    ) -> Result<Vec<Failed>, Error> {
        let paths = paths.into_iter().map(Into::into).collect();
        let mut failures = Failures::default();
        let settings = Settings::default();
        blur_listed(
            paths,
            faces.as_ref(),
            hider,
            &settings,
            options,
            &mut failures,
        )?;
        Ok(failures.0)
    }
}
