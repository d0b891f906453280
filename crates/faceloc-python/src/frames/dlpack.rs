//! Opens the capsules of DLPack, in which other libraries hand over their tensors.
//!
//! The structs are those of `dlpack.h`, in its major version 1 and in the form before versions.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use pyo3::exceptions::PyBufferError;
use pyo3::ffi::PyCapsule_SetName;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const MAJOR_VERSION: u32 = 1;

/// More axes than this are taken for a damaged tensor. It is NumPy's limit.
const MOST_AXES: usize = 64;

const BYTE: DataType = DataType {
    code: 1,
    bits: 8,
    lanes: 1,
};

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    dtype: DataType,
    shape: *const i64,
    /// These count items. They may be null for a tensor without gaps.
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Legacy {
    tensor: Tensor,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// Every major version keeps the fields up to the deleter where they are.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor that has been taken out of its capsule. Dropping this gives it back to its producer.
enum Managed {
    Legacy(NonNull<Legacy>),
    Versioned(NonNull<Versioned>),
}

// SAFETY: nothing writes to the tensor, and DLPack lets any thread call the deleter.
unsafe impl Send for Managed {}
// SAFETY: as above.
unsafe impl Sync for Managed {}

impl Managed {
    fn take(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        if let Some(pointer) = claim(capsule, c"dltensor_versioned", c"used_dltensor_versioned")? {
            return Ok(Self::Versioned(pointer.cast()));
        }
        if let Some(pointer) = claim(capsule, c"dltensor", c"used_dltensor")? {
            return Ok(Self::Legacy(pointer.cast()));
        }
        Err(PyBufferError::new_err(
            "its capsule is not DLPack's, or has been used",
        ))
    }

    fn tensor(&self) -> PyResult<&Tensor> {
        // SAFETY: the capsule's name has told the struct, which lives until its deleter is called.
        unsafe {
            match *self {
                Self::Legacy(managed) => Ok(&managed.as_ref().tensor),
                Self::Versioned(managed) => match (*managed.as_ptr()).major {
                    MAJOR_VERSION => Ok(&managed.as_ref().tensor),
                    other => Err(PyBufferError::new_err(format!(
                        "it has version {other} of DLPack, and faceloc reads {MAJOR_VERSION}"
                    ))),
                },
            }
        }
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: the capsule was renamed, so nothing else calls the deleter.
        unsafe {
            match *self {
                Self::Legacy(managed) => delete(managed, (*managed.as_ptr()).deleter),
                Self::Versioned(managed) => delete(managed, (*managed.as_ptr()).deleter),
            }
        }
    }
}

/// # Safety
/// The deleter is that of `managed`, which is not used again.
unsafe fn delete<T>(managed: NonNull<T>, deleter: Option<unsafe extern "C" fn(*mut T)>) {
    if let Some(deleter) = deleter {
        // SAFETY: the caller's promise.
        unsafe { deleter(managed.as_ptr()) };
    }
}

/// The pointer in a capsule that has this `name`. The capsule gets the name `used`, which tells its
/// destructor to leave the tensor alone.
fn claim(
    capsule: &Bound<'_, PyCapsule>,
    name: &CStr,
    used: &'static CStr,
) -> PyResult<Option<NonNull<c_void>>> {
    if !capsule.is_valid_checked(Some(name)) {
        return Ok(None);
    }
    let pointer = capsule.pointer_checked(Some(name))?;
    // SAFETY: the object is a capsule, and the name lives for ever.
    if unsafe { PyCapsule_SetName(capsule.as_ptr(), used.as_ptr()) } != 0 {
        return Err(PyErr::fetch(capsule.py()));
    }
    Ok(Some(pointer))
}

/// Describes a tensor, and keeps its memory alive.
#[pyclass(frozen, module = "faceloc._native")]
pub struct DlpackTensor {
    #[pyo3(get)]
    address: u64,
    #[pyo3(get)]
    shape: Vec<i64>,
    /// A tensor without gaps may have none.
    #[pyo3(get)]
    strides: Option<Vec<i64>>,
    #[pyo3(get)]
    is_uint8: bool,
    _managed: Managed,
}

#[pymethods]
impl DlpackTensor {
    #[new]
    fn new(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let managed = Managed::take(capsule)?;
        let tensor = managed.tensor()?;
        let axes = match usize::try_from(tensor.ndim) {
            Ok(axes) if axes <= MOST_AXES => axes,
            _ => {
                return Err(PyBufferError::new_err(format!(
                    "it has {} axes",
                    tensor.ndim
                )));
            }
        };
        let read_list = |first: *const i64| {
            // SAFETY: in DLPack, a list that is not null has a number for each axis.
            (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, axes) }.to_vec())
        };
        Ok(Self {
            address: (tensor.data.addr() as u64).saturating_add(tensor.byte_offset),
            shape: read_list(tensor.shape).unwrap_or_default(),
            strides: read_list(tensor.strides),
            is_uint8: tensor.dtype == BYTE,
            _managed: managed,
        })
    }
}
