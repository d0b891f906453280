//! What the driver tells about a card before any context is made on it.

use std::ffi::{CStr, c_int};
use std::fmt;
use std::sync::LazyLock;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute};

use super::functions::{self, TO_LIST_CARDS, call};
use super::status::REINSTALL;
use crate::problem::{Problem, Result};

/// A major and a minor number: a compute capability, or a version of CUDA or cuDNN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A GPU, as the driver describes it.
#[derive(Clone, Debug)]
pub struct Card {
    /// The `N` of `cuda:N`.
    pub ordinal: usize,
    /// The product's name, such as `NVIDIA GeForce GT 710`.
    pub name: String,
    /// The compute capability.
    pub compute: Version,
    /// The size of its memory in bytes.
    pub memory: usize,
    /// Its place on the PCI bus, such as `0000:01:00`.
    pub bus: String,
}

impl Card {
    pub(super) fn describe(ordinal: usize) -> Result<Self> {
        let device = Device::new(ordinal)?;
        Ok(Self {
            ordinal,
            name: device.name()?,
            memory: device.memory()?,
            bus: device.bus()?,
            compute: device.compute_capability()?,
        })
    }
}

/// The driver's handle of a card.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Device(CUdevice);

impl Device {
    pub fn new(ordinal: usize) -> Result<Self> {
        static HAS_FUNCTIONS: LazyLock<Result<()>> =
            LazyLock::new(|| functions::require(TO_LIST_CARDS));
        HAS_FUNCTIONS.clone()?;
        let mut device = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGet(&mut device, ordinal as c_int)) }?;
        Ok(Self(device))
    }

    pub fn raw(self) -> CUdevice {
        self.0
    }

    pub fn multiprocessors(self) -> Result<usize> {
        let count = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(count.max(1) as usize)
    }

    /// The bytes of shared memory that a kernel can ask for. Cards before Volta answer 0.
    pub fn shared_memory_on_request(self) -> Result<usize> {
        let attribute = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(self.attribute(attribute)? as usize)
    }

    fn compute_capability(self) -> Result<Version> {
        let major = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
        let minor = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
        Ok(Version(self.attribute(major)?, self.attribute(minor)?))
    }

    fn bus(self) -> Result<String> {
        let domain = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?;
        let bus = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?;
        let slot = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?;
        Ok(format!("{domain:04x}:{bus:02x}:{slot:02x}"))
    }

    fn name(self) -> Result<String> {
        let mut buffer = [0u8; 256];
        let room = buffer.len() as c_int - 1;
        // SAFETY: the driver writes at most `room` bytes, so the last one stays zero.
        unsafe { call!(cuDeviceGetName(buffer.as_mut_ptr().cast(), room, self.0)) }?;
        let name = CStr::from_bytes_until_nul(&buffer)
            .map_err(|_| Problem::new("the driver gave no name").fix(REINSTALL))?;
        Ok(name.to_string_lossy().into_owned())
    }

    fn memory(self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceTotalMem_v2(&mut bytes, self.0)) }?;
        Ok(bytes)
    }

    fn attribute(self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, self.0)) }?;
        Ok(value.max(0) as u32)
    }
}
