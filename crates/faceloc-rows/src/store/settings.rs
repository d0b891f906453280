//! `FILE.settings`: the settings that made a file of JSON rows.
//!
//! They are kept beside the file, so that the file itself has one line for each image and no other.
//! Each is stored under the name of its flag.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use faceloc::Model;
use faceloc::hide::Margin;
use faceloc::internal::ResultSettings;
use faceloc_saving::paths::{RealPath, with_real_folder};
use faceloc_saving::{Replacement, read_head};
use serde_json::{Map, Value};

use super::error::{Result, StoreError};
use super::legacy;
use super::options::StoreOptions;
use super::row_file::RowFile;
use crate::picture_options::{CropFormat, PictureOptions};

const VERSION: u32 = 1;

/// This is far more than any settings take.
const MOST_BYTES: u64 = 1 << 16;

/// The settings that shape both crops and thumbnails.
const PICTURE_FLAGS: [&str; 2] = ["crop-size", "crop-format"];

/// The settings that shape crops alone.
const CROP_FLAGS: [&str; 2] = ["margin", "aligned"];

/// This run's settings, and the file in which they are kept.
pub struct SettingsFile {
    path: PathBuf,
    /// A JSON object.
    current: Value,
    saved_kinds: PictureKinds,
}

/// What is at the path of the settings.
enum Stored {
    /// There is nothing, or only the start of settings whose writing was cut short.
    Nothing,
    Whole(Value),
    /// There is another program's file.
    Foreign,
}

impl SettingsFile {
    /// The settings of a run that writes to `rows`. Nothing is read or written yet.
    pub fn beside(rows: &Path, options: &StoreOptions<'_>) -> Self {
        let mut current = search_settings(options);
        let mut saved_kinds = PictureKinds::default();
        if let Some(pictures) = options.pictures {
            let pictures = pictures.options();
            add_picture_settings(&mut current, pictures);
            saved_kinds.crops = pictures.crops.is_some();
            saved_kinds.thumbnails = pictures.thumbnails.is_some();
        }
        Self {
            path: rows.with_added_extension("settings"),
            current,
            saved_kinds,
        }
    }

    /// Refuses if another program's file is where the settings belong.
    pub fn check_is_ours(&self) -> Result<()> {
        match self.read()? {
            Stored::Foreign => Err(StoreError::ForeignSettings(self.path.clone())),
            Stored::Nothing | Stored::Whole(_) => Ok(()),
        }
    }

    /// Whether an earlier run has left its settings, without which it cannot be resumed.
    pub fn are_stored(&self) -> Result<bool> {
        Ok(matches!(self.read()?, Stored::Whole(_)))
    }

    /// Stores this run's settings. Call it before the first row is written.
    pub fn write(&self) -> Result<()> {
        self.store(&self.current)
    }

    /// When the settings were first stored. No row is older than this.
    pub fn first_written(&self) -> io::Result<SystemTime> {
        self.path.metadata()?.modified()
    }

    /// Refuses unless the stored rows were searched as this run searches. Returns all the settings
    /// that are stored.
    pub fn check_same_search(&self) -> Result<Value> {
        let Stored::Whole(stored) = self.read()? else {
            return Err(StoreError::MissingSettings(self.path.clone()));
        };
        if stored["version"] != VERSION {
            return Err(StoreError::NewerSettings(self.path.clone()));
        }
        // Another model differs in many settings, which would only confuse.
        let stored_model = model_of(&stored);
        let current_model = model_of(&self.current);
        if stored_model != current_model {
            let difference = describe_difference("model", &stored_model, &current_model);
            return Err(StoreError::OtherSettings(difference));
        }
        let objects = [&stored, &self.current].map(Value::as_object);
        let flags = objects.into_iter().flatten().flat_map(Map::keys);
        let search_flags = flags.map(String::as_str).filter(|flag| {
            *flag != "model" && !PICTURE_FLAGS.contains(flag) && !CROP_FLAGS.contains(flag)
        });
        self.check_same(&stored, search_flags.collect())?;
        Ok(stored)
    }

    /// Adds how this run shapes its pictures to the `stored` settings. Refuses if `rows` name
    /// pictures that were shaped otherwise.
    pub fn adopt_picture_settings(&self, mut stored: Value, rows: &RowFile) -> Result<()> {
        let mut changed = self.saved_kinds.flags();
        changed.retain(|&flag| stored[flag] != self.current[flag]);
        if changed.is_empty() {
            return Ok(());
        }
        // The pictures that rows already name have to stay as they were made.
        let mut fixed_by_rows = PictureKinds::named_in(rows)?.flags();
        if !legacy::tells_how_crops_were_cut(&stored) {
            fixed_by_rows.retain(|flag| !CROP_FLAGS.contains(flag));
        }
        self.check_same(
            &stored,
            changed.intersection(&fixed_by_rows).copied().collect(),
        )?;

        for flag in changed {
            stored[flag] = self.current[flag].clone();
        }
        let first_written = self.first_written()?;
        self.store(&stored)?;
        let file = File::options().write(true).open(&self.path)?;
        Ok(file.set_modified(first_written)?)
    }

    fn check_same(&self, stored: &Value, flags: BTreeSet<&str>) -> Result<()> {
        let mut differences = Vec::new();
        for flag in flags {
            if stored[flag] != self.current[flag] {
                differences.push(describe_difference(
                    flag,
                    &stored[flag],
                    &self.current[flag],
                ));
            }
        }
        if differences.is_empty() {
            Ok(())
        } else {
            Err(StoreError::OtherSettings(differences.join("; ")))
        }
    }

