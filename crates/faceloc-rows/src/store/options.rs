//! What the store has to know of a run, and what it asks of the code that walks folders and saves
//! pictures.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use faceloc::{Details, Detector};

use super::stored_row::NamedPictures;
use crate::causes::BoxedError;
use crate::format::RowFormatter;
use crate::picture_options::PictureOptions;
use crate::stamp::Stamp;

/// The run that opens a file of rows.
#[derive(Clone, Copy)]
pub struct StoreOptions<'a> {
    /// What to do if the file has rows already.
    pub mode: OpenMode<'a>,
    /// How rows are written. Only JSON rows can be resumed or updated.
    pub formatter: RowFormatter,
    /// The detector that finds the faces.
    pub detector: &'a Detector,
    /// The run's other settings that change its rows.
    pub search: SearchSettings,
    /// The pictures that the run saves, if it saves any.
    pub pictures: Option<&'a dyn SavedPictures>,
    /// Whether the run writes XMP sidecars.
    pub writes_sidecars: bool,
    /// Whether the run reads standard input, which then must not be this file.
    pub reads_standard_input: bool,
    /// Whether its inputs are files, which a later run can go on with, unlike a pipe or a camera.
    pub reads_files: bool,
}

/// What to do with a file that has rows already.
#[derive(Clone, Copy)]
pub enum OpenMode<'a> {
    /// Refuse it.
    New,
    /// Empty it.
    Overwrite,
    /// Keep its rows, and add those that it lacks.
    Resume {
        /// Whether the inputs whose rows are errors get new ones.
        retry_failed: bool,
    },
    /// Resume, but first drop the rows of files that have changed or gone. The file ends up with
    /// the rows that a new run would write, so errors are tried again too.
    Update(&'a dyn CurrentInputs),
}

/// The settings that change a run's rows, other than those of its detector and its pictures.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchSettings {
    /// How often each image is doubled first.
    pub upsample: u32,
    /// Whether pixels are left as they are stored.
    pub ignore_orientation: bool,
    /// What each face has beside its box.
    pub details: Details,
    /// The seconds from one searched frame of a video to the next.
    pub every: Option<f64>,
    /// Whether the boxes of a video are steadied.
    pub smooth: bool,
}

/// The inputs of an update as they are now, which the rows of earlier runs are compared with.
pub trait CurrentInputs {
    /// A number that grows with an input's place in the run. Other files have none.
    fn rank(&self, path: &Path) -> Option<u64>;

    /// What has become of a file that has a row.
    fn locate(&self, path: &Path) -> Whereabouts;

    /// Whether a folder may be the mount point of a share that is not mounted.
    fn looks_unmounted(&self, folder: &Path) -> bool;
}

/// What has become of a file that has a row.
pub enum Whereabouts {
    /// The file is one of this run's inputs.
    Input(Stamp),
    /// The file is within the named folders, but this run passes it over, as it does a video
    /// without `--video`.
    PassedOver(Stamp),
    /// The file is not within the named folders, or cannot be reached just now.
    Unknown,
    /// The file is missing, and this is the nearest folder above it that exists.
    MissingFrom(PathBuf),
}

/// The folders of pictures that a run saves into.
pub trait SavedPictures {
    /// Which pictures are saved, and their shape.
    fn options(&self) -> &PictureOptions;

    /// The real paths of the folders.
    fn folders(&self) -> BTreeSet<&Path>;

    /// Tells which other working folders earlier runs had, before the photos were moved. This is
    /// called before any picture is looked for or saved.
    fn note_earlier_working_folders(&self, folders: BTreeSet<PathBuf>);

    /// Whether an input, or one of its frames, has all the pictures that this run would save.
    /// `named` are those that its row names.
    fn are_complete(&self, input: &Path, frame: Option<u64>, named: &NamedPictures) -> bool;

    /// Removes the pictures of these inputs from the folders. `named` has the real paths of those
    /// that their rows name.
    fn remove(&self, inputs: &[PathBuf], named: &HashSet<PathBuf>) -> Result<(), BoxedError>;
}
