//! What a file has beside its contents: an owner, permissions, extended attributes and hard links.
//!
//! Many file systems lack some of these, and only root can give a file away. So each is copied as far as it can be.

#[cfg(not(unix))]
pub use other::{share, take_over, would_be_lost};
#[cfg(unix)]
pub use unix::{share, take_over, would_be_lost};

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use std::path::Path;

    use xattr::FileExt;

    const READ_AND_WRITE: u32 = 0o666;
    const OWNER_READS_AND_WRITES: u32 = 0o600;

    /// Makes `new` like the file at `replaced`, if there is one. Linux keeps access lists among the attributes.
    pub fn take_over(replaced: &Path, new: &File) {
        let Some(metadata) = regular_file(replaced) else {
            return;
        };
        for name in xattr::list(replaced).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(replaced, &name) {
                let _ = new.set_xattr(&name, &value);
            }
        }
        give_to_owner_of(&metadata, new);
        set_mode(new, metadata.mode(), metadata.gid());
    }

    /// Gives `new` the owner and the readers of `companion`. Its owner can write it, even if the companion is read-only.
    pub fn share(companion: &Path, new: &File) {
        let Ok(metadata) = fs::metadata(companion) else {
            return;
        };
        give_to_owner_of(&metadata, new);
        set_mode(
            new,
            metadata.mode() & READ_AND_WRITE | OWNER_READS_AND_WRITES,
            metadata.gid(),
        );
    }

    /// A file that could not be given to the `group` that its mode is meant for gives its own group no more than everybody.
    fn set_mode(file: &File, mut mode: u32, group: u32) {
        if file
            .metadata()
            .is_ok_and(|metadata| metadata.gid() != group)
        {
            mode = mode & !0o070 | (mode & 0o007) << 3;
        }
        let _ = file.set_permissions(Permissions::from_mode(mode));
    }

    /// Whether putting `new` in the place of `replaced` would cost that file its owner or its other names.
    pub fn would_be_lost(replaced: &Path, new: &File) -> io::Result<bool> {
        let Some(before) = regular_file(replaced) else {
            return Ok(false);
        };
        let after = new.metadata()?;
        Ok(before.nlink() > 1 || before.uid() != after.uid() || before.gid() != after.gid())
    }

    fn regular_file(path: &Path) -> Option<Metadata> {
        fs::symlink_metadata(path).ok().filter(Metadata::is_file)
    }

    fn give_to_owner_of(model: &Metadata, file: &File) {
        // These are two calls, since any member of a group may give a file to that group.
        let _ = fchown(file, None, Some(model.gid()));
        let _ = fchown(file, Some(model.uid()), None);
    }
}

/// On Windows a new file gets its access rights from its folder.
#[cfg(not(unix))]
mod other {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn take_over(_: &Path, _: &File) {}

    pub fn share(_: &Path, _: &File) {}

    pub fn would_be_lost(_: &Path, _: &File) -> io::Result<bool> {
        Ok(false)
    }
}
