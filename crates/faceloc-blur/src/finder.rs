//! Where the faces of a file come from.

use crate::list::ListedFile;
use crate::thorough_search::ThoroughSearch;

#[derive(Clone, Copy)]
pub enum Finder<'a> {
    /// The file is searched, beyond the plain search that it has had.
    Search(ThoroughSearch<'a>),
    /// The user has listed them, and nothing is searched.
    Listed(&'a ListedFile),
}
