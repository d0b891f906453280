//! Where the published weights are looked for, and how they may be fetched.

use std::ffi::OsString;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use etcetera::BaseStrategy;

use super::progress::DownloadProgress;

const FOLDER_VARIABLE: &str = "FACELOC_MODEL_DIR";
const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
const MIRROR_VARIABLE: &str = "FACELOC_MODEL_URL";
const OFFLINE_VARIABLE: &str = "FACELOC_OFFLINE";
pub const ACCEPTANCE_VARIABLE: &str = "FACELOC_ACCEPT_NON_COMMERCIAL";

/// Says where the published weights are looked for, and how missing ones may be fetched.
///
/// A set of weights is looked for in the store's [folders](Self::folder), then in its
/// [cache](Self::cache), and then in its [fallback folders](Self::fallback_folder). If it is in
/// none, it is downloaded into the cache: from its publisher or a [mirror](Self::mirror), and
/// failing that through [pip](Self::pip). Every file is checked against the set's hash.
///
/// Whatever is not set on the default store is taken from the environment, when it is needed:
///
/// | Variable | Stands for |
/// |---|---|
/// | `FACELOC_MODEL_DIR` | One more [`folder`](Self::folder), after those that were added |
/// | `XDG_CACHE_HOME` | The folder in which `faceloc` is the [`cache`](Self::cache) |
/// | `FACELOC_MODEL_URL` | The [`mirror`](Self::mirror) |
/// | `FACELOC_OFFLINE=1` | [`offline(true)`](Self::offline) |
/// | `FACELOC_ACCEPT_NON_COMMERCIAL=1` | [`accept_non_commercial(true)`](Self::accept_non_commercial) |
///
/// The default store also looks where InsightFace keeps its models, in `~/.insightface/models`.
///
/// ```no_run
/// use faceloc::{Detector, ModelStore};
///
/// let store = ModelStore::default()
///     .cache("/var/cache/my-app/faceloc")
///     .pip(false)
///     .on_progress(|progress| eprintln!("{progress}"));
/// let detector = Detector::builder().model_store(store).build()?;
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelStore {
    ignores_environment: bool,
    folders: Vec<PathBuf>,
    fallback_folders: Vec<PathBuf>,
    cache: Option<PathBuf>,
    mirror: Option<Secret>,
    offline: Option<bool>,
    accepts_non_commercial: Option<bool>,
    forbids_pip: bool,
    python: Option<PathBuf>,
    on_progress: Option<Callback>,
}

impl ModelStore {
    /// A store that reads none of the variables above, and has no cache until it is given one.
    ///
    /// A download still goes through the proxy that the environment names.
    pub fn without_environment() -> Self {
        Self {
            ignores_environment: true,
            ..Self::default()
        }
    }

    /// Adds a folder to look in first.
    ///
    /// A file there may have the set's name, such as `yunet.onnx`, or its published one, and may be
    /// compressed as `.bz2`. A file with the wrong hash is skipped, with a warning.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Adds a folder in which another program keeps weights under their published names.
    ///
    /// It is looked in last, before any download. A file with the wrong hash is skipped silently.
    pub fn fallback_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.fallback_folders.push(folder.into());
        self
    }

    /// Sets the folder in which downloads are kept. The default is `faceloc` in the system's folder
    /// for caches.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Downloads from this address, and not from the publishers.
    ///
    /// The address is either that of one file, which ends in `.dat`, `.bz2`, `.onnx` or `.zip`, or
    /// that of a folder whose files are named as in a [`folder`](Self::folder) or are InsightFace's
    /// zip files. It may hold a password or a token, which no message shows.
    pub fn mirror(mut self, url: impl Into<String>) -> Self {
        self.mirror = Some(Secret(url.into()));
        self
    }

    /// Forbids every download. Weights that are not on this machine are then an error.
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = Some(offline);
        self
    }

    /// Accepts that InsightFace's weights are for non-commercial research only.
    ///
    /// Without this, `det_500m`, `det_10g`, `w600k_mbf` and `w600k_r50` are not downloaded. Copies
    /// that are on this machine are used either way.
    pub fn accept_non_commercial(mut self, accepts: bool) -> Self {
        self.accepts_non_commercial = Some(accepts);
        self
    }

    /// Allows or forbids starting pip, which is allowed by default.
    ///
    /// If a download of dlib's weights fails, pip fetches their publisher's package of 100 MB from
    /// the index that it is set up for. That works on many networks that reach nothing else.
    pub fn pip(mut self, allowed: bool) -> Self {
        self.forbids_pip = !allowed;
        self
    }

    /// Tries this Python's pip before those on the `PATH`.
    pub fn python(mut self, program: impl Into<PathBuf>) -> Self {
        self.python = Some(program.into());
        self
    }

    /// Calls `report` at each step of a download, on the thread that is waiting for the weights.
    ///
    /// Without a callback, the steps are logged at the level `info`.
    pub fn on_progress(
        mut self,
        report: impl Fn(DownloadProgress<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.on_progress = Some(Callback(Arc::new(report)));
        self
    }

    /// The folders that are looked in before the cache, in their order.
    pub(super) fn first_folders(&self) -> Vec<PathBuf> {
        let mut folders = self.folders.clone();
        folders.extend(self.variable(FOLDER_VARIABLE).map(PathBuf::from));
        folders
    }

    /// The folders that are looked in after the cache, in their order.
    pub(super) fn last_folders(&self) -> impl Iterator<Item = &Path> {
        self.fallback_folders.iter().map(PathBuf::as_path)
    }

    /// The folder into which InsightFace's own package unpacks a pack.
    pub(super) fn insightface_folder(&self, pack: &str) -> Option<PathBuf> {
        if self.ignores_environment {
            return None;
        }
        let home = etcetera::home_dir().ok()?;
        Some(home.join(".insightface").join("models").join(pack))
    }

    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        if self.cache.is_some() || self.ignores_environment {
            return self.cache.clone();
        }
        let all_caches = match variable(CACHE_VARIABLE) {
            Some(folder) => PathBuf::from(folder),
            None => etcetera::base_strategy::choose_native_strategy()
                .ok()?
                .cache_dir(),
        };
        Some(all_caches.join("faceloc"))
    }

    /// How a message ends "put it in ...".
    pub(super) fn folder_in_words(&self) -> String {
        if !self.ignores_environment {
            return format!("a folder that {FOLDER_VARIABLE} names");
        }
        match self.folders.first() {
            Some(folder) => folder.display().to_string(),
            None => "a folder of the model store".into(),
        }
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        if self.ignores_environment {
            return None;
        }
        variable(name)
    }
}

