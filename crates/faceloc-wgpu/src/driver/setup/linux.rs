//! Linux, where a GPU needs its device file, the Vulkan loader and a Vulkan driver.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc_tensor::{BackendError, Standing};
use rustix::fs::Access;

use super::stamp::stamp;

/// Each GPU has a file in one of these folders, whose name starts in this way.
const DEVICE_FILES: [(&str, &[&str]); 2] = [
    ("/dev/dri", &["renderD"]),
    ("/dev", &["nvidiactl", "dxg", "mali", "kgsl"]),
];

/// The loader looks for drivers in `vulkan/icd.d` under these.
const DRIVER_ROOTS: [&str; 4] = ["/etc", "/etc/xdg", "/usr/local/share", "/usr/share"];

/// These lead the loader to other drivers.
const DRIVER_VARIABLES: [&str; 3] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"];

/// These change which libraries are loaded, or which GPUs a driver lists.
const OTHER_VARIABLES: [&str; 6] = [
    "LD_LIBRARY_PATH",
    "XDG_DATA_DIRS",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
    "MESA_VK_DEVICE_SELECT",
    "NVIDIA_VISIBLE_DEVICES",
];

/// What stands between faceloc and a GPU.
struct Facts {
    has_device_file: bool,
    /// A device file that this user may not open, if none of them may be opened.
    locked_file: Option<PathBuf>,
    has_loader: bool,
}

pub fn may_load_vulkan() -> bool {
    true
}

pub fn standing() -> Standing {
    let device_files = device_files();
    let named_drivers = named_drivers();
    if device_files.is_empty() && named_drivers.is_empty() {
        return Standing::NoGpu(no_device_file());
    }
    let folders = DRIVER_ROOTS.map(|root| Path::new(root).join("vulkan/icd.d"));
    let mut drivers: Vec<PathBuf> = folders.iter().flat_map(|folder| files_in(folder)).collect();
    drivers.extend(named_drivers);
    if drivers.is_empty() && !has_loader() {
        return Standing::NoGpu(why_no_gpu());
    }
    // The list of libraries is written anew whenever a loader or a driver is installed.
    let mut setup = stamp(Path::new("/etc/ld.so.cache"));
    for file in &device_files {
        let in_sysfs = Path::new("/sys/class/drm").join(file.file_name().unwrap_or_default());
        let model = fs::read_to_string(in_sysfs.join("device/device")).unwrap_or_default();
        setup += &format!("{} {} {model}\n", file.display(), may_open(file));
    }
    setup.extend(drivers.iter().map(|file| stamp(file)));
    setup.extend(OTHER_VARIABLES.map(|name| format!("{:?}\n", env::var_os(name))));
    Standing::OnTrial { setup }
}

/// The account for when the drivers list no GPU.
pub fn why_no_gpu() -> BackendError {
    let mut device_files = device_files();
    let has_device_file = !device_files.is_empty();
    if device_files.iter().any(|file| may_open(file)) {
        device_files.clear();
    }
    explain(Facts {
        has_device_file,
        locked_file: device_files.pop(),
        has_loader: has_loader(),
    })
}

fn has_loader() -> bool {
    // SAFETY: this is the system's own loader, which starts no driver until it is called.
    unsafe { libloading::Library::new("libvulkan.so.1") }.is_ok()
}

fn explain(facts: Facts) -> BackendError {
    const DRIVER: &str = "mesa-vulkan-drivers for AMD and Intel. For NVIDIA, a container needs \
                          NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility";
    if !facts.has_loader {
        let fix = format!("install it (libvulkan1 on Debian), and a driver: {DRIVER}");
        return BackendError::new("the Vulkan loader, libvulkan.so.1, is not installed").fix(fix);
    }
    if !facts.has_device_file {
        return no_device_file();
    }
    if let Some(file) = facts.locked_file {
        let reason = format!("this user may not open {}", file.display());
        return BackendError::new(reason).fix(
            "add the user to that file's group, which is usually `render`, and log in again. \
             Give a container that group with --group-add",
        );
    }
    BackendError::new("no Vulkan driver offers the GPU").fix(format!("install one: {DRIVER}"))
}

fn no_device_file() -> BackendError {
    BackendError::new("there is no GPU in /dev/dri")
        .fix("if the machine has one and this is a container, start it with --device /dev/dri")
}

fn device_files() -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (folder, starts) in DEVICE_FILES {
        let is_gpu = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            starts.iter().any(|start| name.starts_with(start))
        };
        found.extend(files_in(Path::new(folder)).into_iter().filter(is_gpu));
    }
    found
}

fn named_drivers() -> Vec<PathBuf> {
    let lists = DRIVER_VARIABLES.into_iter().filter_map(env::var_os);
    lists
        .flat_map(|list| env::split_paths(&list).collect::<Vec<_>>())
        .collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}

/// Really opening the file would wake a GPU that sleeps, which takes a second.
fn may_open(file: &Path) -> bool {
    rustix::fs::access(file, Access::READ_OK | Access::WRITE_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lack_has_its_own_fix() {
        let account = |has_loader, has_device_file, locked_file: Option<&str>| {
            let facts = Facts {
                has_loader,
                has_device_file,
                locked_file: locked_file.map(Into::into),
            };
            explain(facts).with_fix()
        };
        assert!(account(false, true, None).contains("libvulkan1"));
        assert!(account(true, false, None).contains("--device /dev/dri"));
        assert!(account(true, true, None).starts_with("no Vulkan driver"));
        let locked = account(true, true, Some("/dev/dri/renderD128"));
        assert!(locked.contains("renderD128") && locked.contains("`render`"));
    }
}
