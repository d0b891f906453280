//! The instruction sets, and the choice among them at run time.

use faceloc_tensor::{BackendError, Precision};
#[cfg(target_arch = "x86_64")]
use rten_simd::isa;

#[cfg(target_arch = "x86_64")]
use crate::bf16::x86::{Amx, Avx512Dot};
#[cfg(target_arch = "x86_64")]
use crate::simd::Simd;

/// An instruction set that there are kernels for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    /// Intel's tiles, which multiply in bf16. AVX-512 does all else.
    Amx,
    /// AVX-512 with its dot product in bf16.
    Avx512Bf16,
    /// x86-64 with AVX-512 F, VL, BW and DQ.
    Avx512,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// 64-bit Arm.
    Neon,
    /// Four lanes of whatever the compiler's baseline offers, such as SSE2.
    Portable,
}

impl Isa {
    /// All of them, fastest first.
    pub const ALL: [Self; 6] = [
        Self::Amx,
        Self::Avx512Bf16,
        Self::Avx512,
        Self::Avx2,
        Self::Neon,
        Self::Portable,
    ];

    /// The instruction sets that this processor runs, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|isa| isa.is_available())
    }

    /// Those of them that multiply in f32.
    pub fn available_in_f32() -> impl Iterator<Item = Self> {
        Self::available().filter(|isa| isa.precision() == Precision::F32)
    }

    /// The fastest instruction set that this processor runs in f32.
    pub fn fastest_in_f32() -> Self {
        Self::available_in_f32().next().unwrap_or(Self::Portable)
    }

    /// The type that it multiplies in.
    pub fn precision(self) -> Precision {
        match self {
            Self::Amx | Self::Avx512Bf16 => Precision::Bf16,
            Self::Avx512 | Self::Avx2 | Self::Neon | Self::Portable => Precision::F32,
        }
    }

    /// The instruction set that users call by this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|isa| isa.name() == name)
    }

    /// The name that users give.
    pub fn name(self) -> &'static str {
        match self {
            Self::Amx => "amx",
            Self::Avx512Bf16 => "avx512bf16",
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::Portable => "portable",
        }
    }

    /// Whether this processor runs it.
    pub fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Amx => Amx::is_present(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Bf16 => Avx512Dot::new().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => isa::Avx512Isa::new().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => isa::Avx2Isa::new().is_some(),
            Self::Neon => cfg!(target_arch = "aarch64"),
            other => other == Self::Portable,
        }
    }

    /// Whether this multiplies in bf16, and does so faster than this processor does in f32.
    pub(crate) fn is_faster_than_f32(self) -> bool {
        match self {
            Self::Amx => self.is_available(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Bf16 => Avx512Dot::new().is_some_and(Avx512Dot::is_faster_than_f32),
            _ => false,
        }
    }

    /// Gets the system's permission, if this instruction set needs that.
    pub(crate) fn ask_the_system(self) -> Result<(), BackendError> {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Amx
            && let Err(error) = Amx::ask()
        {
            let reason = format!("the system does not let this process use AMX: {error}");
            return Err(BackendError::new(reason).fix("use Linux 5.16 or later"));
        }
        Ok(())
    }

    /// Calls `work` with this instruction set enabled, if the processor has it. Only what is
    /// inlined into `work` gains by that, so the closure and all that it calls are
    /// `#[inline(always)]`.
    #[inline(always)]
    pub fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        match (self, isa::Avx512Isa::new(), isa::Avx2Isa::new()) {
            (Self::Amx | Self::Avx512Bf16 | Self::Avx512, Some(simd), _) => {
                return simd.enable(work);
            }
            (Self::Avx2, _, Some(simd)) => return simd.enable(work),
            _ => {}
        }
        work()
    }

    /// The error for a processor that lacks this instruction set.
    pub(crate) fn lacking(self) -> BackendError {
        BackendError::new(format!(
            "this processor has no {} instructions",
            self.name()
        ))
    }
}

/// The vector features of this processor that bear on the choice.
pub fn features() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    macro_rules! detected {
        ($($name:tt),*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    #[cfg(target_arch = "x86_64")]
    let features = detected!(
        "sse2",
        "avx",
        "avx2",
        "fma",
        "f16c",
        "avx512f",
        "avx512vl",
        "avx512bw",
        "avx512dq",
        "avx512bf16"
    );
    #[cfg(target_arch = "x86_64")]
    let features = [&features[..], &[("amx", Amx::is_present())]].concat();
    #[cfg(not(target_arch = "x86_64"))]
    let features = [("neon", cfg!(target_arch = "aarch64"))];
    features
        .into_iter()
        .filter_map(|(name, present)| present.then_some(name))
        .collect()
}
