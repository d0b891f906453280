//! faceloc as a C library. `include/faceloc.h` is generated from this.

mod status;

use std::ffi::{CStr, CString, OsStr, c_char};

use faceloc::image::RgbImage;
use faceloc::settings::Settings;
use faceloc::{ChannelOrder, Detector, Error, Face, ImageView, Loader, Model};
pub use status::*;

/// Red, green, blue.
pub const FACELOC_RGB: u32 = 0;
/// Blue, green, red, as OpenCV and Windows bitmaps have them.
pub const FACELOC_BGR: u32 = 1;
/// Red, green, blue, and a byte that is ignored.
pub const FACELOC_RGBA: u32 = 2;
/// Blue, green, red, and a byte that is ignored.
pub const FACELOC_BGRA: u32 = 3;
/// One byte of brightness.
pub const FACELOC_GRAY: u32 = 4;

/// A model on a device. Any number of threads may use one at once.
pub struct FacelocDetector(Detector);

/// The pixels of a decoded file.
pub struct FacelocImage(RgbImage);

/// The faces in one image, best first.
pub struct FacelocFaces(Vec<OwnedFace>);

/// A face, and what its pointers lead to.
struct OwnedFace {
    face: FacelocFace,
    _label: Option<CString>,
    _keypoints: Vec<FacelocPoint>,
}

impl From<Face> for OwnedFace {
    fn from(Face { top, right, bottom, left, score, label, keypoints, .. }: Face) -> Self {
        let label = label.as_deref().map(text);
        let keypoints: Vec<_> = keypoints.into_iter().flatten().map(|[x, y]| FacelocPoint { x, y }).collect();
        let face = FacelocFace {
            top,
            right,
            bottom,
            left,
            score,
            label: label.as_ref().map_or(std::ptr::null(), |label| label.as_ptr()),
            keypoints: if keypoints.is_empty() { std::ptr::null() } else { keypoints.as_ptr() },
        };
        Self { face, _label: label, _keypoints: keypoints }
    }
}

/// A place in an image, in pixels.
#[repr(C)]
pub struct FacelocPoint {
    /// From the left.
    pub x: f32,
    /// From the top.
    pub y: f32,
}

/// 8-bit pixels in rows, from the top down.
#[repr(C)]
pub struct FacelocPixels {
    /// The first row.
    pub data: *const u8,
    /// How many bytes can be read at `data`.
    pub length: usize,
    /// Bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// Columns.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// `FACELOC_RGB` or one of its kin.
    pub order: u32,
}

/// A box in pixels, clipped to the image. Later versions may add fields at the end.
#[repr(C)]
pub struct FacelocFace {
    /// The top edge.
    pub top: u32,
    /// The right edge.
    pub right: u32,
    /// The bottom edge.
    pub bottom: u32,
    /// The left edge.
    pub left: u32,
    /// A clear face scores about 1, or 0.9 with YuNet.
    pub score: f32,
    /// Null, unless the model has labels.
    pub label: *const c_char,
    /// Null, or YuNet's five points: the person's right eye, left eye, nose, and the right and left mouth corners.
    pub keypoints: *const FacelocPoint,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidInput(message.into())
}

/// # Safety
/// `text` is null, or ends in a zero byte and lives for `'a`.
unsafe fn os_text<'a>(text: *const c_char) -> Result<&'a OsStr, Error> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).ok_or_else(|| invalid("a string is null"))?;
    #[cfg(unix)]
    return Ok(std::os::unix::ffi::OsStrExt::from_bytes(text.to_bytes()));
    #[cfg(not(unix))]
    text.to_str().map(OsStr::new).map_err(|_| invalid("a string is not UTF-8"))
}

/// Loads the weights, downloading them if need be, and chooses and tests the kernels.
///
/// `settings` is null, or names and values in turn with a null after the last: `{"device", "cpu", NULL}`. The names are
/// model, weights, threshold, min_face, rotations, single_scale, pyramid, device, kernels, precision, threads, gpu_memory
/// and max_pixels, with the values of `faceloc detect`. A switch is true or false.
///
/// # Safety
/// The list ends in a null, and each string in a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_new(
    settings: *const *const c_char,
    detector: Option<&mut *mut FacelocDetector>,
) -> FacelocStatus {
    deliver(detector, || {
        let mut pairs = Vec::new();
        // SAFETY: the caller's promise; nothing is read after the first null.
        unsafe {
            while let Some(&name) =
                settings.as_ref().map(|_| &*settings.add(2 * pairs.len())).filter(|name| !name.is_null())
            {
                let name = os_text(name)?.to_str().unwrap_or_default();
                let value =
                    os_text(*settings.add(2 * pairs.len() + 1)).map_err(|_| invalid(format!("{name} has no value")))?;
                pairs.push((name, value));
            }
        }
        Detector::new(&Settings::from_pairs(pairs)?).map(FacelocDetector)
    })
}

