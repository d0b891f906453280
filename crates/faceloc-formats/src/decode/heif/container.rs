//! The boxes of a HEIF file, as far as the file goes.

use std::borrow::Cow;

use faceloc_tensor::Size;
use heifer::heifer_isobmff::boxes::{ConstructionMethod, Extent, Property};
use heifer::heifer_isobmff::{BoxIter, HeifFile, ItemId};

use crate::error::Cause;
use crate::{memory, pixels};

/// The header of a box that holds nothing of interest, and goes on to the end of the file.
const REST_OF_FILE: &[u8; 8] = b"\0\0\0\0free";

/// Makes one box of all that follows the `meta` box.
///
/// Pictures are found by their offsets, so the parser has no need to understand that part. It may
/// be cut short, or end in whatever a phone has appended.
pub fn mend(bytes: &mut Vec<u8>) -> Result<(), Cause> {
    let Some(end) = end_of_box(bytes, b"meta") else {
        if end_of_box(bytes, b"moov").is_some() {
            return Err("it is a video with no still image".into());
        }
        return Err("it is cut short before its image".into());
    };
    match bytes[end..].first_chunk_mut() {
        Some(next_header) => *next_header = *REST_OF_FILE,
        None => bytes.truncate(end),
    }
    Ok(())
}

/// Where the first box of this name ends, if the file has it whole.
fn end_of_box(bytes: &[u8], name: &[u8; 4]) -> Option<usize> {
    let found = BoxIter::new(bytes)
        .map_while(Result::ok)
        .find(|found| found.header.box_type.0 == *name)?;
    Some(found.offset + found.header.header_size as usize + found.content.len())
}

/// A file, and the list of its items. An item is an image, a tile or a block of metadata.
#[derive(Clone)]
pub struct Container<'a> {
    pub bytes: &'a [u8],
    pub file: HeifFile<'a>,
}

/// The coded bytes of a picture.
pub struct ItemData<'a> {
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

    /// An item's type, such as `grid` or `hvc1`.
    pub fn item_type(&self, id: ItemId) -> Result<[u8; 4], Cause> {
        Ok(self.file.item(id)?.item_type.0)
    }

    pub fn has_any_type(&self, id: ItemId, types: &[&[u8; 4]]) -> bool {
        self.item_type(id).is_ok_and(|own| types.contains(&&own))
    }

    /// An item's properties. There are none if they cannot be read.
    pub fn properties(&self, id: ItemId) -> impl Iterator<Item = &Property> {
        self.file.item_properties(id).into_iter().flatten()
    }

    pub fn size_of(&self, id: ItemId) -> Result<Size, Cause> {
        let (width, height) = self.file.image_size(id)?.ok_or("it has no size")?;
        Ok(pixels::size(width, height))
    }

    /// Whether any item, of whatever use, goes past the end of the file.
    pub fn is_cut_short(&self) -> bool {
        let mut extents = self
            .file
            .items
            .iter()
            .flat_map(|item| self.extents(item.id));
        extents.any(|extent| !self.holds(extent))
    }

    pub fn data(&self, id: ItemId) -> Result<ItemData<'a>, Cause> {
        let extents = self.extents(id);
        let Some(first_cut) = extents.iter().position(|extent| !self.holds(extent)) else {
            return Ok(ItemData {
                bytes: self.file.item_data(id)?,
                is_whole: true,
            });
        };
        let mut parts = Vec::new();
        for extent in &extents[..=first_cut] {
            let rest = self.bytes.get(extent.offset as usize..).unwrap_or_default();
            parts.push(&rest[..rest.len().min(extent.length as usize)]);
        }
        Ok(ItemData {
            bytes: memory::joined(&parts)?.into(),
            is_whole: false,
        })
    }

    /// Where an item lies in the file, unless it is within the `meta` box.
    fn extents(&self, id: ItemId) -> &[Extent] {
        if let Ok(item) = self.file.item(id)
            && let Some(location) = &item.location
            && location.construction_method == ConstructionMethod::File
        {
            return &location.extents;
        }
        &[]
    }

    fn holds(&self, extent: &Extent) -> bool {
        extent.offset.saturating_add(extent.length) <= self.bytes.len() as u64
    }
}
