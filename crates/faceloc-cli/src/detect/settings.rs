//! `FILE.settings`: the settings that made a jsonl file. They are kept beside it, since the file itself has one line
//! for each image and no other.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use faceloc::{Detector, Model};
use faceloc_saving::Replacement;
use serde_json::{Map, Value, json};

use crate::args::{CropFormat, DetectArgs, Margin};
use crate::names::{RealPath, place};

const VERSION: u32 = 1;

const PUBLISHED_PYRAMID: u32 = 6;

/// Far more than any settings.
const MOST_BYTES: u64 = 1 << 16;

/// How the settings of formats 1 and 2 begin. A kill could leave only a part of those.
const BEGINNINGS: [&str; 2] = [r#"{"decoder":"cpu",""#, r#"{"decoder":"nvjpeg",""#];

/// The settings that shape crops and thumbnails, and those that shape crops alone. All others shape the search.
const OF_BOTH_KINDS: [&str; 2] = ["crop-size", "crop-format"];
const OF_CROPS: [&str; 2] = ["margin", "aligned"];

/// This run's settings, and where they are kept.
pub struct Settings {
    values: Value,
    saves: SavedKinds,
    path: PathBuf,
}

/// The kinds of picture that a run saves, or that a file's rows name.
#[derive(Clone, Copy, Default)]
pub struct SavedKinds {
    pub crops: bool,
    pub thumbnails: bool,
}

impl SavedKinds {
    /// The settings that shape them.
    fn settings(self) -> Vec<&'static str> {
        let mut names = Vec::new();
        if self.crops || self.thumbnails {
            names.extend(OF_BOTH_KINDS);
        }
        if self.crops {
            names.extend(OF_CROPS);
        }
        names
    }
}

/// What is in their place.
enum Stored {
    /// Nothing, or the start of settings whose writing was cut short.
    Nothing,
    Whole(Value),
    Foreign,
}

impl Settings {
    /// What changes the rows, by the name of its flag. The device is left out: a run may go on where its GPU is gone.
    pub fn new(rows: &Path, args: &DetectArgs, detector: &Detector) -> Self {
        let settings = detector.settings();
        let mut values = json!({
            "version": VERSION,
            "weights": detector.weights_sha256(),
            "upsample": args.upsample,
            "min-face": settings.min_face,
            "rotations": settings.rotations,
            "threshold": settings.threshold.unwrap_or_default().to_string(),
            "precision": settings.precision.to_string(),
            "decoder": settings.decoder.unwrap_or_default().to_string(),
            "ignore-orientation": args.ignore_orientation,
        });
        match settings.model.unwrap_or_default() {
            Model::Cnn => values["pyramid"] = settings.pyramid.unwrap_or(PUBLISHED_PYRAMID).into(),
            model => {
                values["model"] = model.to_string().into();
                values["single-scale"] = settings.single_scale.into();
            }
        }
        // The rest is named only where it is asked for, so that files from before a setting was added still match.
        if let Some(landmarks) = args.landmarks {
            values["landmarks"] = landmarks.points().into();
        }
        if args.search.screen {
            values["screen"] = true.into();
        }
        if args.encodings {
            values["encodings"] = true.into();
        }
        if let Some(seconds) = args.every {
            values["every"] = seconds.to_string().into();
        }
        if let Some(pixels) = args.larger_than {
            values["larger-than"] = pixels.into();
        }
        if let Some(faces) = args.max_faces {
            values["max-faces"] = faces.get().into();
        }
        if let Some((width, height)) = args.crop_size {
            values["crop-size"] = format!("{width}x{height}").into();
        }
        if args.crop_format == CropFormat::Png {
            values["crop-format"] = "png".into();
        }
        if args.smooth {
            values["smooth"] = true.into();
        }
        if args.crops.is_some() {
            values["aligned"] = args.aligned.into();
            values["margin"] = margin_text(args.margin).into();
        }
        let saves = SavedKinds {
            crops: args.crops.is_some(),
            thumbnails: args.thumbnails.is_some(),
        };
        Self {
            values,
            saves,
            path: rows.with_added_extension("settings"),
        }
    }

    /// Refuses if another program's file is in their place.
    pub fn check_place(&self) -> Result<()> {
        let is_foreign = matches!(self.stored()?, Stored::Foreign);
        ensure!(
            !is_foreign,
            "{} is not faceloc's, and is in the way",
            self.path.display()
        );
        Ok(())
    }

