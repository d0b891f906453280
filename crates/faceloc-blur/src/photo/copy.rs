//! Writes the copy of one image file: a still, an animation, or the pages of a TIFF.

use std::io;
use std::path::Path;

use faceloc::ImageFile;
use faceloc::hide::Hider;
use faceloc::internal::{Photo, check_cancelled, stored_image};
use faceloc_formats::encode::{
    Animation, AnimationWriter, Format, PageWriter, Picture, Tags, Timing, encode_copy,
};
use faceloc_formats::{Contents, Raster, Resolution, StoredImage};
use image::RgbImage;

use super::animation::search_animation;
use super::destination::Destination;
use super::raster::hide_in_raster;
use crate::error::CopyError;
use crate::finder::Finder;
use crate::marks::{MarkedPicture, Marks, Place};
use crate::panorama::{Panorama, repeated_beyond_seam};
use crate::selection::marks_of_a_still;
use crate::sighted::Sighted;

/// The making of one image file's copy.
pub struct PhotoCopy<'a> {
    /// What messages call the file.
    input: &'a Path,
    file: &'a ImageFile,
    /// What messages call the copy.
    target: &'a Path,
    format: Format,
    tags: Tags,
    finder: Finder<'a>,
    hider: Hider,
    has_seam: bool,
}

impl<'a> PhotoCopy<'a> {
    pub fn new(
        mut finder: Finder<'a>,
        hider: Hider,
        input: &'a Path,
        file: &'a ImageFile,
        target: &'a Path,
        format: Format,
    ) -> Self {
        let stored = stored_image(file);
        let panorama = Panorama::of(&stored.metadata());
        let tags = Tags {
            resolution: stored.resolution(),
            xmp: panorama.as_ref().map(Panorama::to_xmp),
            png_color_chunks: stored.png_color_chunks(),
        };
        let has_seam = panorama.is_some_and(|panorama| panorama.has_seam());
        if let Finder::Search(search) = &mut finder {
            search.has_seam = has_seam;
            search.pixel_aspect = pixel_aspect(tags.resolution);
        }
        Self {
            input,
            file,
            target,
            format,
            tags,
            finder,
            hider,
            has_seam,
        }
    }

    /// `plain_faces` are those of a plain search of the first picture, which may be `decoded`
    /// already.
    pub fn save(
        &self,
        to: Destination<'_>,
        decoded: Option<RgbImage>,
        plain_faces: Vec<Sighted>,
    ) -> Result<Vec<MarkedPicture>, CopyError> {
        let contents = self.stored().contents();
        if let Finder::Listed(listed) = self.finder {
            listed.check_places(contents)?;
        }
        match contents {
            Contents::Animation(_) if self.holds_all() => self.save_animation(to),
            Contents::Pages(_) if self.holds_all() => self.save_pages(to, plain_faces),
            _ => {
                let mut photo = Photo::File {
                    file: self.file,
                    image: decoded,
                };
                let still = self.save_still(to, photo.take_raster()?, plain_faces)?;
                Ok(vec![still])
            }
        }
    }

    /// Says which frames or pages the copy lacks, if it lacks any.
    pub fn loss(&self) -> Option<String> {
        if self.holds_all() {
            return None;
        }
        lost_by_a_still(self.stored().contents())
    }

    /// Whether the copy gets all of the file's pictures.
    fn holds_all(&self) -> bool {
        match self.stored().contents() {
            Contents::Still => true,
            Contents::Animation(_) => self.format.holds_animation(),
            Contents::Pages(_) => self.format == Format::Tiff,
            Contents::UnreadAnimation | Contents::UnreadImages => false,
        }
    }

    fn save_still(
        &self,
        to: Destination<'_>,
        mut raster: Raster,
        plain_faces: Vec<Sighted>,
    ) -> Result<MarkedPicture, CopyError> {
        let marked = self.marked_page(0, &raster, self.tags.resolution, Some(plain_faces))?;
        let original = self.original_for_palette(&raster);
        self.hide(&mut raster, &marked.marks);

        let picture = Picture {
            image: &mut raster.image,
            alpha: raster.alpha,
            profile: self.stored().color_profile(),
        };
        let original = original.as_ref();
        let encoded = encode_copy(picture, original, &self.tags, self.format, self.target);
        let bytes = self.saving(encoded)?;
        to.write(|file| self.saving(file.write_all(&bytes)))?;
        Ok(marked)
    }

