//! A detector, and the calls that find faces.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use faceloc::internal::{MODEL_NAMES, log_warning};
use faceloc::{Backend, Detector, Error, ModelStore, Settings};

use crate::arguments::{c_string, fill, input_list, invalid, not_null, os_str, output_list};
use crate::faces::FacelocFaces;
use crate::images::IN_MEMORY;
use crate::pixels::{FacelocPixels, view_of, views_of};
use crate::status::{FacelocStatus, attempt, deliver, free, hand_over};
use crate::warnings::show_progress;
use crate::weights::FacelocWeights;

/// A model on a device. Any number of threads may use one at once.
pub struct FacelocDetector {
    detector: Detector,
    encoder: Option<CString>,
}

impl FacelocDetector {
    fn new(settings: &Settings) -> Result<Self, Error> {
        let detector = Detector::new(settings)?;
        let encoder = detector.encoder().map(|id| c_string(id.as_str()));
        Ok(Self { detector, encoder })
    }
}

/// The detector behind a pointer, which must not be null.
pub(crate) fn detector_of(detector: Option<&FacelocDetector>) -> Result<&Detector, Error> {
    Ok(&not_null(detector, "the detector")?.detector)
}

/// Makes a detector. This loads the weights, downloading them if need be, and chooses and tests the
/// kernels.
///
/// `settings` is null, or has names and values in turn with a null after the last, as in
/// `{"device", "cpu", "max_faces", "1", NULL}`. The values are those of the flags of
/// `faceloc detect`, and a switch is "true" or "false". These are the names:
///
/// - The model: `model`, `weights`, `pyramid`, and `model_dir`, which is a folder whose files,
///   under their published names, are used as they are.
/// - Embeddings: `encoder`, such as "sface" or an ONNX file, gives one to each face that is found.
/// - The search: `threshold`, `min_face`, `det_size`, `rotations`, `screen` and `single_scale`.
/// - The faces to keep: `larger_than` and `max_faces`.
/// - Reading images: `max_pixels`, `ignore_orientation` and `decoder`.
/// - The engine: `device`, `kernels`, `precision`, `gpu_memory`, and `threads`, which is the
///   command's --cpus with 0 for all.
/// - Downloading weights, for which the command has no flags: `cache` is the folder that keeps
///   them, and `mirror` an address to get them from. `offline` forbids all downloads, and "false"
///   for `pip` forbids starting pip for them.
/// - The licence: InsightFace's weights are for non-commercial research, and are downloaded only
///   with `accept_non_commercial`.
///
/// # Safety
/// The list ends in a null, and each string in a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_new(
    settings: *const *const c_char,
    detector: Option<&mut *mut FacelocDetector>,
) -> FacelocStatus {
    deliver(detector, || {
        // SAFETY: the caller's promise.
        let settings = unsafe { read_settings(settings) }?;
        FacelocDetector::new(&settings)
    })
}

/// Makes a detector as `faceloc_detector_new` does, with weights that are in memory. No file is
/// read or written for those, and they are not copied.
///
/// # Safety
/// The list of settings ends in a null, and each string in a zero byte. The bytes of the weights
/// can be read, and do not change, until the detector is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_new_with_weights(
    settings: *const *const c_char,
    weights: Option<&FacelocWeights>,
    detector: Option<&mut *mut FacelocDetector>,
) -> FacelocStatus {
    deliver(detector, || {
        let weights = not_null(weights, "the pointer to the weights")?;
        // SAFETY: the caller's promise.
        let mut settings = unsafe { read_settings(settings) }?;
        // SAFETY: the caller's promise, and only the detector keeps clones of the settings.
        unsafe { weights.lend_to(&mut settings) }?;
        FacelocDetector::new(&settings)
    })
}

/// # Safety
/// `pair` is null or starts a list that ends in a null, and each string ends in a zero byte.
unsafe fn read_settings(mut pair: *const *const c_char) -> Result<Settings, Error> {
    let mut settings = Settings::default();
    settings.model_store = ModelStore::default().on_progress(show_progress);
    // SAFETY: the caller's promise. An entry is read only if the one before it was not null.
    unsafe {
        while !pair.is_null() && !pair.read().is_null() {
            let name = os_str(pair.read())?.to_str().unwrap_or_default();
            let Ok(value) = os_str(pair.add(1).read()) else {
                return Err(invalid(format!("{name} has no value")));
            };
            settings.set(name, value)?;
            pair = pair.add(2);
        }
    }
    Ok(settings)
}

