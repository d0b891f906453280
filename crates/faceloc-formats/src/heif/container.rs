//! The boxes of a HEIF file, as far as they go.

use std::borrow::Cow;

use heifer::heifer_isobmff::boxes::{ConstructionMethod, Extent};
use heifer::heifer_isobmff::{BoxIter, HeifFile, ItemId};

use crate::{Cause, memory};

/// The header of a box that holds nothing of interest, and goes on to the end of the file.
const REST_OF_FILE: &[u8; 8] = b"\0\0\0\0free";

/// Makes all that follows the `meta` box one box. Pictures are found by their offsets, so the parser has no need to
/// understand it, and it may be cut short, or end in whatever a phone has appended.
pub fn mend(bytes: &mut Vec<u8>) -> Result<(), Cause> {
    let meta = BoxIter::new(bytes)
        .map_while(Result::ok)
        .find(|found| found.header.box_type.0 == *b"meta");
    let Some(meta) = meta else {
        let is_video = BoxIter::new(bytes)
            .map_while(Result::ok)
            .any(|found| found.header.box_type.0 == *b"moov");
        let cause = if is_video {
            "it is a video with no still image"
        } else {
            "it is cut short before its image"
        };
        return Err(cause.into());
    };
    let end = meta.offset + meta.header.header_size as usize + meta.content.len();
    match bytes[end..].first_chunk_mut() {
        Some(next) => *next = *REST_OF_FILE,
        None => bytes.truncate(end),
    }
    Ok(())
}

#[derive(Clone)]
pub struct Container<'a> {
    pub bytes: &'a [u8],
    pub file: HeifFile<'a>,
}

/// The coded bytes of a picture.
pub struct Data<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub is_whole: bool,
}

impl<'a> Container<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Cause> {
        Ok(Self {
            bytes,
            file: HeifFile::parse(bytes)?,
        })
    }

    pub fn kind(&self, id: ItemId) -> Result<[u8; 4], Cause> {
        Ok(self.file.item(id)?.item_type.0)
    }

    /// Whether any item, of whatever use, goes past the end of the file.
    pub fn is_cut_short(&self) -> bool {
        self.file
            .items
            .iter()
            .flat_map(|item| self.extents(item.id))
            .any(|extent| !self.holds(extent))
    }

    pub fn data(&self, id: ItemId) -> Result<Data<'a>, Cause> {
        let extents = self.extents(id);
        let Some(cut) = extents.iter().position(|extent| !self.holds(extent)) else {
            return Ok(Data {
                bytes: self.file.item_data(id)?,
                is_whole: true,
            });
        };
        let part = |extent: &Extent| {
            let rest = self.bytes.get(extent.offset as usize..).unwrap_or_default();
            &rest[..rest.len().min(extent.length as usize)]
        };
        let parts: Vec<&[u8]> = extents[..=cut].iter().map(part).collect();
        Ok(Data {
            bytes: memory::joined(&parts)?.into(),
            is_whole: false,
        })
    }

    /// Where an item lies in the file, if it is not within the `meta` box.
    fn extents(&self, id: ItemId) -> &[Extent] {
        match self
            .file
            .item(id)
            .ok()
            .and_then(|item| item.location.as_ref())
        {
            Some(location) if location.construction_method == ConstructionMethod::File => {
                &location.extents
            }
            _ => &[],
        }
    }

    fn holds(&self, extent: &Extent) -> bool {
        extent.offset.saturating_add(extent.length) <= self.bytes.len() as u64
    }
}