/// The model that a detector runs: "cnn" or "yunet", or "" for null.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_detector_model(detector: Option<&FacelocDetector>) -> *const c_char {
    let name = match detector.and_then(|detector| detector.0.settings().model) {
        Some(Model::Cnn) => c"cnn",
        Some(Model::Yunet) => c"yunet",
        _ => c"",
    };
    name.as_ptr()
}

/// Writes what runs, and a line for each faster backend that does not. As `snprintf` does, it writes at most `size`
/// bytes with the final zero, and returns the whole text's length.
///
/// # Safety
/// `size` bytes can be written at `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_backend(
    detector: Option<&FacelocDetector>,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    let mut lines = Vec::new();
    if let Some(backend) = detector.map(|detector| detector.0.backend()) {
        lines.push(backend.to_string());
        lines.extend(backend.skipped.into_iter().map(|skipped| {
            let fix = skipped.fix.map(|fix| format!(". Fix: {fix}")).unwrap_or_default();
            format!("not {}: {}{fix}", skipped.what, skipped.reason)
        }));
    }
    let text = lines.join("\n");
    if size > 0 && !buffer.is_null() {
        let len = text.floor_char_boundary(size - 1);
        // SAFETY: `len + 1` is at most `size`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), len);
            buffer.add(len).write(0);
        }
    }
    text.len()
}

/// # Safety
/// `detector` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_free(detector: *mut FacelocDetector) {
    // SAFETY: the caller's promise.
    unsafe { free(detector) }
}

/// Finds the faces. Each upsampling halves the smallest that is found, from about 80 pixels for cnn and 10 for yunet. A
/// detector with a min_face does not use `upsample`.
///
/// # Safety
/// The pixels can be read, and do not change, during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_locations(
    detector: Option<&FacelocDetector>,
    pixels: Option<&FacelocPixels>,
    upsample: u32,
    faces: Option<&mut *mut FacelocFaces>,
) -> FacelocStatus {
    deliver(faces, || {
        let FacelocDetector(inner) = detector.ok_or_else(|| invalid("the detector is null"))?;
        let pixels = pixels.filter(|pixels| !pixels.data.is_null()).ok_or_else(|| invalid("the pixels are null"))?;
        let order = match pixels.order {
            FACELOC_RGB => ChannelOrder::Rgb,
            FACELOC_BGR => ChannelOrder::Bgr,
            FACELOC_RGBA => ChannelOrder::Rgba,
            FACELOC_BGRA => ChannelOrder::Bgra,
            FACELOC_GRAY => ChannelOrder::Gray,
            other => return Err(invalid(format!("{other} is not an order of channels"))),
        };
        isize::try_from(pixels.length).map_err(|_| invalid("the length is more than memory holds"))?;
        // SAFETY: the caller's promise, and the pointer and the length were checked.
        let bytes = unsafe { std::slice::from_raw_parts(pixels.data, pixels.length) };
        let view = ImageView::new(bytes, pixels.width, pixels.height, pixels.stride, order)?;
        let found = inner.face_locations(&view, inner.settings().search(upsample))?;
        Ok(FacelocFaces(found.into_iter().map(OwnedFace::from).collect()))
    })
}

/// How many faces there are.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_count(faces: Option<&FacelocFaces>) -> usize {
    faces.map_or(0, |faces| faces.0.len())
}

/// One face, valid until `faces` is freed, or null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_get(faces: Option<&FacelocFaces>, index: usize) -> Option<&FacelocFace> {
    faces?.0.get(index).map(|owned| &owned.face)
}

/// # Safety
/// `faces` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_faces_free(faces: *mut FacelocFaces) {
    // SAFETY: the caller's promise.
    unsafe { free(faces) }
}

/// Decodes an image file. Unless `orient` is 0, it is turned upright by its EXIF orientation.
///
/// # Safety
/// `path` ends in a zero byte. On Windows it is UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_load(
    path: *const c_char,
    orient: i32,
    image: Option<&mut *mut FacelocImage>,
) -> FacelocStatus {
    deliver(image, || {
        // SAFETY: the caller's promise.
        let path = unsafe { os_text(path) }?;
        let file = Loader::new().ignore_orientation(orient == 0).open(path)?;
        // Some damage shows only in decoding.
        file.decode().inspect(|_| faceloc::files::log_warning(&file)).map(FacelocImage)
    })
}

/// The pixels, valid until `image` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_image_pixels(image: Option<&FacelocImage>) -> FacelocPixels {
    let (data, length) = image.map_or((std::ptr::null(), 0), |image| (image.0.as_ptr(), image.0.len()));
    let (width, height) = image.map_or((0, 0), |image| image.0.dimensions());
    FacelocPixels { data, length, stride: 3 * width as usize, width, height, order: FACELOC_RGB }
}

/// # Safety
/// `image` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_free(image: *mut FacelocImage) {
    // SAFETY: the caller's promise.
    unsafe { free(image) }
}
