//! Cuts the crops of a library's faces from their photos and videos.

use std::sync::Arc;

use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{Photo, quiet_about_more_images, stored_image};
use faceloc::{ImageFile, Settings};
use faceloc_rows::BoxedError;
use faceloc_tensor::Size;
use faceloc_video::{DecodeOptions, Flatten, FrameReader, VideoFile};
use image::RgbImage;

use super::faces::{Library, LibraryFace, Shot};
use super::portrait::Portrait;

const HAS_CHANGED: &str = "it has changed since it was searched; run `faceloc detect --update`";

/// Makes crops for many threads at once.
pub struct CropCutter<'a> {
    library: &'a Library,
    settings: &'a Settings,
    budget: MemoryBudget,
}

impl<'a> CropCutter<'a> {
    pub fn new(library: &'a Library, settings: &'a Settings) -> Self {
        Self {
            library,
            settings,
            budget: MemoryBudget::for_workers(settings.threads()),
        }
    }

    /// The crop of each of some faces, as a JPEG. They are all of one photo, or of one stream of a
    /// video in the order of its frames.
    pub fn cut(&self, faces: &[&LibraryFace]) -> Result<Vec<Arc<[u8]>>, BoxedError> {
        if let Some(crops) = faces.iter().map(|face| face.crop.clone()).collect() {
            return Ok(crops);
        }
        let shot = self.shot_of(faces[0]);
        let is_in_its_picture = |face: &&LibraryFace| {
            let [width, height] = self.shot_of(face).size.unwrap_or_default();
            let longest_side = 2.0 * width.max(height) as f32;
            let edges = [
                face.rect.left,
                face.rect.top,
                face.rect.right,
                face.rect.bottom,
            ];
            !face.rect.is_empty() && edges.iter().all(|edge| edge.abs() <= longest_side)
        };
        if !faces.iter().all(is_in_its_picture) {
            return Err("its row lacks its size, or a face's box within it".into());
        }
        match shot.frame {
            Some((stream, _)) => self.cut_from_video(shot, stream, faces),
            None => self.cut_from_photo(shot, faces),
        }
    }

    fn shot_of(&self, face: &LibraryFace) -> &Shot {
        &self.library.shots()[face.shot]
    }

    fn cut_from_photo(
        &self,
        shot: &Shot,
        faces: &[&LibraryFace],
    ) -> Result<Vec<Arc<[u8]>>, BoxedError> {
        let file = self.open_photo(shot)?;
        let _reservation = self.budget.take(stored_image(&file).decoding_bytes());
        let portraits: Vec<Portrait> = faces.iter().map(|face| face.portrait()).collect();
        let jpegs = crops_of(&file, &portraits)?;
        Ok(jpegs.into_iter().map(Arc::from).collect())
    }

    /// Rows that were piped have no settings beside them. Only their size then tells whether the
    /// photo was turned upright.
    fn open_photo(&self, shot: &Shot) -> Result<ImageFile, BoxedError> {
        let loader = quiet_about_more_images(self.settings.loader());
        for ignores_orientation in [shot.ignores_orientation, true] {
            let file = loader
                .ignore_orientation(ignores_orientation)
                .open(&shot.file)?;
            if shot.size == Some([file.width(), file.height()]) {
                return Ok(file);
            }
        }
        Err(HAS_CHANGED.into())
    }

    fn cut_from_video(
        &self,
        shot: &Shot,
        stream: usize,
        faces: &[&LibraryFace],
    ) -> Result<Vec<Arc<[u8]>>, BoxedError> {
        let options = DecodeOptions {
            max_pixels: self.settings.max_pixels(),
            threads: self.settings.threads,
            ignore_orientation: shot.ignores_orientation,
        };
        let track = VideoFile::open(&shot.file, options)?.shown_track()?;
        if track.number() != stream || shot.size != Some(track.shown_size()) {
            return Err(HAS_CHANGED.into());
        }
        let mut frames = FrameReader::start(&track, Flatten::OnBlack)?;
        let mut crops = Vec::with_capacity(faces.len());
        let frame_of = |face: &LibraryFace| self.shot_of(face).frame;
        for together in faces.chunk_by(|first, second| frame_of(first) == frame_of(second)) {
            let mut frame = frames.next_frame()?.ok_or(HAS_CHANGED)?;
            while Some((stream, frame.number)) != frame_of(together[0]) {
                frame = frames.next_frame()?.ok_or(HAS_CHANGED)?;
            }
            let image = frame.image.into_rgb()?;
            for face in together {
                crops.push(face.portrait().jpeg(&image, 1.0)?.into());
            }
        }
        Ok(crops)
    }
}

/// The crops of some faces of one photo, as JPEGs.
pub fn crops_of(file: &ImageFile, portraits: &[Portrait]) -> Result<Vec<Vec<u8>>, BoxedError> {
    let scales = portraits.iter().map(|portrait| portrait.least_scale());
    let image = decode_at(file, scales.fold(0.0, f32::max))?;
    let scale = image.width() as f32 / file.width() as f32;
    let jpeg = |portrait: &Portrait| portrait.jpeg(&image, scale);
    portraits.iter().map(jpeg).collect()
}

/// A photo as it looks on white, at no less than this share of its size.
fn decode_at(file: &ImageFile, scale: f32) -> Result<RgbImage, faceloc::Error> {
    let stored = stored_image(file);
    if stored.needs_decoding_for_copy() {
        return Ok(Photo::new(file).take_raster()?.flattened());
    }
    let scaled = |side: u32| (side as f32 * scale).ceil() as usize;
    let least = Size::new(scaled(file.width()), scaled(file.height()));
    Ok(stored.decode_at_least(least)?)
}
