//! Numbers that are copied to the card once, and then only read.

use std::sync::Arc;

use crate::driver::{Allocation, Context, Stream};
use crate::problem::Result;

/// A layer's weights or biases in the card's memory.
pub struct Weights(Allocation);

impl Weights {
    /// Uploads the values, and waits until they are there.
    pub fn new<T: bytemuck::Pod>(context: &Arc<Context>, values: &[T]) -> Result<Self> {
        let memory = Allocation::new(context, size_of_val(values))?;
        let stream = Stream::new(context)?;
        let current = context.enter()?;
        // SAFETY: the stream is waited for while `values` is still borrowed.
        unsafe { stream.upload(&current, bytemuck::cast_slice(values), &memory, 0) }?;
        stream.wait(&current)?;
        Ok(Self(memory))
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }
}