    /// Refuses unless the stored settings of the search are these, and returns all that are stored.
    pub fn check_same_search(&self) -> Result<Value> {
        let path = self.path.display();
        let Stored::Whole(stored) = self.stored()? else {
            bail!(
                "its settings are unknown, so it cannot be resumed: {path} is missing or not whole"
            );
        };
        ensure!(
            stored["version"] == VERSION,
            "it was made by a newer faceloc, or {path} is not faceloc's"
        );
        let was = model_of(&stored);
        let is = model_of(&self.values);
        ensure!(
            was == is,
            "it was made with other settings: --model was {was}, and is now {is}"
        );
        let names = [&stored, &self.values]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys);
        let of_search = |name: &&str| {
            *name != "model" && !OF_BOTH_KINDS.contains(name) && !OF_CROPS.contains(name)
        };
        self.check_same(&stored, names.map(String::as_str).filter(of_search))?;
        Ok(stored)
    }

    /// Stores how this run shapes its pictures. It refuses if the rows name pictures of another shape, which `named` tells.
    pub fn adopt_pictures(
        &self,
        mut stored: Value,
        named: impl FnOnce() -> Result<SavedKinds>,
    ) -> Result<()> {
        let mut changed = self.saves.settings();
        changed.retain(|&name| stored[name] != self.values[name]);
        if changed.is_empty() {
            return Ok(());
        }
        let in_use = named()?.settings();
        // Formats 1 and 2 do not say how their crops were cut.
        let is_known = |name: &&str| !OF_CROPS.contains(name) || !stored[*name].is_null();
        self.check_same(
            &stored,
            changed
                .iter()
                .copied()
                .filter(|name| in_use.contains(name))
                .filter(is_known),
        )?;

        for name in changed {
            stored[name] = self.values[name].clone();
        }
        let written = self.written()?;
        self.store(&stored)?;
        Ok(File::options()
            .write(true)
            .open(&self.path)?
            .set_modified(written)?)
    }

    fn check_same<'a>(&self, stored: &Value, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let shown = |value: &Value| {
            if value.is_null() {
                "not given".into()
            } else {
                value.to_string()
            }
        };
        let mut differences = Vec::new();
        for name in names.collect::<BTreeSet<_>>() {
            let was = &stored[name];
            let is = &self.values[name];
            if was != is {
                differences.push(format!(
                    "--{name} was {}, and is now {}",
                    shown(was),
                    shown(is)
                ));
            }
        }
        ensure!(
            differences.is_empty(),
            "it was made with other settings: {}",
            differences.join("; ")
        );
        Ok(())
    }

    /// This comes before the first row.
    pub fn write(&self) -> Result<()> {
        self.store(&self.values)
    }

    fn store(&self, values: &Value) -> Result<()> {
        let write = || {
            let place = self.path.real().or_else(|_| place(&self.path))?;
            Replacement::edit(&place)?.finish_with(format!("{values}\n").as_bytes())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// No row is older than this.
    pub fn written(&self) -> io::Result<SystemTime> {
        self.path.metadata()?.modified()
    }

    fn stored(&self) -> Result<Stored> {
        let mut bytes = Vec::new();
        match File::open(&self.path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::Nothing),
            read => read.with_context(|| format!("cannot read {}", self.path.display()))?,
        };
        Ok(match serde_json::from_slice::<Value>(&bytes) {
            Ok(stored) if stored["weights"].is_string() => Stored::Whole(stored),
            Err(error) if error.is_eof() && self.begins_like_settings(&bytes) => Stored::Nothing,
            _ => Stored::Foreign,
        })
    }

    fn begins_like_settings(&self, bytes: &[u8]) -> bool {
        let agrees = |known: &str| {
            bytes
                .iter()
                .zip(known.as_bytes())
                .all(|(byte, expected)| byte == expected)
        };
        BEGINNINGS.into_iter().any(agrees) || agrees(&self.values.to_string())
    }
}

/// One spelling for each margin.
fn margin_text(margin: Margin) -> String {
    match margin {
        Margin::Pixels(pixels) if pixels > 0.0 => format!("{pixels}px"),
        Margin::Pixels(number) | Margin::Fraction(number) => (number as f32).to_string(),
    }
}

/// Settings that name no model are the CNN's.
fn model_of(values: &Value) -> Value {
    values
        .get("model")
        .cloned()
        .unwrap_or(Model::Cnn.to_string().into())
}
