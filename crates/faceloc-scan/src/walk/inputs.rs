//! The paths that a run is given, and the walk through all that they stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::vec;

use faceloc::internal::pipeline::{RetryGate, Source};
use faceloc_rows::Failure;
use faceloc_saving::paths::{has_wildcards, is_dash, with_real_folder};
use faceloc_video::{is_address, is_video};

use super::folder::FolderWalk;
use super::input::{Input, Videos, WalkRules};
use super::path_list::PathList;
use super::picture_folders::PictureFolders;

/// Files, and folders to walk. The path `-` stands for a list of more paths on standard input.
#[derive(Clone, Debug)]
pub struct Inputs {
    paths: Vec<PathBuf>,
    /// The byte that ends each path on standard input.
    separator: u8,
    rules: WalkRules,
}

impl Inputs {
    /// The inputs at these paths. `videos` says which of the videos among them are searched.
    pub fn new(paths: Vec<PathBuf>, videos: Videos) -> Self {
        Self {
            paths,
            separator: b'\n',
            rules: WalkRules {
                videos,
                picture_folders: Vec::new(),
                takes_crops: false,
                excluded_folder: None,
                excluded_files: Arc::default(),
            },
        }
    }

    /// Changes which videos are searched.
    #[must_use]
    pub fn with_videos(mut self, videos: Videos) -> Self {
        self.rules.videos = videos;
        self
    }

    /// Takes `separator` for the end of each path on standard input, instead of a line feed.
    #[must_use]
    pub fn separated_by(mut self, separator: u8) -> Self {
        self.separator = separator;
        self
    }

    /// Leaves out the pictures that faceloc has saved in these folders, which need not exist yet.
    #[must_use]
    pub fn without_pictures_in<'a>(mut self, folders: impl Iterator<Item = &'a Path>) -> Self {
        self.rules.picture_folders = folders.map(PathBuf::from).collect();
        self
    }

    /// Takes the crops too, where faces have been sorted into a folder within a walked one.
    #[must_use]
    pub fn with_crops(mut self) -> Self {
        self.rules.takes_crops = true;
        self
    }

    /// Keeps the walk out of the folder that has this real path.
    #[must_use]
    pub fn without_folder(mut self, folder: Option<&Path>) -> Self {
        self.rules.excluded_folder = folder.map(PathBuf::from);
        self
    }

    /// Leaves these files out of the folders that are walked. They need not exist yet.
    #[must_use]
    pub fn without_files<'a>(mut self, files: impl Iterator<Item = &'a Path>) -> Self {
        let full_paths = files.filter_map(|path| with_real_folder(path).ok());
        self.rules.excluded_files = Arc::new(full_paths.collect());
        self
    }

    /// Inputs with these rules, and this one path.
    #[must_use]
    pub fn only(&self, path: &Path) -> Self {
        Self {
            paths: vec![path.into()],
            separator: self.separator,
            rules: self.rules.clone(),
        }
    }

    /// The paths as they were given.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Whether any paths come from standard input, so that there can be only one walk.
    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| is_dash(path))
    }

    /// Starts a walk. Each folder is listed only when its turn comes.
    pub fn walk(self) -> Walk {
        Walk {
            given: self.paths.into_iter(),
            separator: self.separator,
            picture_folders: Arc::new(PictureFolders::new(&self.rules.picture_folders)),
            rules: self.rules,
            list: None,
            folder: None,
        }
    }
}

/// Gives each [`Input`] in turn.
pub struct Walk {
    given: vec::IntoIter<PathBuf>,
    separator: u8,
    rules: WalkRules,
    picture_folders: Arc<PictureFolders>,
    /// The list on standard input, while it is being read.
    list: Option<PathList>,
    /// The named folder that is being walked.
    folder: Option<FolderWalk>,
}

impl Walk {
    /// The walk as an iterator, for a caller that runs no search beside it.
    pub fn all(mut self) -> impl Iterator<Item = Input> {
        let gate = RetryGate::default();
        std::iter::from_fn(move || self.next(&gate))
    }

