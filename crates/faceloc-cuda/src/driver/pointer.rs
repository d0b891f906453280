//! What the driver knows of an address that the host program gives us.

use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;

use cudarc::driver::sys::{CUcontext, CUpointer_attribute};

use super::context::{Context, Current};
use super::functions::{self, call};
use crate::problem::Result;

/// The card and the context that some memory belongs to.
#[derive(Clone, Copy, PartialEq)]
pub struct Owner {
    /// The `N` of `cuda:N`.
    pub ordinal: usize,
    /// This is null for memory that all contexts of the card share, such as that of a pool.
    context: CUcontext,
}

impl Owner {
    /// Returns `None` for an address that is not CUDA's. The driver has to have been started.
    pub fn of(address: u64) -> Result<Option<Self>> {
        functions::require_for_cards()?;
        let mut kind: c_uint = 0;
        let mut ordinal: c_int = -1;
        let mut context: CUcontext = null_mut();
        let mut attributes = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT,
        ];
        let mut values = [
            (&raw mut kind).cast(),
            (&raw mut ordinal).cast(),
            (&raw mut context).cast(),
        ];
        let count = attributes.len() as c_uint;
        // SAFETY: each value is a local of its attribute's type. The address is only looked up.
        unsafe {
            call!(cuPointerGetAttributes(
                count,
                attributes.as_mut_ptr(),
                values.as_mut_ptr(),
                address
            ))
        }?;
        match usize::try_from(ordinal) {
            Ok(ordinal) if kind != 0 => Ok(Some(Self { ordinal, context })),
            _ => Ok(None),
        }
    }

    /// Whether kernels in a context can read the memory.
    pub fn shares_with(self, context: &Context) -> bool {
        let is_shared = self.context.is_null() || self.context == context.handle.0;
        self.ordinal == context.ordinal && is_shared
    }
}

/// The address after the allocation that `address` lies in, if the driver can tell it.
pub fn end_of_allocation(_: &Current<'_>, address: u64) -> Option<u64> {
    let mut start = 0;
    let mut bytes = 0;
    // SAFETY: both results go to locals, and a context is current. The address is only looked up.
    unsafe { call!(cuMemGetAddressRange_v2(&mut start, &mut bytes, address)) }.ok()?;
    let end = start.checked_add(bytes as u64)?;
    (end > address).then_some(end)
}
