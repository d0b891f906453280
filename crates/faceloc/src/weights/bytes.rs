//! Weights that a program has in memory.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// The contents of a file of weights, for the fields of [`Settings`](crate::Settings) that take
/// weights from memory.
///
/// Neither making this value nor cloning it copies the bytes.
#[derive(Clone)]
pub struct WeightBytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl WeightBytes {
    /// Takes what `include_bytes!` gives, a `Vec<u8>`, or anything else that holds bytes.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }

    pub(crate) fn as_slice(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl fmt::Debug for WeightBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WeightBytes({} bytes)", self.as_slice().len())
    }
}

// The bytes are only ever read, so a panic cannot leave them half changed.
impl UnwindSafe for WeightBytes {}
impl RefUnwindSafe for WeightBytes {}
