//! An image file in memory, and the decoding of the one image in it that is searched.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use faceloc_tensor::Size;
use image::RgbImage;
use image::metadata::Orientation;

use crate::codec::{Codec, DecodeRequest};
use crate::decode::{codec_of, jpeg};
use crate::decoded::{Decoded, Purpose};
use crate::error::{Cause, ReadError, ReadErrorKind, guarded};
use crate::flaw::Flaw;
use crate::format::InputFormat;
use crate::header::Header;
use crate::options::ReadOptions;
use crate::{memory, orientation, pixels, reading, sidecar};

/// An image file in memory, with its header read and its pixels not yet decoded.
pub struct StoredImage {
    path: PathBuf,
    pub(crate) bytes: Vec<u8>,
    pub(crate) format: InputFormat,
    pub(crate) codec: &'static dyn Codec,
    pub(crate) header: Header,
    /// The limits in these options hold for further frames and pages too.
    pub(crate) options: ReadOptions,
    warning_from_header: Option<String>,
    /// Once it is set, this warning replaces the header's.
    warning_from_decoding: OnceLock<String>,
}

/// A JPEG whose structure is sound and usual, so that any decoder can take its bytes.
#[derive(Clone, Copy, Debug)]
pub struct WholeJpeg<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// The size as stored, before the image is turned.
    pub size: Size,
    /// The EXIF number of the turn that makes the image upright.
    pub orientation: u8,
}

impl fmt::Debug for StoredImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredImage")
            .field("path", &self.path)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

impl StoredImage {
    /// Reads a file and its header, and checks the limits.
    ///
    /// If a photo manager has turned the photo in its XMP sidecar, that orientation takes the place
    /// of the file's own.
    pub fn open(path: &Path, options: ReadOptions) -> Result<Self, ReadError> {
        let bytes = reading::read_regular(path, options.max_bytes())
            .map_err(|error| ReadError::new(path, error))?;
        let mut file = Self::from_bytes(bytes, path, options)?;
        if !options.ignore_orientation
            && !file.format.has_built_in_turn()
            && let Some(orientation) = sidecar::orientation(path)
        {
            file.header.orientation = orientation;
        }
        Ok(file)
    }

    /// Reads a stream that holds one file, and stops at the limit. Errors call the file `name`.
    pub fn from_reader(
        reader: impl Read,
        name: &Path,
        options: ReadOptions,
    ) -> Result<Self, ReadError> {
        let bytes = reading::read_stream(reader, options.max_bytes())
            .map_err(|error| ReadError::new(name, error))?;
        Self::from_bytes(bytes, name, options)
    }

    /// Copies a file's contents, and reads its header. Errors call the file `name`.
    pub fn from_slice(bytes: &[u8], name: &Path, options: ReadOptions) -> Result<Self, ReadError> {
        let bytes = reading::read_slice(bytes, options.max_bytes())
            .map_err(|error| ReadError::new(name, error))?;
        Self::from_bytes(bytes, name, options)
    }

    /// Takes a file's contents, and reads its header. Errors call the file `name`.
    pub fn from_bytes(
        bytes: Vec<u8>,
        name: &Path,
        options: ReadOptions,
    ) -> Result<Self, ReadError> {
        Self::with_header(bytes, name, options).map_err(|kind| ReadError::new(name, kind))
    }

    fn with_header(
        mut bytes: Vec<u8>,
        path: &Path,
        options: ReadOptions,
    ) -> Result<Self, ReadErrorKind> {
        reading::check_len(bytes.len() as u64, options.max_bytes())?;
        let format = InputFormat::of(&bytes, path).map_err(ReadErrorKind::Unsupported)?;
        let codec = codec_of(format)?;
        let mut header = guarded(|| codec.header(&mut bytes)).map_err(|cause| {
            ReadErrorKind::of_decoder(format!("cannot read this {format} file"), cause)
        })?;
        options.check_size(header.size)?;
        options.check_size(header.largest_part)?;

        // Pillow and libheif take a HEIC's turn for a part of the image.
        if options.ignore_orientation && format != InputFormat::Heic {
            header.orientation = Orientation::NoTransforms;
        }
        if options.warn_of_more_images {
            header.flaw = header.flaw.max(header.contents.flaw());
        }
        Ok(Self {
            path: path.into(),
            bytes,
            format,
            codec,
            warning_from_header: header.flaw.map(|flaw| flaw.warning(format)),
            warning_from_decoding: OnceLock::new(),
            header,
            options,
        })
    }

