//! Where YOLO looks for each image's labels.
//!
//! Ultralytics takes an image's path, puts `labels` in the place of the last folder named `images`,
//! and changes the ending to `txt`.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use faceloc_saving::paths::{case_folded, common_folder, made_relative};

use super::data_set::LabelledImage;
use super::error::ExportError;

const IMAGES: &str = "images";
const LABELS: &str = "labels";

/// The file for one image's labels.
pub struct LabelFile {
    /// Its path below the output folder.
    pub name: PathBuf,
    /// Whether YOLO will miss it. That is so if another image differs only in its ending, and has
    /// taken the name that both would have.
    pub is_misnamed: bool,
}

/// The file of each image, for labels that go into the folder `output`.
pub fn label_files(images: &[LabelledImage], output: &Path) -> Result<Vec<LabelFile>, ExportError> {
    let mut full_paths = Vec::new();
    for image in images {
        full_paths.push(full_path(&image.path)?);
    }
    let base = mirrored_folder(&full_paths, &full_path(output)?);

    let mut files = Vec::new();
    let mut taken = HashSet::new();
    for (image, path) in images.iter().zip(&full_paths) {
        let below_base = made_relative(path.strip_prefix(&base).unwrap_or(path));
        let mirrored = with_labels_for_images(&below_base);
        if mirrored.file_name().is_none() {
            return Err(ExportError::NotAnImage(image.path.clone()));
        }
        let name = free_name(&mirrored, &mut taken);
        let is_misnamed = name != mirrored.with_extension("txt");
        files.push(LabelFile { name, is_misnamed });
    }
    Ok(files)
}

/// The folder of images that the `output` folder stands for.
///
/// The whole tree below a folder named `images` is mirrored, even if all the images are in one of
/// its subfolders.
fn mirrored_folder(images: &[PathBuf], output: &Path) -> PathBuf {
    let folders = images.iter().filter_map(|path| path.parent());
    let common = folders.map(PathBuf::from).reduce(common_folder);
    let common = common.unwrap_or_default();
    let Some(top) = common.ancestors().find(|folder| folder.ends_with(IMAGES)) else {
        return common;
    };
    // An output that holds the folder of images gets the labels beside that folder.
    if top != output && top.starts_with(output) {
        return output.to_owned();
    }
    // An output such as `labels/train` stands for the subfolder of the same name.
    let is_named_by_output = |folder: &&Path| {
        let subfolder = folder.strip_prefix(top);
        subfolder.is_ok_and(|subfolder| output.ends_with(subfolder))
    };
    let named = common.ancestors().find(is_named_by_output);
    named.unwrap_or(top).to_owned()
}

/// Turns `train/images/a.jpg` into `train/labels/a.jpg`.
fn with_labels_for_images(image: &Path) -> PathBuf {
    let mut folders = image.ancestors().skip(1);
    let Some(top) = folders.find(|folder| folder.ends_with(IMAGES)) else {
        return image.into();
    };
    let below_top = image.strip_prefix(top).unwrap_or(image);
    top.with_file_name(LABELS).join(below_top)
}

/// Takes `a.txt` for `a.png`, or if that is taken `a.png.txt`, and so on.
fn free_name(image: &Path, taken: &mut HashSet<PathBuf>) -> PathBuf {
    let mut name = image.with_extension("txt");
    let mut longer = image.to_owned();
    while !taken.insert(case_folded(&name)) {
        longer.add_extension("txt");
        name = longer.clone();
    }
    name
}

/// Makes a path absolute by its text alone. The images need not be at hand, and may have names that
/// this system reserves.
fn full_path(path: &Path) -> io::Result<PathBuf> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn names(images: &[&str], output: &str) -> Vec<PathBuf> {
        let image = |path: &&str| LabelledImage {
            path: path.into(),
            width: 1,
            height: 1,
            faces: Vec::new(),
        };
        let images: Vec<LabelledImage> = images.iter().map(image).collect();
        let files = label_files(&images, output.as_ref()).unwrap();
        files.into_iter().map(|file| file.name).collect()
    }

    #[test]
    fn labels_land_where_ultralytics_looks_whichever_folder_is_named() {
        for (output, name) in [
            ("set", "labels/train/a.txt"),
            ("set/labels", "train/a.txt"),
            ("set/labels/train", "a.txt"),
        ] {
            assert_eq!(
                names(&["set/images/train/a.jpg"], output),
                [Path::new(name)]
            );
        }
    }

    #[test]
    fn images_that_differ_only_in_their_ending_get_two_files() {
        let expected = ["a.txt", "a.png.txt"].map(Path::new);
        assert_eq!(names(&["in/a.jpg", "in/a.png"], "out"), expected);
    }
}