/// The name of the model that a detector runs, such as "cnn", or "" for null. The text is never
/// freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_detector_model(detector: Option<&FacelocDetector>) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| MODEL_NAMES.iter().copied().map(c_string).collect());

    let model = detector.and_then(|given| given.detector.settings().model);
    let name = model.map(|model| model.to_string()).unwrap_or_default();
    match NAMES
        .iter()
        .find(|known| known.to_bytes() == name.as_bytes())
    {
        Some(known) => known.as_ptr(),
        None => c"".as_ptr(),
    }
}

/// The id of the encoder whose embeddings a detector's faces have, or null if they have none. The
/// text is valid until the detector is freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_detector_encoder(detector: Option<&FacelocDetector>) -> *const c_char {
    let encoder = detector.and_then(|given| given.encoder.as_deref());
    encoder.map_or(std::ptr::null(), CStr::as_ptr)
}

/// Describes what a detector runs on, with a line for each faster backend that it cannot use. As
/// `snprintf` does, this writes at most `size` bytes with the final zero, and returns the length of
/// the whole text.
///
/// # Safety
/// `size` bytes can be written at `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_backend(
    detector: Option<&FacelocDetector>,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    let text = match detector {
        Some(given) => describe(&given.detector.backend()),
        None => String::new(),
    };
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

fn describe(backend: &Backend) -> String {
    let mut text = backend.to_string();
    for skipped in &backend.skipped {
        text += &format!("\nnot {}: {}", skipped.what, skipped.reason);
        if let Some(fix) = &skipped.fix {
            text += &format!(". Fix: {fix}");
        }
    }
    text
}

/// Frees a detector.
///
/// # Safety
/// `detector` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_detector_free(detector: *mut FacelocDetector) {
    // SAFETY: the caller's promise.
    unsafe { free(detector) }
}

/// Finds the faces in an image.
///
/// `upsample` is how often the image is doubled first. Each time halves the smallest face that is
/// found, from about 80 pixels for cnn and 10 for yunet. A detector with a min_face ignores it.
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
        let detector = detector_of(detector)?;
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        let found = detector.face_locations(&view, detector.settings().search(upsample))?;
        Ok(found.into())
    })
}

/// Finds the faces in the contents of an image file, as `faceloc_face_locations` does in pixels.
///
/// The boxes are in the upright image, unless the detector has ignore_orientation. Its max_pixels
/// is checked before anything is decoded, and its min_face can decode a JPEG at a reduced size.
///
/// # Safety
/// `length` bytes can be read at `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_locations_in_bytes(
    detector: Option<&FacelocDetector>,
    data: *const u8,
    length: usize,
    upsample: u32,
    faces: Option<&mut *mut FacelocFaces>,
) -> FacelocStatus {
    deliver(faces, || {
        let detector = detector_of(detector)?;
        let settings = detector.settings();
        // SAFETY: the caller's promise.
        let contents = unsafe { input_list(data, length) }?;
        let file = settings.loader().open_slice(contents, IN_MEMORY)?;
        let found = detector.face_locations_in_file(&file, settings.search(upsample))?;
        log_warning(&file);
        Ok(found.into())
    })
}

/// Finds the faces in `count` images of any sizes, which on a GPU is faster than a call of
/// `faceloc_face_locations` for each.
///
/// It writes `count` results to `faces`, and each of those is freed by itself. After a failure they
/// are all null.
///
/// # Safety
/// Both lists have `count` entries. The pixels can be read, and do not change, during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_batch_face_locations(
    detector: Option<&FacelocDetector>,
    images: *const FacelocPixels,
    count: usize,
    upsample: u32,
    faces: *mut *mut FacelocFaces,
) -> FacelocStatus {
    attempt(|| {
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(faces, count) }?;
        room.fill(MaybeUninit::new(std::ptr::null_mut()));
        // SAFETY: the caller's promise.
        let views = unsafe { views_of(images, count) }?;
        let detector = detector_of(detector)?;
        let found = detector.batch_face_locations(&views, detector.settings().search(upsample))?;
        let results = found.into_iter().map(FacelocFaces::from);
        fill(room, results.map(hand_over));
        Ok(())
    })
}
