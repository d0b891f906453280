//! A folder of people as it is on disk.
//!
//! | File | What it is |
//! |---|---|
//! | `NAME.jpg`, `NAME/*` | A person's photos, or the crops that faceloc has saved |
//! | A crop's [note](Note) | Which face it shows, that face's numbers, and some faces saved with it |
//! | The [record](Record) | Every face that has had a crop. One that has none now was deleted. |
//! | The [page](PageFile) | A view of the crops |
//!
//! Only the folder that a crop lies in says whose it is. So whatever a file manager can do to the
//! folder is a correction, and faceloc never moves or replaces a crop. It deletes only those
//! that a server's client has registered, when a client asks for that.

mod contents;
mod face_key;
mod listing;
mod note;
mod page_file;
mod record;
pub mod unnamed;

pub use contents::{Contents, Purpose};
pub use face_key::{FaceKey, FaceSet, KeyIndex, PictureId, short_hash};
pub use listing::Crop;
pub use note::{NO_HOME, Note, WITNESSES, home_of};
pub use page_file::PageFile;
pub use record::Record;
