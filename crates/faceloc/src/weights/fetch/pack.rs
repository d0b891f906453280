//! Takes a set out of the zip file in which it is published.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use crate::error::Cause;
use crate::weights::file::read_in_pieces;
use crate::weights::sets::WeightSet;

pub fn is_zip(file: &[u8]) -> bool {
    file.starts_with(b"PK\x03\x04")
}

/// The verified bytes of a set, which may be in any folder of the `pack`.
pub fn member(pack: &[u8], set: &WeightSet) -> Result<Vec<u8>, Cause> {
    let mut archive = ZipArchive::new(Cursor::new(pack))?;
    let name = set.published_name();
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        if member.name_raw().rsplit(|&byte| byte == b'/').next() == Some(name.as_bytes()) {
            // One byte more than the set has is enough to give a longer member another hash.
            return set.verify(read_in_pieces(member.take(set.bytes + 1))?);
        }
    }
    Err(format!("the zip file has no {name}").into())
}
