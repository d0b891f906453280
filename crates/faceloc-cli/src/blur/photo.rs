//! The copy of a photo: its upright pixels, its transparency, and what a viewer needs to show them rightly.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use faceloc::internal::Photo;
use faceloc::{Error, Face};
use faceloc_formats::{Contents, Page, Raster, Resolution, StoredImage};
use faceloc_saving::Replacement;
use image::RgbImage;

use super::cannot_save;
use super::looking::Looking;
use super::panorama::{self, Panorama};
use super::{Blurrer, note_if_faceless};
use faceloc::Rect;
use faceloc::internal::{Plane, hide_in_plane};
use faceloc_formats::encode::{Format, PageWriter, Picture, Tags, encode_copy};
use faceloc_scan::Searched;

/// The gray that stands in for erased colours, so that they have no share in the blur beside them.
const ERASED: u8 = 128;

/// The making of one copy.
pub struct PhotoCopy<'a> {
    pub input: &'a Path,
    pub file: &'a StoredImage,
    pub target: &'a Path,
    pub format: Format,
    pub tags: Tags,
    pub looking: Looking<'a>,
}

impl Blurrer {
    pub(super) fn save_photo(
        &self,
        Searched {
            path,
            photo,
            faces,
            detector,
            ..
        }: Searched<'_, '_>,
    ) -> Result<()> {
        let &mut Photo::File { file, .. } = photo else {
            return Ok(());
        };
        let file = faceloc::internal::stored_image(file);
        let target = self.targets.of(path)?;
        let format = Format::of(target).context("its copy's ending is not a photo's")?;
        let panorama = Panorama::of(file);
        let tags = Tags {
            resolution: file.resolution(),
            xmp: panorama.as_ref().map(Panorama::packet),
            png_color_chunks: file.png_color_chunks(),
        };
        let looking = Looking {
            detector,
            upsample: self.upsample,
            hiding: self.hiding,
            has_seam: panorama.is_some_and(|panorama| panorama.has_seam()),
            pixel_aspect: pixel_aspect(tags.resolution),
        };
        let copy = PhotoCopy {
            input: path,
            file,
            target,
            format,
            tags,
            looking,
        };

        let known = faces
            .iter()
            .map(|described| described.face.clone())
            .collect();
        let search_warning = file.warning();
        match file.contents() {
            Contents::Animation(_) if format.holds_animation() => copy.save_animation()?,
            Contents::Pages(_) if format == Format::Tiff => copy.save_pages(known)?,
            contents => {
                copy.save_still(photo.take_raster()?, known)?;
                if let Some(loss) = loss(contents) {
                    log::warn!("{}: {loss}", path.display());
                }
            }
        }
        // Damage in the transparency, or in a later frame or page, has only just shown.
        if file.warning() != search_warning {
            file.log_warning();
        }
        Ok(())
    }
}

fn pixel_aspect(resolution: Option<Resolution>) -> f64 {
    resolution.map_or(1.0, Resolution::pixel_aspect)
}

/// What a copy of one picture lacks.
fn loss(contents: Contents) -> Option<String> {
    Some(match contents {
        Contents::Still => return None,
        Contents::Animation(_) => {
            "it is animated, and only its first frame is saved; a .gif, .png or .webp copy has all".into()
        }
        Contents::Pages(count) => format!("only the first of its {count} pages is saved; a .tif copy has all"),
        Contents::UnreadAnimation => {
            "it is animated, and only its first frame is saved; convert it to GIF, PNG or WebP to blur all".into()
        }
        Contents::UnreadImages => "it holds several images, and only the main one is saved".into(),
    })
}

fn boxes_of(faces: &[Face]) -> Vec<Rect<f32>> {
    faces.iter().map(|face| face.unclipped).collect()
}

impl PhotoCopy<'_> {
    /// `known` are the faces that the search has found.
    fn save_still(&self, mut raster: Raster, known: Vec<Face>) -> Result<()> {
        let boxes = boxes_of(&self.looking.faces(&raster, Some(known))?);
        note_if_faceless(self.input, boxes.is_empty());
        let original = self.original_for_palette(&raster);
        self.hide(&mut raster, &boxes);

        let picture = Picture {
            image: &mut raster.image,
            alpha: raster.alpha,
            profile: self.file.color_profile(),
        };
        let bytes = self.saving(encode_copy(
            picture,
            original.as_ref(),
            &self.tags,
            self.format,
            self.target,
        ))?;
        self.saving(Replacement::of(self.target).and_then(|file| file.finish_with(&bytes)))
    }

    /// `known` are the faces that the search has found on the first page.
    fn save_pages(&self, known: Vec<Face>) -> Result<()> {
        let pages = self.file.pages().map_err(Error::from)?;
        let mut known = Some(known);
        let mut is_faceless = true;
        self.write_in_parts(|to| {
            let mut writer = self.saving(PageWriter::new(to))?;
            // Only the first page is a panorama's.
            let mut xmp = self.tags.xmp.clone();
            for page in pages {
                let Page {
                    mut raster,
                    profile,
                    resolution,
                } = page.map_err(Error::from)?;
                let looking = Looking {
                    pixel_aspect: pixel_aspect(resolution),
                    ..self.looking
                };
                let boxes = boxes_of(&looking.faces(&raster, known.take())?);
                is_faceless &= boxes.is_empty();
                self.hide(&mut raster, &boxes);

                let picture = Picture {
                    image: &mut raster.image,
                    alpha: raster.alpha,
                    profile,
                };
                let tags = Tags {
                    resolution,
                    xmp: xmp.take(),
                    ..Tags::default()
                };
                self.saving(writer.add(picture, &tags, self.target))?;
            }
            Ok(())
        })?;
        note_if_faceless(self.input, is_faceless);
        Ok(())
    }

    /// For a copy that may be too large for memory. It appears only if `write` succeeds.
    pub fn write_in_parts(
        &self,
        write: impl FnOnce(&mut BufWriter<&mut Replacement>) -> Result<()>,
    ) -> Result<()> {
        let mut file = self.saving(Replacement::of(self.target))?;
        let mut buffered = BufWriter::new(&mut file);
        write(&mut buffered)?;
        self.saving(buffered.flush())?;
        drop(buffered);
        self.saving(file.finish()).map(drop)
    }

    /// Names the copy in an error.
    pub fn saving<T>(&self, result: Result<T, impl Into<io::Error>>) -> Result<T> {
        result.map_err(|error| anyhow::Error::new(error.into()).context(cannot_save(self.target)))
    }

    /// A GIF's palette is chosen by what the picture was before it was hidden.
    pub fn original_for_palette(&self, raster: &Raster) -> Option<RgbImage> {
        (self.format == Format::Gif).then(|| raster.image.clone())
    }

    pub fn hide(&self, Raster { image, alpha }: &mut Raster, boxes: &[Rect<f32>]) {
        let boxes = if self.looking.has_seam {
            &panorama::across_the_seam(boxes, image.width())
        } else {
            boxes
        };
        let hiding = self.looking.hiding;
        let [width, height] = [image.width(), image.height()].map(|side| side as usize);
        if let Some(alpha) = alpha {
            for (pixel, &opacity) in image.pixels_mut().zip(alpha.as_raw()) {
                if opacity == 0 {
                    pixel.0 = [ERASED; 3];
                }
            }
            // A face can be drawn in the transparency too.
            let plane = Plane {
                values: alpha,
                stride: 1,
                width,
                height,
                subsampling: 1,
                black: u8::MAX,
            };
            hide_in_plane(hiding, plane, boxes, [1.0; 2]);
        }
        hiding.hide(image, boxes);
    }
}
