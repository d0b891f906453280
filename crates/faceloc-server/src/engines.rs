//! Loads what each endpoint needs. One whose weights cannot be had says so, and the others work.
//!
//! Each endpoint has the defaults of the command of its name, so there are up to four detectors.
//! They share one set of devices, and with it the limits on threads and GPU memory.

use std::collections::HashMap;
use std::sync::Arc;

use faceloc::internal::weights::chosen_set;
use faceloc::internal::{DEFAULT_ENCODER, DetectorInternals, SharedDevices};
use faceloc::{Detector, Settings};
use faceloc_blur::{Blur, with_model_for_hiding};
use faceloc_people::{LiveFolder, Recognition, scan_options_for_naming};
use faceloc_rows::find_cause;
use faceloc_scan::{Observer, ScanOptions, Scanner};

use crate::error::Error;
use crate::options::ServeOptions;
use crate::refusal::Refusal;

pub const NO_FOLDER: &str = "this needs a folder of people; start the server with --known DIR";

/// What an endpoint needs, or why it is not there.
pub struct Engine<T>(Result<T, String>);

impl<T> Engine<T> {
    pub fn get(&self) -> Result<&T, Refusal> {
        self.0.as_ref().map_err(Refusal::unavailable)
    }
}

pub struct Engines {
    /// For `/v1/detect`.
    pub detect: Engine<Scanner>,
    /// It finds the faces that `recognition` finds, and leaves out their embeddings.
    pub boxes: Engine<Scanner>,
    pub recognition: Engine<Arc<Recognition>>,
    pub people: Engine<Arc<LiveFolder>>,
    pub blur: Engine<Blur>,
}

/// An endpoint's path, and its detector or why it cannot answer.
pub type Endpoint<'a> = (&'static str, Result<&'a Detector, Refusal>);

impl Engines {
    /// Downloads missing weights as the commands do. The `observer` sees the known photos searched.
    pub fn load(options: &ServeOptions, observer: &mut dyn Observer) -> Result<Self, Error> {
        let mut loading = Loading {
            options,
            devices: SharedDevices::new(&options.settings)?,
            missing: HashMap::new(),
        };
        let recognition = loading.recognition()?;
        let people = match (&options.known, &recognition.0) {
            (_, Err(why)) => Err(why.clone()),
            (None, Ok(_)) => Err(NO_FOLDER.into()),
            (Some(root), Ok(recognition)) => {
                let recognition = recognition.clone();
                Ok(LiveFolder::open(root, recognition, options.tolerance, observer)?.into())
            }
        };
        Ok(Self {
            detect: loading.detect(&recognition)?,
            boxes: loading.boxes()?,
            blur: loading.blur()?,
            recognition,
            people: Engine(people),
        })
    }

    /// The scanner that gives faces the numbers by which they are compared.
    pub fn recognizer(&self) -> Result<&Scanner, Refusal> {
        Ok(self.recognition.get()?.scanner()?)
    }

    /// The endpoints that search images.
    pub fn endpoints(&self) -> [Endpoint<'_>; 7] {
        let comparing = || self.recognizer().map(Scanner::detector);
        let naming = || self.people.get().and_then(|_| comparing());
        [
            ("/v1/detect", self.detect.get().map(Scanner::detector)),
            ("/v1/identify", naming()),
            ("/v1/blur", self.blur.get().map(Blur::detector)),
            ("/v1/vision/face", self.boxes.get().map(Scanner::detector)),
            ("/v1/vision/face/recognize", naming()),
            ("/v1/vision/face/register", naming()),
            ("/v1/vision/face/match", comparing()),
        ]
    }

    /// How many images to work on at once.
    pub fn workers(&self) -> usize {
        let detectors = self.endpoints().into_iter().filter_map(|it| it.1.ok());
        detectors.map(Detector::workers).max().unwrap_or(1)
    }
}

