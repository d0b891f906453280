//! Finds faces and hides them, in pictures that are in memory.

use std::sync::Arc;

use faceloc::hide::Hider;
use faceloc::internal::SharedDevices;
use faceloc::{Detector, Settings};
use faceloc_people::{Encoder, Recognition};
use image::RgbImage;

use crate::error::{CopyError, Error};
use crate::following::Follower;
use crate::marks::Marks;
use crate::selection::{Selection, marks_of_a_still};
use crate::thorough_search::{ThoroughSearch, detector_settings};

/// How faces are found, which are hidden, and what they then look like. Its clones share a
/// detector.
#[derive(Clone, Debug)]
pub struct Blur {
    pub(crate) detector: Arc<Detector>,
    /// How often each image is doubled before it is searched.
    pub upsample: u32,
    /// What a hidden face looks like, and its margin.
    pub hider: Hider,
    pub(crate) selection: Option<Arc<Selection>>,
}

impl Blur {
    /// Hides every face. A model or a threshold that the `settings` leave open gets the one that
    /// misses the fewest faces. They need an encoder only for a [selection](Self::select).
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::on_devices(settings, &SharedDevices::new(settings)?)
    }

    /// Does the same with a detector that shares its devices with others.
    pub fn on_devices(settings: &Settings, devices: &SharedDevices) -> Result<Self, Error> {
        Ok(Self {
            detector: devices.detector(&detector_settings(settings)?)?.into(),
            upsample: 0,
            hider: Hider::new(),
            selection: None,
        })
    }

    /// The detector that finds the faces.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// Finds the faces of known people with this blur's own detector.
    pub fn recognition(&self) -> Result<Recognition, Error> {
        Ok(Recognition::with_detector(self.detector.clone(), None)?)
    }

    /// Hides only the faces that a selection does not show.
    pub fn select(&mut self, selection: Selection) -> Result<(), Error> {
        selection.encoder().check_is(&Encoder::of(&self.detector))?;
        self.selection = Some(selection.into());
        Ok(())
    }

    /// What is to be hidden in a photo.
    pub fn marks_in(&self, image: &RgbImage) -> Result<Marks, CopyError> {
        Ok(marks_of_a_still(&self.search().in_each_shape(image, None)?))
    }

    /// Starts a video whose frames are in memory.
    pub fn start_clip(&self) -> Clip {
        Clip {
            blur: self.clone(),
            follower: Follower::default(),
        }
    }

    pub(crate) fn search(&self) -> ThoroughSearch<'_> {
        let selection = self.selection.as_deref();
        ThoroughSearch::new(&self.detector, self.upsample, self.hider, selection)
    }
}

/// The frames of a video, which all have to be seen before anything can be hidden in one.
pub struct Clip {
    blur: Blur,
    follower: Follower,
}

impl Clip {
    /// Searches the next frame, which is shown at `time` and may start a new shot.
    pub fn add_frame(
        &mut self,
        image: &RgbImage,
        time: f64,
        is_cut: bool,
    ) -> Result<(), CopyError> {
        let search = self.blur.search();
        let faces = search.in_each_shape(image, None)?;
        self.follower
            .add_frame(time, is_cut, faces, search.selection);
        Ok(())
    }

    /// What is to be hidden in each frame.
    pub fn finish(self) -> Vec<Marks> {
        let frames = self.follower.finish(self.blur.selection.as_deref(), &mut 0);
        frames.into_iter().map(|(_, marks)| marks).collect()
    }
}
