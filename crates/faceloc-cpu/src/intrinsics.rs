//! What each instruction set does in its own way.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::{
    uint8x16x2_t, vdupq_n_u32, vld1q_u32, vmlaq_n_u32, vqtbl2q_u8, vreinterpretq_u8_u32,
};
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{
    __m256, __m512, _mm256_blendv_ps, _mm256_castsi256_ps, _mm256_loadu_si256,
    _mm256_permutevar8x32_ps, _mm256_slli_epi32, _mm512_loadu_si512, _mm512_permutex2var_ps,
};

use rten_simd::isa;

use crate::simd::Simd;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use {crate::simd::Vector, std::mem::transmute};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
type Floats<S> = <S as rten_simd::Isa>::F32;

#[cfg(target_arch = "x86_64")]
impl Simd for isa::Avx512Isa {
    const LANES: usize = 16;
    const SUMS: usize = 24;

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` exists only where these features were detected.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn pick(self, pair: [Vector<Self>; 2], places: &[u32]) -> Vector<Self> {
        let places = places[..Self::LANES].as_ptr();
        // SAFETY: as in `enable`. The places were checked to be there, and a vector is its
        // register.
        unsafe {
            let (low, high) =
                transmute::<[Floats<Self>; 2], [__m512; 2]>([pair[0].1, pair[1].1]).into();
            let picked = _mm512_permutex2var_ps(low, _mm512_loadu_si512(places.cast()), high);
            Vector(self, transmute::<__m512, Floats<Self>>(picked))
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Simd for isa::Avx2Isa {
    const LANES: usize = 8;
    const SUMS: usize = 12;

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` exists only where these features were detected.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn pick(self, pair: [Vector<Self>; 2], places: &[u32]) -> Vector<Self> {
        let places = places[..Self::LANES].as_ptr();
        // SAFETY: as in `enable`. The places were checked to be there, and a vector is its
        // register.
        unsafe {
            let (low, high) =
                transmute::<[Floats<Self>; 2], [__m256; 2]>([pair[0].1, pair[1].1]).into();
            let places = _mm256_loadu_si256(places.cast());
            let low = _mm256_permutevar8x32_ps(low, places);
            let high = _mm256_permutevar8x32_ps(high, places);
            let is_high = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(places));
            Vector(
                self,
                transmute::<__m256, Floats<Self>>(_mm256_blendv_ps(low, high, is_high)),
            )
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Simd for isa::ArmNeonIsa {
    const LANES: usize = 4;
    const SUMS: usize = 24;

    // Each loop stays a function of its own, with all the registers to itself.
    #[inline(never)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn pick(self, pair: [Vector<Self>; 2], places: &[u32]) -> Vector<Self> {
        let places = places[..Self::LANES].as_ptr();
        // SAFETY: every aarch64 has NEON. The places were checked to be there, and a vector is its
        // register.
        unsafe {
            let table = transmute::<[Floats<Self>; 2], uint8x16x2_t>([pair[0].1, pair[1].1]);
            // The lookup takes the place of each of a lane's four bytes.
            let bytes = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), vld1q_u32(places), 0x0404_0404);
            let picked = vqtbl2q_u8(table, vreinterpretq_u8_u32(bytes));
            Vector(self, std::arch::aarch64::vreinterpretq_f32_u8(picked))
        }
    }
}

impl Simd for isa::GenericIsa {
    const LANES: usize = 4;
    // Of SSE2's 16 registers, one also holds each product on its way to a sum.
    const SUMS: usize = 10;

    #[inline(never)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}