    /// The file's path, or the name that was given to its bytes.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size of the upright image.
    pub fn size(&self) -> Size {
        orientation::turned(self.header.size, self.header.orientation)
    }

    /// The width of the upright image.
    pub fn width(&self) -> u32 {
        self.size().width as u32
    }

    /// The height of the upright image.
    pub fn height(&self) -> u32 {
        self.size().height as u32
    }

    /// Says so if only a part of the file is used, because it is cut short or damaged, or has more
    /// pages or frames. Damage among the pixels shows only once the file has been decoded.
    pub fn warning(&self) -> Option<&str> {
        let from_decoding = self.warning_from_decoding.get().map(String::as_str);
        from_decoding.or(self.warning_from_header.as_deref())
    }

    /// Logs the file's name and its warning, if it has one.
    pub fn log_warning(&self) {
        if let Some(warning) = self.warning() {
            log::warn!("{}: {warning}", self.path.display());
        }
    }

    /// About how many bytes [`Self::decode`] takes at its peak, with the image and without the
    /// file's own bytes.
    pub fn decoding_bytes(&self) -> usize {
        self.header.decoding_bytes(Purpose::Search)
    }

    /// Decodes the upright image. Alpha is dropped, and deeper values are scaled to 8 bits.
    pub fn decode(&self) -> Result<RgbImage, ReadError> {
        self.decode_at_least(self.size())
    }

    /// Decodes the upright image. Where the format makes that cheaper, the image comes at a reduced
    /// size that is no smaller than `least`.
    pub fn decode_at_least(&self, least: Size) -> Result<RgbImage, ReadError> {
        let least_as_stored = orientation::turned(least, self.header.orientation);
        let decoded = guarded(|| self.decode_as_stored(least_as_stored, Purpose::Search))
            .map_err(|cause| self.undecodable(cause))?;
        self.note(decoded.flaw);
        orientation::apply(decoded.image, self.header.orientation)
            .map_err(|cause| self.undecodable(cause))
    }

    /// The file as a JPEG for another decoder, unless it is damaged, unusual or no JPEG at all.
    pub fn as_whole_jpeg(&self) -> Option<WholeJpeg<'_>> {
        if self.format != InputFormat::Jpeg || self.header.flaw.is_some() || self.header.is_mended {
            return None;
        }
        Some(WholeJpeg {
            bytes: &self.bytes,
            size: self.header.size,
            orientation: self.header.orientation.to_exif(),
        })
    }

    /// Decodes a JPEG as it is stored, without turning it, into three bytes for each pixel.
    pub fn decode_jpeg_into(&self, pixels: &mut [u8]) -> Result<(), ReadError> {
        let flaw = guarded(|| jpeg::decode_into(&self.bytes, pixels))
            .map_err(|cause| self.undecodable(cause))?;
        self.note(flaw);
        Ok(())
    }

    pub(crate) fn decode_as_stored(&self, least: Size, purpose: Purpose) -> Result<Decoded, Cause> {
        let _claim = if self.codec.claims_own_memory() {
            None
        } else {
            Some(memory::claim(self.header.decoding_bytes(purpose))?)
        };
        let decoded = self.codec.decode(&DecodeRequest {
            bytes: &self.bytes,
            header: &self.header,
            purpose,
            least,
        })?;

        let may_be_reduced = self.format == InputFormat::Jpeg && purpose == Purpose::Search;
        let size = self.header.size;
        let found = pixels::size_of(&decoded.image);
        if found != size && !may_be_reduced {
            return Err(format!("the header says {size:?}, and the pixels are {found:?}").into());
        }
        Ok(decoded)
    }

    /// Keeps a flaw that decoding has found, unless the header has explained it already.
    pub(crate) fn note(&self, flaw: Option<Flaw>) {
        if let Some(found) = flaw
            && flaw > self.header.flaw
        {
            self.warning_from_decoding
                .get_or_init(|| found.warning(self.format));
        }
    }

    /// Gives an error this file's name.
    pub(crate) fn error(&self, kind: ReadErrorKind) -> ReadError {
        ReadError::new(&self.path, kind)
    }

    /// Gives a decoder's error this file's name, and says what was being done.
    pub(crate) fn undecodable(&self, cause: Cause) -> ReadError {
        let mut step = format!("cannot decode this {} file", self.format);
        if self.header.flaw == Some(Flaw::CutShort) {
            step += ", which is cut short";
        }
        self.error(ReadErrorKind::of_decoder(step, cause))
    }
}