/// The address of a mirror, and what messages call the place where it was set.
#[cfg_attr(
    not(feature = "download"),
    expect(dead_code, reason = "only downloads use it")
)]
pub struct Mirror {
    pub url: String,
    pub set_by: &'static str,
}

#[cfg_attr(
    not(feature = "download"),
    expect(dead_code, reason = "only downloads use these")
)]
impl ModelStore {
    pub(super) fn mirror_in_use(&self) -> Option<Mirror> {
        if let Some(Secret(url)) = &self.mirror {
            return Some(Mirror {
                url: url.clone(),
                set_by: "the model store's mirror",
            });
        }
        let url = self
            .variable(MIRROR_VARIABLE)?
            .to_string_lossy()
            .into_owned();
        Some(Mirror {
            url,
            set_by: MIRROR_VARIABLE,
        })
    }

    /// Fails if downloads are forbidden, and says by what.
    pub(super) fn check_online(&self) -> Result<(), String> {
        let variable_forbids = || {
            self.variable(OFFLINE_VARIABLE)
                .is_some_and(|value| value != "0")
        };
        match self.offline {
            Some(true) => Err("the model store is offline".into()),
            None if variable_forbids() => Err(format!("{OFFLINE_VARIABLE} forbids a download")),
            Some(false) | None => Ok(()),
        }
    }

    /// Only a clear yes in the variable counts as the user's consent.
    pub(super) fn has_accepted_non_commercial(&self) -> bool {
        let says_yes = |value: OsString| {
            let yeses = ["1", "true", "yes"];
            yeses.iter().any(|yes| value.eq_ignore_ascii_case(yes))
        };
        self.accepts_non_commercial
            .unwrap_or_else(|| self.variable(ACCEPTANCE_VARIABLE).is_some_and(says_yes))
    }

    pub(super) fn allows_pip(&self) -> bool {
        !self.forbids_pip
    }

    pub(super) fn preferred_python(&self) -> Option<&Path> {
        self.python.as_deref()
    }

    /// Why downloads cannot be kept, if [`Self::cache_folder`] gives none.
    pub(super) fn lack_of_cache(&self) -> String {
        if self.ignores_environment {
            return "the model store has no cache folder".into();
        }
        format!("there is no cache folder; set {CACHE_VARIABLE}")
    }

    pub(super) fn report(&self, progress: DownloadProgress<'_>) {
        match &self.on_progress {
            Some(Callback(report)) => report(progress),
            None => log::info!("{progress}"),
        }
    }
}

/// A variable of the environment, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Text that may hold a password, and that `Debug` therefore does not show.
#[derive(Clone)]
struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

type Report = dyn Fn(DownloadProgress<'_>) + Send + Sync;

#[derive(Clone)]
struct Callback(Arc<Report>);

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

// A detector's builder holds the settings, and is promised to be unwind safe. No result depends on
// the state that a callback is left in.
impl UnwindSafe for Callback {}
impl RefUnwindSafe for Callback {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_without_the_environment_has_only_what_it_is_given() {
        let store = ModelStore::without_environment();
        assert_eq!(store.cache_folder(), None);
        assert!(store.mirror_in_use().is_none());
        assert_eq!(store.check_online(), Ok(()));

        let store = store.folder("first").folder("second").cache("cache");
        assert_eq!(
            store.first_folders(),
            ["first", "second"].map(PathBuf::from)
        );
        assert_eq!(store.cache_folder(), Some("cache".into()));
    }

    #[test]
    fn what_is_given_comes_before_the_environment() {
        let store = ModelStore::default()
            .folder("given")
            .cache("cache")
            .mirror("http://127.0.0.1:9/given")
            .offline(false);
        assert_eq!(store.first_folders()[0], Path::new("given"));
        assert_eq!(store.cache_folder(), Some("cache".into()));
        assert_eq!(
            store.mirror_in_use().unwrap().url,
            "http://127.0.0.1:9/given"
        );
        assert_eq!(store.check_online(), Ok(()));
        assert!(store.offline(true).check_online().is_err());
    }

    #[test]
    fn a_mirrors_password_is_not_in_the_debug_text() {
        let store = ModelStore::default().mirror("http://me:hunter2@127.0.0.1:9/");
        assert!(!format!("{store:?}").contains("hunter2"));
    }
}
