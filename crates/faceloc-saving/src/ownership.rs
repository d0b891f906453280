//! What a file has beside its contents: an owner, permissions, extended attributes and hard links.
//!
//! Many file systems lack some of these, and only root can give a file away. So each is copied as
//! far as it can be, and a failure is no error.

#[cfg(not(unix))]
pub use other::{copy_from_companion, take_over, would_lose_owner_or_links};
#[cfg(unix)]
pub use unix::{copy_from_companion, take_over, would_lose_owner_or_links};

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use std::path::Path;

    use xattr::FileExt;

    /// Parts of a file's mode.
    const READING_AND_WRITING: u32 = 0o666;
    const OWNER_READS_AND_WRITES: u32 = 0o600;
    const GROUPS_RIGHTS: u32 = 0o070;
    const EVERYBODYS_RIGHTS: u32 = 0o007;

    /// Makes `new` like the file at `replaced`, if there is one.
    pub fn take_over(replaced: &Path, new: &File) {
        let Some(metadata) = regular_file(replaced) else {
            return;
        };
        // Linux keeps a file's access list among its attributes.
        for name in xattr::list(replaced).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(replaced, &name) {
                let _ = new.set_xattr(&name, &value);
            }
        }
        give_to_owner_of(&metadata, new);
        set_mode(new, metadata.mode(), metadata.gid());
    }

    /// Gives `new` the owner and the readers of `companion`. The owner can write `new` even if the
    /// companion is read-only.
    pub fn copy_from_companion(companion: &Path, new: &File) {
        let Ok(metadata) = fs::metadata(companion) else {
            return;
        };
        give_to_owner_of(&metadata, new);
        let mode = (metadata.mode() & READING_AND_WRITING) | OWNER_READS_AND_WRITES;
        set_mode(new, mode, metadata.gid());
    }

    /// Whether putting `new` in the place of `replaced` would cost that file its owner or its other
    /// names.
    pub fn would_lose_owner_or_links(replaced: &Path, new: &File) -> io::Result<bool> {
        let Some(before) = regular_file(replaced) else {
            return Ok(false);
        };
        let after = new.metadata()?;
        Ok(before.nlink() > 1 || before.uid() != after.uid() || before.gid() != after.gid())
    }

    /// Sets a mode that is meant for a file of this `group`. If the file belongs to another group,
    /// that gets no more rights than everybody has.
    fn set_mode(file: &File, mut mode: u32, group: u32) {
        let has_other_group = file.metadata().is_ok_and(|own| own.gid() != group);
        if has_other_group {
            mode = (mode & !GROUPS_RIGHTS) | ((mode & EVERYBODYS_RIGHTS) << 3);
        }
        let _ = file.set_permissions(Permissions::from_mode(mode));
    }

    fn regular_file(path: &Path) -> Option<Metadata> {
        fs::symlink_metadata(path).ok().filter(Metadata::is_file)
    }

    fn give_to_owner_of(other: &Metadata, file: &File) {
        // The group is set apart from the user, since any member of a group may give a file to it.
        let _ = fchown(file, None, Some(other.gid()));
        let _ = fchown(file, Some(other.uid()), None);
    }
}

/// On Windows a new file gets its access rights from its folder, so there is nothing to copy.
#[cfg(not(unix))]
mod other {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn take_over(_replaced: &Path, _new: &File) {}

    pub fn copy_from_companion(_companion: &Path, _new: &File) {}

    pub fn would_lose_owner_or_links(_replaced: &Path, _new: &File) -> io::Result<bool> {
        Ok(false)
    }
}
