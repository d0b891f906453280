//! A pointer to an object of the driver, cuDNN or nvJPEG.

/// A raw handle that may be sent to other threads. Whoever holds it frees the object.
pub struct Handle<T>(pub *mut T);

// SAFETY: the driver, cuDNN and nvJPEG tie none of their objects to a thread. An object that two
// threads must not use at once is only reached through `&mut`.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: the reason for `Send` holds here too.
unsafe impl<T> Sync for Handle<T> {}

// Deriving this would require `T: Clone`.
impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}
