//! Weights that a program has in memory.

use faceloc::{Error, Settings, WeightBytes};

use crate::arguments::input_list;

/// The contents of a file. With null for `data`, there are none.
#[repr(C)]
pub struct FacelocBytes {
    /// The first byte.
    pub data: *const u8,
    /// The number of bytes.
    pub length: usize,
}

/// The contents of the files of weights, for a program that has them built in. Leave a field zero
/// to get that model as usual.
#[repr(C)]
pub struct FacelocWeights {
    /// The detector, which takes the place of the setting weights.
    pub detector: FacelocBytes,
    /// dlib's face encoder, or an encoder's ONNX file, which takes the place of the setting
    /// encoder.
    pub encoder: FacelocBytes,
    /// dlib's model of 5 landmarks, which encodings need too.
    pub landmarks_5: FacelocBytes,
    /// dlib's model of 68 landmarks.
    pub landmarks_68: FacelocBytes,
}

impl FacelocBytes {
    /// # Safety
    /// The bytes can be read, and do not change, for as long as the result or a clone of it lives.
    unsafe fn borrow(&self) -> Result<Option<WeightBytes>, Error> {
        if self.data.is_null() {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let bytes: &'static [u8] = unsafe { input_list(self.data, self.length) }?;
        Ok(Some(WeightBytes::new(bytes)))
    }
}

impl FacelocWeights {
    /// Makes `settings` use these weights, without copying them.
    ///
    /// # Safety
    /// The bytes can be read, and do not change, for as long as `settings` or a clone of it lives.
    pub(crate) unsafe fn lend_to(&self, settings: &mut Settings) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            settings.weights_bytes = self.detector.borrow()?;
            settings.encoder_bytes = self.encoder.borrow()?;
            settings.small_landmarks_bytes = self.landmarks_5.borrow()?;
            settings.large_landmarks_bytes = self.landmarks_68.borrow()?;
        }
        Ok(())
    }
}