    fn store(&self, settings: &Value) -> Result<()> {
        let write = || {
            let real = self.path.real().or_else(|_| with_real_folder(&self.path))?;
            Replacement::edit(&real)?.finish_with(format!("{settings}\n").as_bytes())
        };
        write().map_err(|error| StoreError::write_companion(&self.path, error))
    }

    fn read(&self) -> Result<Stored> {
        let bytes = match read_head(&self.path, MOST_BYTES) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::Nothing),
            Err(error) => return Err(StoreError::read_companion(&self.path, error)),
        };
        Ok(match serde_json::from_slice::<Value>(&bytes) {
            Ok(stored) if stored["weights"].is_string() => Stored::Whole(stored),
            Err(error) if error.is_eof() && self.begins_like_settings(&bytes) => Stored::Nothing,
            _ => Stored::Foreign,
        })
    }

    fn begins_like_settings(&self, bytes: &[u8]) -> bool {
        let agrees_with = |known: &str| {
            bytes.starts_with(known.as_bytes()) || known.as_bytes().starts_with(bytes)
        };
        legacy::SETTINGS_BEGINNINGS.into_iter().any(agrees_with)
            || agrees_with(&self.current.to_string())
    }
}

/// The settings that change which faces a row has, and what it says of them. The device is left
/// out, so that a run can go on where its GPU is gone.
fn search_settings(options: &StoreOptions<'_>) -> Value {
    let search = options.search;
    let mut settings = Value::Object(ResultSettings::of(options.detector).by_flag());
    settings["version"] = VERSION.into();
    settings["upsample"] = search.upsample.into();
    settings["ignore-orientation"] = search.ignore_orientation.into();

    // The rest is named only where it is asked for, so that a file still matches which was made
    // before the setting existed.
    if let Some(landmarks) = search.details.landmarks {
        settings["landmarks"] = landmarks.points().into();
    }
    if search.details.encodings {
        settings["encodings"] = true.into();
    }
    if let Some(seconds) = search.every {
        settings["every"] = seconds.to_string().into();
    }
    if search.smooth {
        settings["smooth"] = true.into();
    }
    settings
}

fn add_picture_settings(settings: &mut Value, pictures: &PictureOptions) {
    if let Some((width, height)) = pictures.size {
        settings["crop-size"] = format!("{width}x{height}").into();
    }
    if pictures.format != CropFormat::Jpeg {
        settings["crop-format"] = pictures.format.ending().into();
    }
    if pictures.crops.is_some() {
        settings["aligned"] = pictures.aligned.into();
        settings["margin"] = margin_text(pictures.margin).into();
    }
}

/// Gives each margin one spelling, so that `0` is `0px`, and `0.07` is `7%`.
fn margin_text(margin: Margin) -> String {
    match margin {
        Margin::Pixels(pixels) if pixels > 0.0 => format!("{pixels}px"),
        _ => (margin.pixels(1.0) as f32).to_string(),
    }
}

/// Settings that name no model are those of the default, dlib's CNN.
fn model_of(settings: &Value) -> Value {
    match settings.get("model") {
        Some(model) => model.clone(),
        None => Model::Cnn.to_string().into(),
    }
}

fn describe_difference(flag: &str, stored: &Value, current: &Value) -> String {
    let shown = |value: &Value| match value {
        Value::Null => "not given".into(),
        _ => value.to_string(),
    };
    format!(
        "--{flag} was {}, and is now {}",
        shown(stored),
        shown(current)
    )
}

/// The kinds of picture that a run saves, or that a file's rows name.
#[derive(Clone, Copy, Default)]
struct PictureKinds {
    crops: bool,
    thumbnails: bool,
}

impl PictureKinds {
    fn named_in(file: &RowFile) -> Result<Self> {
        let mut kinds = Self::default();
        let mut rows = file.rows()?;
        while let Some(row) = rows.next_row()? {
            let pictures = row.pictures();
            kinds.crops |= pictures.has_crops();
            kinds.thumbnails |= pictures.thumbnail.is_some();
        }
        Ok(kinds)
    }

    /// The settings that shape these kinds.
    fn flags(self) -> BTreeSet<&'static str> {
        let mut flags = BTreeSet::new();
        if self.crops || self.thumbnails {
            flags.extend(PICTURE_FLAGS);
        }
        if self.crops {
            flags.extend(CROP_FLAGS);
        }
        flags
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_margins_have_one_spelling() {
        assert_eq!(margin_text(Margin::Pixels(0.0)), "0");
        assert_eq!(margin_text(Margin::Fraction(0.0)), "0");
        assert_eq!(margin_text(Margin::Fraction(0.7 / 100.0)), "0.007");
        assert_eq!(margin_text(Margin::Pixels(20.0)), "20px");
    }

    #[test]
    fn only_a_difference_in_the_search_is_refused_at_first() {
        let folder = tempfile::tempdir().unwrap();
        let settings = |current| SettingsFile {
            path: folder.path().join("rows.jsonl.settings"),
            current,
            saved_kinds: PictureKinds::default(),
        };
        let first = settings(json!({"version": 1, "weights": "w", "smooth": true}));
        first.write().unwrap();

        let with_crops = json!({"version": 1, "weights": "w", "smooth": true, "margin": "0"});
        assert!(settings(with_crops).check_same_search().is_ok());
        let unsmoothed = settings(json!({"version": 1, "weights": "w"}));
        assert_eq!(
            unsmoothed.check_same_search().unwrap_err().to_string(),
            "it was made with other settings: --smooth was true, and is now not given; give the \
             same flags, or write to a new file"
        );
    }
}
