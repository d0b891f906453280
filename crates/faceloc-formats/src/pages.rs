//! The pages of a TIFF, one at a time.

use crate::decode::tiff::{self, StoredPage};
use crate::decoded::Purpose;
use crate::error::{Cause, ReadError, ReadErrorKind, guarded};
use crate::flaw::Flaw;
use crate::memory;
use crate::raster::Raster;
use crate::resolution::Resolution;
use crate::stored::StoredImage;

/// One upright page. Each page of a file has its own size.
#[derive(Clone, Debug)]
pub struct Page {
    /// What the page shows.
    pub raster: Raster,
    /// The ICC profile of its stored colours.
    pub profile: Option<Vec<u8>>,
    /// The resolution of the upright page.
    pub resolution: Option<Resolution>,
}

impl StoredImage {
    /// The pages of a file whose [`Self::contents`] are pages. The limits are checked before any is
    /// decoded.
    ///
    /// If the file is cut short, the pages that are lost are left out, and the file gets a warning.
    /// Any other page that cannot be read is an error.
    pub fn pages(&self) -> Result<impl Iterator<Item = Result<Page, ReadError>>, ReadError> {
        let pages = tiff::pages(&self.bytes).map_err(|cause| self.undecodable(cause))?;
        self.check_pages(&pages).map_err(|kind| self.error(kind))?;
        let numbered = pages.into_iter().zip(1..);
        Ok(numbered.filter_map(|(page, number)| self.read_page(&page, number).transpose()))
    }

    fn check_pages(&self, pages: &[StoredPage<'_>]) -> Result<(), ReadErrorKind> {
        let mut all_pixels: u64 = 0;
        for (page, number) in pages.iter().zip(1_usize..) {
            let Ok(header) = page.header() else { continue };
            if let Err(cause) = self.options.check_size(header.size) {
                return Err(ReadErrorKind::PastLimit(format!("page {number}: {cause}")));
            }
            all_pixels = all_pixels.saturating_add(header.size.area() as u64);
        }
        self.options.check_sequence(pages.len(), all_pixels)
    }

    /// Reads a page, unless it is lost because the file is cut short. Numbers start at 1.
    fn read_page(&self, page: &StoredPage<'_>, number: usize) -> Result<Option<Page>, ReadError> {
        let is_first = number == 1;
        let is_whole = page.is_whole();
        if !is_whole {
            self.note(Some(Flaw::CutShort));
        }
        match guarded(|| self.decode_page(page, is_first)) {
            Ok(page) => Ok(Some(page)),
            Err(cause) if is_first || memory::is_shortage(&cause) => Err(self.undecodable(cause)),
            Err(_) if !is_whole => Ok(None),
            Err(cause) => Err(self.undecodable(format!("page {number}: {cause}").into())),
        }
    }

    fn decode_page(&self, page: &StoredPage<'_>, is_first: bool) -> Result<Page, Cause> {
        let header = page.header()?;
        // The first page may also be turned by XMP or by a sidecar.
        let orientation = if is_first {
            self.header.orientation
        } else {
            header.orientation
        };
        let claim = memory::claim(header.decoding_bytes(Purpose::Copy))?;
        let decoded = page.decode(Purpose::Copy)?;
        // Turning the page makes its own claim.
        drop(claim);
        self.note(decoded.flaw);
        Ok(Page {
            raster: decoded.into_upright(orientation)?,
            profile: page.color_profile(),
            resolution: page.resolution().map(|stored| stored.turned(orientation)),
        })
    }
}