struct Loading<'a> {
    options: &'a ServeOptions,
    devices: SharedDevices,
    /// The error of each set of weights whose download has failed, so that it is not tried again.
    missing: HashMap<&'static str, String>,
}

impl Loading<'_> {
    fn recognition(&mut self) -> Result<Engine<Arc<Recognition>>, Error> {
        let settings = self.settings_for_naming();
        let upsample = self.options.upsample;
        let Engine(loaded) = self.unless_missing(&settings, |devices| {
            let detector = devices.detector(&settings)?;
            Ok(Recognition::with_detector(detector, upsample)?.into())
        })?;
        Ok(Engine(loaded.map_err(|why| {
            let detector = chosen_set(&settings).map_or("a detector", |set| &set.name);
            let encoder = settings.encoder.unwrap_or_default();
            format!("this needs {detector} and {}, but {why}", encoder.display())
        })))
    }

    /// If the user has named an encoder, the `recognition` has the very detector that is needed.
    fn detect(&mut self, recognition: &Engine<Arc<Recognition>>) -> Result<Engine<Scanner>, Error> {
        let settings = &self.options.settings;
        let options = ScanOptions {
            upsample: self.options.upsample.unwrap_or(0),
            details: settings.details().landmarks(self.options.landmarks),
            ..ScanOptions::default()
        };
        let shared = match &recognition.0 {
            _ if settings.encoder.is_none() => None,
            Ok(recognition) => Some(recognition.scanner()?),
            Err(why) => return Ok(Engine(Err(why.clone()))),
        };
        self.unless_missing(settings, |devices| {
            let scanner = match shared {
                Some(scanner) => scanner.with_options(options),
                None => Scanner::new(devices.detector(settings)?, options),
            };
            scanner.detector().recognizer().prepare(options.details)?;
            Ok(scanner)
        })
    }

    fn boxes(&mut self) -> Result<Engine<Scanner>, Error> {
        let settings = self.settings_for_naming();
        let upsample = self.options.upsample;
        self.unless_missing(&settings, |devices| {
            let detector = devices.detector_without_encoder(&settings)?;
            let options = scan_options_for_naming(&detector, upsample);
            Ok(Scanner::new(detector, options))
        })
    }

    /// The settings that save time by passing over faces would leave those to be seen.
    fn blur(&mut self) -> Result<Engine<Blur>, Error> {
        let mut settings = self.options.settings.clone();
        settings.encoder = None;
        settings.threshold = None;
        settings.min_face = None;
        settings.screen = false;
        let settings = with_model_for_hiding(&settings);
        let upsample = self.options.upsample.unwrap_or(0);
        self.unless_missing(&settings, |devices| {
            let mut blur = Blur::on_devices(&settings, devices)?;
            blur.upsample = upsample;
            Ok(blur)
        })
    }

    fn settings_for_naming(&self) -> Settings {
        let mut settings = self.options.settings.clone();
        settings.encoder.get_or_insert(DEFAULT_ENCODER.into());
        settings
    }

    /// Loads an engine whose detector has these `settings`. Any error but that of missing weights
    /// keeps the server from starting.
    fn unless_missing<T>(
        &mut self,
        settings: &Settings,
        load: impl FnOnce(&SharedDevices) -> Result<T, Error>,
    ) -> Result<Engine<T>, Error> {
        if let Some(why) = chosen_set(settings).and_then(|set| self.missing.get(&*set.name)) {
            return Ok(Engine(Err(why.clone())));
        }
        let error = match load(&self.devices) {
            Ok(engine) => return Ok(Engine(Ok(engine))),
            Err(error) => error,
        };
        let Some(name) = find_cause(&error).and_then(faceloc::Error::missing_weights) else {
            return Err(error);
        };
        let why = format!("{error} Then start the server again.").replace('\n', " ");
        self.missing.insert(name, why.clone());
        Ok(Engine(Err(why)))
    }
}
