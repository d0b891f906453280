//! Where libraries are looked for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use libloading::Library;

/// A library that stays loaded for the life of the process.
pub struct Loaded {
    /// The name that it was found by.
    pub name: OsString,
    pub library: &'static Library,
}

/// Loads the first of `names` that can be loaded.
pub fn open(names: &[impl AsRef<OsStr>]) -> Option<Loaded> {
    names.iter().find_map(|name| {
        let library = load(name.as_ref())?;
        Some(Loaded {
            name: name.as_ref().into(),
            library: Box::leak(Box::new(library)),
        })
    })
}

#[cfg(not(windows))]
fn load(name: &OsStr) -> Option<Library> {
    // SAFETY: loading one of NVIDIA's libraries runs its initialisers, as NVIDIA intends.
    unsafe { Library::new(name) }.ok()
}

/// Looks in the program's folder, in the system's, and on the `PATH`. Left to itself, Windows would
/// also look in the working folder, which may hold anyone's files.
#[cfg(windows)]
fn load(name: &OsStr) -> Option<Library> {
    use libloading::os::windows::{
        self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_WITH_ALTERED_SEARCH_PATH,
    };

    let load_with_flags = |file: &OsStr, flags| {
        // SAFETY: loading one of NVIDIA's libraries runs its initialisers, as NVIDIA intends.
        let library = unsafe { windows::Library::load_with_flags(file, flags) };
        library.ok().map(Library::from)
    };
    if let Some(library) = load_with_flags(name, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS) {
        return Some(library);
    }
    let search_path = std::env::var_os("PATH")?;
    std::env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute())
        // This also turns slashes into backslashes, which Windows requires here.
        .filter_map(|folder| std::path::absolute(folder.join(name)).ok())
        .find_map(|file| load_with_flags(file.as_os_str(), LOAD_WITH_ALTERED_SEARCH_PATH))
}

/// The path of a loaded library whose file name starts with `prefix`. Only Linux tells this.
pub fn loaded_file(prefix: &str) -> Option<PathBuf> {
    let mappings = std::fs::read_to_string("/proc/self/maps").ok()?;
    mappings.lines().find_map(|mapping| {
        let file = PathBuf::from(&mapping[mapping.find('/')?..]);
        let name = file.file_name()?.to_string_lossy();
        name.starts_with(prefix).then_some(file)
    })
}
