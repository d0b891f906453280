//! YOLO's labels: a text file for each image, in a tree like that of the images, and `data.yaml`.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faceloc_saving::{self as saving, Replacement};

use super::data_set::{DataSet, Face, Image};
use crate::names::{cannot_save, contained, folded, shared};
use crate::{Outcome, overwriting, terminal};

const IMAGES: &str = "images";
const LABELS: &str = "labels";

/// Nothing is written if a file is in the way.
pub fn write(set: &DataSet, folder: &Path, overwrite: bool) -> Result<Outcome> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let (names, outcome) = names(set, folder)?;
    let paths: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
    let description = folder.join("data.yaml");
    let has_users_description =
        fs::read_to_string(&description).is_ok_and(|text| !is_ours_alone(&text));
    for path in paths
        .iter()
        .chain((!has_users_description).then_some(&description))
    {
        overwriting::check_is_text(path).with_context(|| path.display().to_string())?;
        ensure!(
            overwrite || !path.exists(),
            "{} is there already; --overwrite replaces it",
            path.display()
        );
    }
    for (image, path) in set.images.iter().zip(&paths) {
        save(
            path,
            image
                .faces
                .iter()
                .map(|face| line(set, image, face))
                .collect(),
        )?;
    }
    if has_users_description {
        let needed = describe(set)?
            .lines()
            .filter(|line| !line.starts_with('#'))
            .collect::<Vec<_>>()
            .join("; ");
        log::warn!(
            "{} has lines of your own, and is left as it is; the labels need {needed}",
            description.display()
        );
    } else {
        save(&description, describe(set)?)?;
    }
    saving::clear_tree(folder);
    Ok(outcome)
}

fn save(path: &Path, text: String) -> Result<()> {
    let saved =
        Replacement::of(path).and_then(|file| file.without_sync().finish_with(text.as_bytes()));
    saved.with_context(|| cannot_save(path))
}

/// The file of each image. YOLO drops an image's ending, so it cannot tell `a.jpg` from `a.png`.
fn names(set: &DataSet, folder: &Path) -> Result<(Vec<PathBuf>, Outcome)> {
    let paths = set
        .images
        .iter()
        .map(|image| full(&image.path))
        .collect::<Result<Vec<_>>>()?;
    let base = mirrored_folder(&paths, &full(folder)?);
    let mut names = Vec::new();
    let mut taken = HashSet::new();
    let mut outcome = Outcome::Fine;
    for (image, path) in set.images.iter().zip(&paths) {
        let below = with_labels_for_images(&contained(path.strip_prefix(&base).unwrap_or(path)));
        ensure!(
            below.file_name().is_some(),
            "{:?} is not the path of an image",
            image.path
        );
        let name = free_name(&below, &mut taken);
        if name != below.with_extension("txt") {
            let image = image.path.display();
            let name = name.display();
            log::error!(
                "{image}: another image differs only in its ending, so rename it and its labels, {name}"
            );
            outcome = Outcome::SomeFailed;
        }
        names.push(name);
    }
    Ok((names, outcome))
}

/// The folder of images that the `output` folder stands for.
///
/// Ultralytics finds an image's labels by putting `labels` in the place of the last folder named `images` in its path.
/// So the tree below that folder is mirrored, also where all images are in one of its subfolders.
fn mirrored_folder(images: &[PathBuf], output: &Path) -> PathBuf {
    let folders = images
        .iter()
        .filter_map(|path| Some(path.parent()?.to_owned()));
    let common = folders.reduce(shared).unwrap_or_default();
    let Some(top) = common.ancestors().find(|folder| folder.ends_with(IMAGES)) else {
        return common;
    };
    // An output above the folder of images gets the labels beside that.
    if top != output && top.starts_with(output) {
        return output.to_owned();
    }
    // An output such as `labels/train` names the subfolder itself.
    let stands_for = |folder: &Path| {
        folder
            .strip_prefix(top)
            .is_ok_and(|subfolder| output.ends_with(subfolder))
    };
    common
        .ancestors()
        .find(|folder| stands_for(folder))
        .unwrap_or(top)
        .to_owned()
}

/// For a tree such as `train/images` and `val/images`, whose labels belong in `train/labels` and `val/labels`.
fn with_labels_for_images(image: &Path) -> PathBuf {
    let Some(top) = image
        .ancestors()
        .skip(1)
        .find(|folder| folder.ends_with(IMAGES))
    else {
        return image.into();
    };
    top.with_file_name(LABELS)
        .join(image.strip_prefix(top).unwrap_or(image))
}

/// `a.txt` for `a.png`, or else `a.png.txt`, and so on.
fn free_name(image: &Path, taken: &mut HashSet<PathBuf>) -> PathBuf {
    let mut name = image.with_extension("txt");
    let mut longer = image.to_owned();
    while !taken.insert(folded(&name)) {
        longer.add_extension("txt");
        name = longer.clone();
    }
    name
}

/// By its text alone, since the images need not be at hand, and may have names that this system reserves.
fn full(path: &Path) -> Result<PathBuf> {
    let mut full = PathBuf::new();
    for part in std::env::current_dir()?.join(path).components() {
        if part == Component::ParentDir {
            full.pop();
        } else {
            full.push(part);
        }
    }
    Ok(full)
}

/// The class, the box's middle and sides, and each point with whether it is seen. Places are shares of the image's sides.
fn line(set: &DataSet, image: &Image, face: &Face) -> String {
    let shares = |[x, y]: [f64; 2]| {
        format!(
            "{:.6} {:.6}",
            x / f64::from(image.width),
            y / f64::from(image.height)
        )
    };
    let [left, top, width, height] = face.rectangle();
    let middle = [left + width / 2.0, top + height / 2.0];
    let mut fields = vec![
        set.class_of(face).to_string(),
        shares(middle),
        shares([width, height]),
    ];
    for point in set.points_of(image, face) {
        fields.push(point.map_or("0 0 0".into(), |point| shares(point) + " 2"));
    }
    fields.join(" ") + "\n"
}

/// Whether a `data.yaml` has nothing but what [`describe`] writes.
fn is_ours_alone(text: &str) -> bool {
    let starts = [
        "# Model-labelled by faceloc",
        "# Ultralytics looks",
        "nc:",
        "names: [",
        "kpt_shape:",
        "flip_idx:",
    ];
    text.lines()
        .all(|line| starts.iter().any(|start| line.starts_with(start)))
}

/// JSON's lists and strings are YAML's too.
fn describe(set: &DataSet) -> Result<String> {
    let mut text =
        "# Model-labelled by faceloc. Add the folders of your images as train and val.\n"
            .to_owned();
    text += "# Ultralytics looks for the labels of images/train/a.jpg in labels/train/a.txt.\n";
    text += &format!(
        "nc: {}\nnames: {}\n",
        set.classes.len(),
        terminal::json(&set.classes)?
    );
    if let Some(points) = set.points {
        text += &format!(
            "kpt_shape: [{}, 3]\nflip_idx: {:?}\n",
            points.count(),
            points.mirrored()
        );
    }
    Ok(text)
}
