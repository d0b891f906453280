//! YOLO's labels: a text file for each image, in a tree like that of the images, and `data.yaml`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use faceloc_saving::Replacement;

use super::data_set::{DataSet, LabelledFace, LabelledImage, Point};
use super::error::ExportError;
use super::yolo_paths::label_files;
use crate::{escape, overwriting};

/// The comments at the top of `data.yaml`.
const DESCRIPTION_HEADER: &str = "\
# Model-labelled by faceloc. Add the folders of your images as train and val.
# Ultralytics looks for the labels of images/train/a.jpg in labels/train/a.txt.
";

/// How the lines start that faceloc writes into `data.yaml`.
const OUR_LINE_STARTS: [&str; 6] = [
    "# Model-labelled by faceloc",
    "# Ultralytics looks",
    "nc:",
    "names: [",
    "kpt_shape:",
    "flip_idx:",
];

/// How an export went that wrote all its files.
#[derive(Debug)]
pub struct YoloReport {
    /// The number of images whose labels YOLO will miss, since it cannot tell `a.jpg` from `a.png`.
    /// Each has been logged as an error.
    pub misnamed: usize,
}

/// Writes a data set's labels into `folder`. Nothing is written if any file is in the way.
///
/// A `data.yaml` to which the user has added lines is never replaced.
pub fn write_yolo(
    set: &DataSet,
    folder: &Path,
    overwrite: bool,
) -> Result<YoloReport, ExportError> {
    fs::create_dir_all(folder).map_err(|source| ExportError::MakeFolder {
        path: folder.into(),
        source,
    })?;
    let mut report = YoloReport { misnamed: 0 };
    let mut paths: Vec<PathBuf> = Vec::new();
    for (image, file) in set.images.iter().zip(label_files(&set.images, folder)?) {
        if file.is_misnamed {
            log::error!(
                "{}: another image differs only in its ending, so rename it and its labels, {}",
                image.path.display(),
                file.name.display()
            );
            report.misnamed += 1;
        }
        paths.push(folder.join(file.name));
    }

    let description = folder.join("data.yaml");
    let is_edited = fs::read_to_string(&description).is_ok_and(|text| has_foreign_lines(&text));
    for path in &paths {
        check_is_free(path, overwrite)?;
    }
    if !is_edited {
        check_is_free(&description, overwrite)?;
    }

    for (image, path) in set.images.iter().zip(&paths) {
        let lines = image.faces.iter().map(|face| line(set, image, face));
        save(path, &lines.collect::<String>())?;
    }
    let entries = description_entries(set)?;
    if is_edited {
        log::warn!(
            "{} has lines of your own, and is left as it is; the labels need {}",
            description.display(),
            entries.join("; ")
        );
    } else {
        let text = format!("{DESCRIPTION_HEADER}{}\n", entries.join("\n"));
        save(&description, &text)?;
    }
    faceloc_saving::clear_tree(folder);
    Ok(report)
}

fn check_is_free(path: &Path, overwrite: bool) -> Result<(), ExportError> {
    overwriting::check_is_text(path)?;
    if !overwrite && path.exists() {
        return Err(ExportError::Exists(path.into()));
    }
    Ok(())
}

fn save(path: &Path, text: &str) -> Result<(), ExportError> {
    Replacement::of(path)
        .and_then(|file| file.without_sync().finish_with(text.as_bytes()))
        .map_err(|source| ExportError::Save {
            path: path.into(),
            source,
        })
}

/// One face's line: its class, the middle and the size of its box, and then each point with a 2 if
/// it can be seen. All lengths are shares of the image's width or height.
fn line(set: &DataSet, image: &LabelledImage, face: &LabelledFace) -> String {
    let as_shares = |[x, y]: Point| {
        let x = x / f64::from(image.width);
        let y = y / f64::from(image.height);
        format!("{x:.6} {y:.6}")
    };
    let rect = face.rect();
    let middle = [
        rect.left + rect.width() / 2.0,
        rect.top + rect.height() / 2.0,
    ];
    let mut fields = vec![
        set.class_of(face).to_string(),
        as_shares(middle),
        as_shares([rect.width(), rect.height()]),
    ];
    for point in set.points_of(image, face) {
        fields.push(match point {
            Some(point) => as_shares(point) + " 2",
            None => "0 0 0".into(),
        });
    }
    fields.join(" ") + "\n"
}

fn has_foreign_lines(description: &str) -> bool {
    let is_ours = |line: &str| OUR_LINE_STARTS.iter().any(|start| line.starts_with(start));
    !description.lines().all(is_ours)
}

/// The lines that `data.yaml` needs. JSON's lists and strings are YAML's too.
fn description_entries(set: &DataSet) -> io::Result<Vec<String>> {
    let mut entries = vec![
        format!("nc: {}", set.classes.len()),
        format!("names: {}", escape::json(&set.classes)?),
    ];
    if let Some(kind) = set.point_kind {
        entries.push(format!("kpt_shape: [{}, 3]", kind.count()));
        entries.push(format!("flip_idx: {:?}", kind.mirrored()));
    }
    Ok(entries)
}