    fn save_animation(&self, to: Destination<'_>) -> Result<Vec<MarkedPicture>, CopyError> {
        let searched = search_animation(self.input, self.stored(), self.finder)?;
        let animation = Animation {
            width: self.file.width(),
            height: self.file.height(),
            has_alpha: searched.has_alpha,
            profile: self.stored().color_profile(),
            timing: Timing {
                frames: searched.frames.len(),
                plays: self.stored().plays(),
            },
        };
        to.write(|file| {
            let writer =
                AnimationWriter::new(file, animation, &self.tags, self.format, self.target);
            let mut writer = self.saving(writer)?;
            for (frame, marked) in self.stored().frames()?.zip(&searched.frames) {
                check_cancelled()?;
                let mut frame = frame?;
                let original = self.original_for_palette(&frame.raster);
                self.hide(&mut frame.raster, &marked.marks);
                self.saving(writer.add(frame.raster, original.as_ref(), frame.delay))?;
            }
            self.saving(writer.finish())
        })?;
        Ok(searched.frames)
    }

    fn save_pages(
        &self,
        to: Destination<'_>,
        plain_faces: Vec<Sighted>,
    ) -> Result<Vec<MarkedPicture>, CopyError> {
        let pages = self.stored().pages()?;
        // Only the first page has had a plain search, and only that gets a panorama's XMP.
        let mut plain_faces = Some(plain_faces);
        let mut xmp = self.tags.xmp.clone();
        let mut marked_pages = Vec::new();
        to.write(|file| {
            let mut writer = self.saving(PageWriter::new(file))?;
            for (number, page) in pages.enumerate() {
                let mut page = page?;
                let marked =
                    self.marked_page(number, &page.raster, page.resolution, plain_faces.take())?;
                self.hide(&mut page.raster, &marked.marks);
                marked_pages.push(marked);

                let picture = Picture {
                    image: &mut page.raster.image,
                    alpha: page.raster.alpha,
                    profile: page.profile,
                };
                let tags = Tags {
                    resolution: page.resolution,
                    xmp: xmp.take(),
                    ..Tags::default()
                };
                self.saving(writer.add(picture, &tags, self.target))?;
            }
            Ok(())
        })?;
        Ok(marked_pages)
    }

    fn marked_page(
        &self,
        number: usize,
        raster: &Raster,
        resolution: Option<Resolution>,
        plain_faces: Option<Vec<Sighted>>,
    ) -> Result<MarkedPicture, CopyError> {
        let size = [raster.image.width(), raster.image.height()];
        let marks = match self.finder {
            Finder::Search(mut search) => {
                search.pixel_aspect = pixel_aspect(resolution);
                let mut faces = search.faces(raster, plain_faces)?;
                if let (0, Some(selection)) = (number, search.selection) {
                    let deletions = selection.deletions();
                    deletions.heed_by_place(&mut faces, self.input, size, None);
                }
                marks_of_a_still(&faces)
            }
            Finder::Listed(listed) => listed.page(number, size)?,
        };
        let place = Place::Page(number);
        Ok(MarkedPicture { place, size, marks })
    }

    fn stored(&self) -> &StoredImage {
        stored_image(self.file)
    }

    /// A GIF's palette is chosen by what the picture was before its faces were hidden.
    fn original_for_palette(&self, raster: &Raster) -> Option<RgbImage> {
        (self.format == Format::Gif).then(|| raster.image.clone())
    }

    fn hide(&self, raster: &mut Raster, marks: &Marks) {
        let mut boxes = marks.boxes();
        if self.has_seam {
            boxes = repeated_beyond_seam(&boxes, raster.image.width());
        }
        hide_in_raster(self.hider, raster, &boxes);
    }

    /// Names the copy in an error that came from writing it.
    fn saving<T>(&self, result: Result<T, impl Into<io::Error>>) -> Result<T, CopyError> {
        result.map_err(|error| CopyError::Io(error.into()).while_saving(self.target))
    }
}

fn pixel_aspect(resolution: Option<Resolution>) -> f64 {
    resolution.map_or(1.0, Resolution::pixel_aspect)
}

/// What a copy lacks that has only a file's first picture.
fn lost_by_a_still(contents: Contents) -> Option<String> {
    const ONE_FRAME: &str = "it is animated, and only its first frame is saved";
    let loss = match contents {
        Contents::Still => return None,
        Contents::Animation(_) => format!("{ONE_FRAME}; a .gif, .png or .webp copy has all"),
        Contents::UnreadAnimation => {
            format!("{ONE_FRAME}; convert it to GIF, PNG or WebP to blur all")
        }
        Contents::Pages(count) => {
            format!("only the first of its {count} pages is saved; a .tif copy has all")
        }
        Contents::UnreadImages => "it holds several images, and only the main one is saved".into(),
    };
    Some(loss)
}
