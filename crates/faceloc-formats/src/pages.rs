//! The pages of a TIFF, one at a time.

use super::{Cause, Flaw, Purpose, Raster, Resolution, StoredImage, guarded, memory, tiff};
use crate::ReadError;

/// One upright page. Each has its own size.
#[derive(Clone, Debug)]
pub struct Page {
    /// What it shows.
    pub raster: Raster,
    /// The ICC profile of its stored colours.
    pub profile: Option<Vec<u8>>,
    /// Of the upright page.
    pub resolution: Option<Resolution>,
}

impl StoredImage {
    /// The pages of a file whose [`StoredImage::contents`] are pages. The limits are checked before any is decoded.
    ///
    /// A page that a cut has taken away is left out, and the file gets a warning. Any other that cannot be read is an
    /// error.
    pub fn pages(&self) -> Result<impl Iterator<Item = Result<Page, ReadError>>, ReadError> {
        let stored = tiff::pages(&self.bytes).map_err(|cause| self.undecodable(cause))?;
        let mut pixels: u64 = 0;
        for (index, page) in stored.iter().enumerate() {
            let Ok(header) = page.header() else { continue };
            let too_large = |cause| {
                self.error(crate::ReadErrorKind::PastLimit(format!(
                    "page {}: {cause}",
                    index + 1
                )))
            };
            self.options.check_size(header.size).map_err(too_large)?;
            pixels = pixels.saturating_add(header.size.area() as u64);
        }
        self.options
            .check_sequence(stored.len(), pixels)
            .map_err(|kind| self.error(kind))?;

        let read = move |(index, page): (usize, tiff::StoredPage<'_>)| {
            let is_whole = page.is_whole();
            if !is_whole {
                self.note(Some(Flaw::CutShort));
            }
            match guarded(|| self.read_page(&page, index == 0)) {
                Ok(page) => Some(Ok(page)),
                Err(cause) if memory::is_shortage(&cause) || index == 0 => {
                    Some(Err(self.undecodable(cause)))
                }
                Err(_) if !is_whole => None,
                Err(cause) => Some(Err(
                    self.undecodable(format!("page {}: {cause}", index + 1).into())
                )),
            }
        };
        Ok(stored.into_iter().enumerate().filter_map(read))
    }

    fn read_page(&self, page: &tiff::StoredPage<'_>, is_first: bool) -> Result<Page, Cause> {
        let header = page.header()?;
        // The first page may also be turned by XMP or by a sidecar.
        let orientation = if is_first {
            self.header.orientation
        } else {
            header.orientation
        };
        let claim = memory::claim(header.decoding_bytes(Purpose::Copy))?;
        let decoded = page.decode(Purpose::Copy)?;
        drop(claim);
        self.note(decoded.flaw);
        Ok(Page {
            raster: decoded.into_upright(orientation)?,
            profile: page.color_profile(),
            resolution: page
                .resolution()
                .map(|resolution| resolution.turned(orientation)),
        })
    }
}
