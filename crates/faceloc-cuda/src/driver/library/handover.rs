//! Makes cudarc call the library that we have found, and no other.
//!
//! cudarc cannot be told which file to use. It tries a fixed list of names, takes the first that
//! loads, and panics if there is none or if a function is missing. The first names on its list are
//! often the wrong library: `libcuda.so` may be the CUDA toolkit's stub, `libcudnn.so` may be an
//! older cuDNN, and Windows would take a `cuda.dll` from the working folder.

use std::ffi::c_void;

use libloading::Library;

#[cfg(target_os = "linux")]
use super::alias::load_alias;
use super::search::Loaded;
use crate::problem::{Problem, Result};

/// Imports functions from one of cudarc's `sys` modules, and lists their names in a constant.
///
/// A module that takes its functions only through this macro, and gives the list to
/// [`first_missing`], cannot call one that cudarc would fail to find.
macro_rules! use_from_cudarc {
    ($(#[$doc:meta])* const $list:ident = $api:ident::sys::{$($function:ident),* $(,)?};) => {
        pub use cudarc::$api::sys::{$($function),*};

        $(#[$doc])*
        pub const $list: &[&str] = &[$(stringify!($function)),*];
    };
}
pub(crate) use use_from_cudarc;

/// The first of `functions` that the library lacks.
pub fn first_missing<'a>(library: &Library, functions: &[&'a str]) -> Option<&'a str> {
    let is_missing = |function: &&str| address_of(library, function).is_none();
    functions.iter().copied().find(is_missing)
}

fn address_of(library: &Library, function: &str) -> Option<*const c_void> {
    // SAFETY: every symbol has an address, and this one is neither read nor called.
    let symbol = unsafe { library.get::<*const c_void>(function) };
    symbol.ok().map(|address| *address)
}

/// How cudarc loads one of NVIDIA's libraries.
pub struct CudarcLoader {
    /// The stems from which cudarc makes its list of file names, in its order.
    pub stems: &'static [&'static str],
    /// cudarc's `culib`, which loads the library once and panics if it finds none.
    pub load: unsafe fn() -> &'static Library,
    /// A function of the library. Its address tells two loaded libraries apart.
    pub landmark: &'static str,
}

impl CudarcLoader {
    /// Makes cudarc load `wanted`. If this fails, none of cudarc's functions for that library may
    /// be called.
    pub fn hand_over(&self, wanted: &Loaded) -> Result<()> {
        let wanted_name = wanted.name.to_string_lossy();
        let Some((name, presence)) = self.first_choice() else {
            let reason = format!("{wanted_name} is not a name that this library goes by");
            return Err(Problem::new(reason));
        };
        let in_the_way = || {
            Problem::new(format!("{name} would be loaded in place of {wanted_name}"))
                .fix(format!("remove {name} from {SEARCHED_PLACES}"))
        };
        if presence == Presence::OnDisk
            && let Err(error) = load_alias(&name, &wanted_name)
        {
            log::debug!("cannot make {name} stand for {wanted_name}: {error}");
            return Err(in_the_way());
        }
        // SAFETY: cudarc's first choice is loaded by now, so this runs no code and does not panic.
        let taken = unsafe { (self.load)() };
        if address_of(taken, self.landmark) != address_of(wanted.library, self.landmark) {
            return Err(in_the_way());
        }
        Ok(())
    }

    /// The first name on cudarc's list for which the system has a library.
    fn first_choice(&self) -> Option<(String, Presence)> {
        self.stems
            .iter()
            .flat_map(|stem| cudarc::get_lib_name_candidates(stem))
            .find_map(|name| look_up(&name).map(|presence| (name, presence)))
    }
}

const SEARCHED_PLACES: &str = if cfg!(windows) {
    "the working folder, this program's folder and the folders on the PATH"
} else {
    "the library search path"
};

/// What the system has under a library's name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    /// A library that is in this process already.
    Loaded,
    /// A file that is not loaded, and so is not the library that we have found.
    OnDisk,
}

/// Searches as cudarc would, but runs no library's code.
#[cfg(target_os = "linux")]
fn look_up(name: &str) -> Option<Presence> {
    use libloading::os::unix;

    // SAFETY: with this flag nothing is loaded.
    match unsafe { unix::Library::open(Some(name), libc::RTLD_LAZY | libc::RTLD_NOLOAD) } {
        Ok(_) => Some(Presence::Loaded),
        // glibc fails without a message if it has found the file and may not load it.
        Err(libloading::Error::DlOpenUnknown) => Some(Presence::OnDisk),
        Err(_) => None,
    }
}

/// Searches as cudarc would, but runs no library's code.
#[cfg(windows)]
fn look_up(name: &str) -> Option<Presence> {
    use libloading::os::windows::{self, LOAD_LIBRARY_AS_DATAFILE};

    if windows::Library::open_already_loaded(name).is_ok() {
        return Some(Presence::Loaded);
    }
    // SAFETY: with this flag the file is only read.
    let file = unsafe { windows::Library::load_with_flags(name, LOAD_LIBRARY_AS_DATAFILE) };
    file.is_ok().then_some(Presence::OnDisk)
}

/// NVIDIA has no driver for any other system.
#[cfg(not(any(target_os = "linux", windows)))]
fn look_up(_name: &str) -> Option<Presence> {
    None
}

/// Only Linux can give a loaded library a second name.
#[cfg(not(target_os = "linux"))]
fn load_alias(_alias: &str, _target: &str) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
