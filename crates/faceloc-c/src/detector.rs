//! A detector, and the calls that find faces.

use std::ffi::c_char;

use faceloc::Settings;
use faceloc::{Detector, ImageView, Model};

use crate::arguments::{given, invalid, list, os_text, room};
use crate::faces::FacelocFaces;
use crate::images::{FacelocPixels, IN_MEMORY};
use crate::status::{FacelocStatus, attempt, deliver, free};

/// A model on a device. Any number of threads may use one at once.
pub struct FacelocDetector(pub(crate) Detector);

/// Loads the weights, downloading them if need be, and chooses and tests the kernels.
///
/// `settings` is null, or names and values in turn with a null after the last: `{"device", "cpu", NULL}`. The names are
/// model, weights, threshold, min_face, rotations, screen, single_scale, pyramid, device, kernels, precision, threads,
/// gpu_memory and max_pixels, with the values of `faceloc detect`. A switch is true or false. model_dir names a folder
/// whose files, under their published names, are used as they are.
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
            while let Some(&name) = settings
                .as_ref()
                .map(|_| &*settings.add(2 * pairs.len()))
                .filter(|name| !name.is_null())
            {
                let name = os_text(name)?.to_str().unwrap_or_default();
                let value = os_text(*settings.add(2 * pairs.len() + 1))
                    .map_err(|_| invalid(format!("{name} has no value")))?;
                pairs.push((name, value));
            }
        }
        let mut settings = Settings::default();
        for (name, value) in pairs {
            settings.set(name, value)?;
        }
        Detector::new(&settings).map(FacelocDetector)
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
            let fix = skipped
                .fix
                .map(|fix| format!(". Fix: {fix}"))
                .unwrap_or_default();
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
        let FacelocDetector(inner) = given(detector, "the detector")?;
        // SAFETY: the caller's promise.
        let view = unsafe { pixels.ok_or_else(|| invalid("the pixels are null"))?.view() }?;
        Ok(inner
            .face_locations(&view, inner.settings().search(upsample))?
            .into())
    })
}

/// As `faceloc_face_locations`, for the contents of an image file, and in the pixels of its upright image. The detector's
/// max_pixels holds before anything is decoded, and its min_face can decode a JPEG at a reduced size.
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
        let FacelocDetector(inner) = given(detector, "the detector")?;
        // SAFETY: the caller's promise.
        let file = inner
            .settings()
            .loader()
            .open_slice(unsafe { list(data, length) }?, IN_MEMORY)?;
        let found = inner.face_locations_in_file(&file, inner.settings().search(upsample))?;
        faceloc::internal::log_warning(&file);
        Ok(found.into())
    })
}

/// As `faceloc_face_locations` for `count` images of any sizes, which is faster on a GPU. It writes `count` results to
/// `faces`, each of which is freed by itself. After a failure they are all null.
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
        let results = unsafe { room(faces, count) }?;
        results.fill(std::mem::MaybeUninit::new(std::ptr::null_mut()));
        // SAFETY: the caller's promise.
        let views: Vec<ImageView<'_>> = unsafe {
            list(images, count)?
                .iter()
                .map(|image| image.view())
                .collect::<Result<_, _>>()
        }?;
        let FacelocDetector(inner) = given(detector, "the detector")?;
        for (result, found) in results
            .iter_mut()
            .zip(inner.batch_face_locations(&views, inner.settings().search(upsample))?)
        {
            result.write(Box::into_raw(Box::new(found.into())));
        }
        Ok(())
    })
}