    /// The next path that is named outright, by the caller or on standard input.
    fn next_named(&mut self) -> Result<Option<PathBuf>, Failure> {
        loop {
            // A list is put back only if it goes on, so nothing is read after an error.
            if let Some(mut list) = self.list.take() {
                let listed = list.next_path();
                let listed = listed.map_err(|error| format!("standard input: {error}"));
                if let Some(path) = listed.map_err(Failure::lasting)? {
                    self.list = Some(list);
                    return Ok(Some(path));
                }
            }
            match self.given.next() {
                Some(path) if is_dash(&path) => self.list = Some(PathList::new(self.separator)),
                path => return Ok(path),
            }
        }
    }

    /// A file that is named outright gets a row, whatever it is.
    fn named_file(&self, path: PathBuf) -> Input {
        let refusal = if is_video(&path) {
            if self.rules.videos != Videos::None {
                return Input::Video(path);
            }
            "this is a video, which `faceloc detect --video` searches"
        } else if cfg!(windows) && has_wildcards(&path) {
            "no file matches"
        } else if is_address(&path) && !path.exists() {
            "this is an address; --live reads a stream, and a photo has to be downloaded first"
        } else {
            return Input::Image(path);
        };
        Input::Unreadable(path, Failure::lasting(refusal))
    }
}

impl Source for Walk {
    type Item = Input;

    fn next(&mut self, gate: &RetryGate) -> Option<Input> {
        if let Some(folder) = &mut self.folder
            && let Some(input) = folder.next(gate)
        {
            return Some(input);
        }
        let path = match self.next_named() {
            Ok(path) => path?,
            Err(failure) => return Some(Input::Unreadable("-".into(), failure)),
        };
        if !path.is_dir() {
            return Some(self.named_file(path));
        }
        let walk = FolderWalk::new(&path, self.rules.clone(), self.picture_folders.clone());
        let folder = self.folder.insert(walk);
        Some(folder.enter(path, gate))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Walks a new folder with these empty files, and returns what is met below it.
    fn walked(names: &[&str], videos: Videos) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for name in names {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let describe = |input: Input| {
            let kind = match input {
                Input::Image(_) => "image",
                Input::Video(_) => "video",
                Input::Unreadable(..) => "unreadable",
                Input::Folder(_) => "folder",
                Input::Other(_) => "other",
            };
            format!("{kind} {}", input.path().file_name().unwrap().display())
        };
        let inputs = Inputs::new(vec![root.path().into()], videos);
        inputs.walk().all().skip(1).map(describe).collect()
    }

    #[test]
    fn a_folder_is_walked_in_name_order_without_what_is_hidden() {
        let names = ["c.txt", "b/x.png", "a.jpg", ".d.jpg", "@EADIR/e.jpg"];
        let expected = ["image a.jpg", "folder b", "image x.png", "other c.txt"];
        assert_eq!(walked(&names, Videos::None), expected);
    }

    #[test]
    fn a_file_that_goes_after_it_was_listed_is_an_input_unless_it_was_among_the_pictures() {
        let root = tempfile::tempdir().unwrap();
        let pictures = root.path().join("crops");
        let crop = pictures.join("z.jpg.face2.jpg");
        let photo = root.path().join("z.jpg");
        fs::create_dir(&pictures).unwrap();
        fs::write(&crop, "").unwrap();
        fs::write(&photo, "").unwrap();
        let inputs = Inputs::new(vec![root.path().into()], Videos::None);
        let inputs = inputs.without_pictures_in([pictures.as_path()].into_iter());
        let mut walk = inputs.walk().all().map(|input| input.path().to_owned());
        assert_eq!(walk.nth(1), Some(pictures), "both folders are listed");

        fs::remove_file(&crop).unwrap();
        fs::remove_file(&photo).unwrap();
        assert_eq!(walk.collect::<Vec<_>>(), [photo]);
    }

    #[test]
    fn a_video_in_a_folder_has_to_be_asked_for() {
        assert_eq!(walked(&["a.mp4"], Videos::Named), ["other a.mp4"]);
        assert_eq!(walked(&["a.mp4"], Videos::All), ["video a.mp4"]);
    }
}
