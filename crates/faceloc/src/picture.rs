//! An image for the time of one call: a handle to its pixels wherever they are. The detector and
//! the encoder both read it, so a file is decoded once.

use std::sync::{Arc, OnceLock};

use faceloc_tensor::{DeviceImage, Image, Pixels, Size};
use image::RgbImage;
use once_cell::sync::OnceCell;

use crate::error::Error;
use crate::files::ImageFile;
use crate::sampling;
use crate::view::{ImageView, Located};

pub struct Picture<'a> {
    source: Source<'a>,
    /// The copy that a device has kept from the search. It is lost if that device fails.
    kept: OnceLock<Arc<dyn DeviceImage>>,
    /// The decoded file, or the copy of a device's frame, once the host has needed it.
    on_host: OnceCell<RgbImage>,
}

enum Source<'a> {
    Host(Pixels<'a>),
    Device(Arc<dyn DeviceImage>),
    File(&'a ImageFile),
}

impl<'a> Picture<'a> {
    pub fn of_view(view: &'a ImageView<'_>) -> Result<Self, Error> {
        Ok(Self::of(match view.locate()? {
            Located::Host(pixels) => Source::Host(pixels),
            Located::Device(image) => Source::Device(image),
        }))
    }

    pub fn of_views(views: &'a [ImageView<'_>]) -> Result<Vec<Self>, Error> {
        views.iter().map(Self::of_view).collect()
    }

    /// A file, with its upright image if that has been `decoded` already.
    pub fn of_file(file: &'a ImageFile, decoded: Option<RgbImage>) -> Self {
        Self {
            on_host: decoded.map(OnceCell::with_value).unwrap_or_default(),
            ..Self::of(Source::File(file))
        }
    }

    fn of(source: Source<'a>) -> Self {
        Self {
            source,
            kept: OnceLock::new(),
            on_host: OnceCell::new(),
        }
    }

    pub fn size(&self) -> Size {
        match &self.source {
            Source::Host(pixels) => pixels.size(),
            Source::Device(image) => image.size(),
            Source::File(file) => file.size(),
        }
    }

    /// The pixels in the host's memory. The first call decodes or downloads them if need be.
    pub fn pixels(&self) -> Result<Pixels<'_>, Error> {
        let image = match &self.source {
            Source::Host(pixels) => return Ok(*pixels),
            Source::Device(image) => self
                .on_host
                .get_or_try_init(|| sampling::download(&**image)),
            Source::File(file) => self.on_host.get_or_try_init(|| file.decode()),
        };
        Ok(pixels_of(image?))
    }

    /// Whether [`Picture::pixels`] costs nothing.
    pub fn is_on_host(&self) -> bool {
        matches!(self.source, Source::Host(_)) || self.on_host.get().is_some()
    }

    /// Whether the host has the pixels as red, green and blue, in any order.
    pub fn is_rgb_on_host(&self) -> bool {
        match &self.source {
            Source::Host(pixels) => pixels.format().yuv().is_none(),
            Source::Device(_) | Source::File(_) => self.is_on_host(),
        }
    }

    /// The image in a device's memory, if there is one.
    pub fn on_device(&self) -> Option<&Arc<dyn DeviceImage>> {
        match &self.source {
            Source::Device(image) => Some(image),
            Source::Host(_) | Source::File(_) => self.kept.get(),
        }
    }

    /// The caller's own frame in a device's memory, if this is one.
    pub fn foreign_frame(&self) -> Option<&dyn DeviceImage> {
        match &self.source {
            Source::Device(image) => Some(&**image),
            Source::Host(_) | Source::File(_) => None,
        }
    }

    /// The file, unless it has been decoded.
    pub fn coded(&self) -> Option<&'a ImageFile> {
        match self.source {
            Source::File(file) if !self.is_on_host() => Some(file),
            Source::Host(_) | Source::Device(_) | Source::File(_) => None,
        }
    }

    /// The image on a device if it is there, and otherwise on the host.
    pub fn nearest(&self) -> Result<Image<'_>, Error> {
        match self.on_device() {
            Some(image) => Ok(Image::Device(image)),
            None => self.pixels().map(Image::Host),
        }
    }

    /// Notes the copy that a device has kept, if it has.
    pub fn keep(&self, kept: Option<Arc<dyn DeviceImage>>) {
        if let Some(image) = kept {
            self.kept.get_or_init(|| image);
        }
    }

    /// Notes a file's whole image, which has been decoded in another way.
    pub fn note_decoded(&self, image: RgbImage) {
        self.on_host.get_or_init(|| image);
    }

    pub fn into_decoded(self) -> Option<RgbImage> {
        self.on_host.into_inner()
    }
}

pub fn pixels_of(image: &RgbImage) -> Pixels<'_> {
    let size = Size::new(image.width() as usize, image.height() as usize);
    Pixels::rgb(image, size).expect("an image has the bytes of its size")
}
