//! Numbers that are copied to the card once, and then only read.

use std::sync::Arc;

use crate::driver::{Allocation, Context, Stream};
use crate::problem::Result;

pub struct Weights(Allocation);

impl Weights {
    pub fn new<T: bytemuck::Pod>(context: &Arc<Context>, values: &[T]) -> Result<Self> {
        let memory = Allocation::new(context, size_of_val(values))?;
        let stream = Stream::new(context)?;
        let current = context.enter()?;
        // SAFETY: the stream is waited for before `values` is given back.
        unsafe { stream.upload(&current, bytemuck::cast_slice(values), &memory, 0) }?;
        stream.wait(&current)?;
        Ok(Self(memory))
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }
}
