//! The instruction sets, and the choice among them at run time.

use faceloc_tensor::BackendError;
#[cfg(target_arch = "x86_64")]
use rten_simd::isa;

#[cfg(target_arch = "x86_64")]
use crate::simd::Simd;

/// An instruction set that there are kernels for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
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
    pub const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable];

    /// The instruction sets that this processor runs, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|isa| isa.is_available())
    }

    /// The fastest instruction set that this processor runs.
    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// The instruction set that users call by this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|isa| isa.name() == name)
    }

    /// The name that users give.
    pub fn name(self) -> &'static str {
        match self {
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
            Self::Avx512 => isa::Avx512Isa::new().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => isa::Avx2Isa::new().is_some(),
            Self::Neon => cfg!(target_arch = "aarch64"),
            other => other == Self::Portable,
        }
    }

    /// Calls `work` with this instruction set enabled, if the processor has it. Only what is
    /// inlined into `work` gains by that, so the closure and all that it calls are
    /// `#[inline(always)]`.
    #[inline(always)]
    pub fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        match (self, isa::Avx512Isa::new(), isa::Avx2Isa::new()) {
            (Self::Avx512, Some(simd), _) => return simd.enable(work),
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
        "sse2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512vl", "avx512bw", "avx512dq"
    );
    #[cfg(not(target_arch = "x86_64"))]
    let features = [("neon", cfg!(target_arch = "aarch64"))];
    features
        .into_iter()
        .filter_map(|(name, present)| present.then_some(name))
        .collect()
}
