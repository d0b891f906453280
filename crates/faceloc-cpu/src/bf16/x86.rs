//! AVX-512 BF16 and AMX on the processor itself.

use std::arch::asm;
use std::arch::x86_64::{
    __cpuid, __cpuid_count, __m256bh, __m512, __m512bh, _mm512_cvtne2ps_pbh, _mm512_cvtneps_pbh,
    _mm512_dpbf16_ps, _xgetbv,
};
use std::cell::Cell;
use std::mem::transmute;
use std::sync::OnceLock;

use rten_simd::isa::Avx512Isa;

use super::{Dot, PIXEL_TILE, TileShape, Tiles, WEIGHT_TILE};
use crate::simd::Vector;

type Floats = <Avx512Isa as rten_simd::Isa>::F32;

const ROW_BYTES: usize = 64;

thread_local! {
    /// Whether this thread has set up its tiles since it last released them.
    static HOLDS_TILES: Cell<bool> = const { Cell::new(false) };
}

/// Releases this thread's tiles, if it has used any. That spares the system from saving them each
/// time that it switches threads.
pub fn release_tiles() {
    if HOLDS_TILES.replace(false) {
        // SAFETY: the thread has used AMX, and no caller expects a function to keep the tiles.
        unsafe { asm!("tilerelease", options(nostack, nomem, preserves_flags)) };
    }
}

/// Proof that the processor has AVX-512 BF16.
#[derive(Clone, Copy)]
pub struct Avx512Dot(Avx512Isa);

/// Proof that the processor has AMX, and that the system lets this process use it.
#[derive(Clone, Copy)]
pub struct Amx(Avx512Dot);

/// What `ldtilecfg` reads.
#[derive(Default, PartialEq)]
#[repr(C, align(64))]
struct TileConfig {
    palette: u8,
    reserved: [u8; 15],
    row_bytes: [u16; 16],
    rows: [u8; 16],
}

impl TileConfig {
    #[inline(always)]
    fn new(shape: TileShape) -> Self {
        let mut config = Self {
            palette: 1,
            ..Self::default()
        };
        for tile in 0..=WEIGHT_TILE {
            let (rows, words) = shape.of_tile(tile, ROW_BYTES / size_of::<f32>());
            config.rows[usize::from(tile)] = rows as u8;
            config.row_bytes[usize::from(tile)] = (words * size_of::<f32>()) as u16;
        }
        config
    }
}

impl Avx512Dot {
    pub fn new() -> Option<Self> {
        let simd = Avx512Isa::new()?;
        is_x86_feature_detected!("avx512bf16").then_some(Self(simd))
    }

    /// AMD's processors multiply twice as fast in bf16 as in f32, and Intel's half as fast.
    pub fn is_faster_than_f32(self) -> bool {
        let maker = __cpuid(0);
        let name = [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes);
        name.as_flattened() == b"AuthenticAMD"
    }
}

impl Amx {
    /// Whether the processor has the tiles, and the system saves them. Only Linux is known to.
    pub fn is_present() -> bool {
        const BF16_AND_TILES: u32 = (1 << 22) | (1 << 24);
        const SAVED_STATE: u64 = (1 << 17) | (1 << 18);
        static IS_PRESENT: OnceLock<bool> = OnceLock::new();
        *IS_PRESENT.get_or_init(|| {
            cfg!(target_os = "linux")
                && Avx512Dot::new().is_some()
                && __cpuid_count(7, 0).edx & BF16_AND_TILES == BF16_AND_TILES
                // SAFETY: a processor whose AVX-512 is in use has this instruction.
                && unsafe { _xgetbv(0) } & SAVED_STATE == SAVED_STATE
        })
    }

    /// Asks the system for the tiles. From then on, no thread of the process can set a small stack
    /// for its signals.
    pub fn ask() -> std::io::Result<Self> {
        let dot = match Avx512Dot::new() {
            Some(dot) if Self::is_present() => dot,
            _ => return Err(std::io::ErrorKind::Unsupported.into()),
        };
        #[cfg(target_os = "linux")]
        {
            const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
            const XFEATURE_XTILEDATA: libc::c_long = 18;
            // SAFETY: the call takes two numbers, and touches no memory of ours.
            let status = unsafe {
                libc::syscall(
                    libc::SYS_arch_prctl,
                    ARCH_REQ_XCOMP_PERM,
                    XFEATURE_XTILEDATA,
                )
            };
            if status != 0 {
                return Err(std::io::Error::last_os_error());
            }
        }
        Ok(Self(dot))
    }
}

impl Dot<Avx512Isa> for Avx512Dot {
    #[inline(always)]
    unsafe fn store_narrowed(self, floats: Vector<Avx512Isa>, to: *mut f32) {
        // SAFETY: the caller's promise, `self` proves the feature, and a vector is its register.
        unsafe {
            let words = _mm512_cvtneps_pbh(transmute::<Floats, __m512>(floats.1));
            to.cast::<__m256bh>().write_unaligned(words);
        }
    }

    #[inline(always)]
    fn simd(self) -> Avx512Isa {
        self.0
    }

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c,avx512bf16")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` exists only where these features were detected.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn narrow(self, first: Vector<Avx512Isa>, second: Vector<Avx512Isa>) -> Vector<Avx512Isa> {
        // SAFETY: as in `enable`, and a vector is its register.
        unsafe {
            let [low, high] = transmute::<[Floats; 2], [__m512; 2]>([first.1, second.1]);
            Vector(
                self.0,
                transmute::<__m512bh, Floats>(_mm512_cvtne2ps_pbh(high, low)),
            )
        }
    }

    #[inline(always)]
    fn plus_dot(
        self,
        sums: Vector<Avx512Isa>,
        a: Vector<Avx512Isa>,
        b: Vector<Avx512Isa>,
    ) -> Vector<Avx512Isa> {
        // SAFETY: as in `enable`, and a vector is its register.
        unsafe {
            let [a, b] = transmute::<[Floats; 2], [__m512bh; 2]>([a.1, b.1]);
            let sums = _mm512_dpbf16_ps(transmute::<Floats, __m512>(sums.1), a, b);
            Vector(self.0, transmute::<__m512, Floats>(sums))
        }
    }
}

impl Dot<Avx512Isa> for Amx {
    #[inline(always)]
    unsafe fn store_narrowed(self, floats: Vector<Avx512Isa>, to: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe { self.0.store_narrowed(floats, to) };
    }

    #[inline(always)]
    fn simd(self) -> Avx512Isa {
        self.0.simd()
    }

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    #[inline(always)]
    fn narrow(self, first: Vector<Avx512Isa>, second: Vector<Avx512Isa>) -> Vector<Avx512Isa> {
        self.0.narrow(first, second)
    }

    #[inline(always)]
    fn plus_dot(
        self,
        sums: Vector<Avx512Isa>,
        a: Vector<Avx512Isa>,
        b: Vector<Avx512Isa>,
    ) -> Vector<Avx512Isa> {
        self.0.plus_dot(sums, a, b)
    }
}

// Rust has no stable intrinsics for AMX. The compiler never uses a tile itself, and keeps these
// blocks in their order, since none of them is `pure`.
impl Tiles<Avx512Isa> for Amx {
    /// Setting the tiles up takes as long as a dozen products, so they stay as they are until
    /// another shape is wanted. Other code on this thread may have changed them meanwhile.
    #[inline(always)]
    fn with_tiles(self, shape: TileShape, work: impl FnOnce()) {
        assert!((1..=16).contains(&shape.rows) && (1..=16).contains(&shape.depth));
        let wanted = TileConfig::new(shape);
        let mut current = TileConfig::default();
        // SAFETY: `self` exists only once the system has granted the tiles, and the shape is valid.
        // No caller expects a function to keep what they hold.
        unsafe {
            asm!("sttilecfg [{}]", in(reg) &mut current, options(nostack, preserves_flags));
            if current != wanted {
                asm!("ldtilecfg [{}]", in(reg) &wanted, options(nostack, readonly, preserves_flags));
            }
        }
        HOLDS_TILES.set(true);
        self.enable(work);
    }

    #[inline(always)]
    unsafe fn zero<const TILE: u8>(self) {
        // SAFETY: the caller's promise.
        unsafe { asm!("tilezero tmm{}", const TILE, options(nostack, nomem, preserves_flags)) };
    }

    #[inline(always)]
    unsafe fn load<const TILE: u8, const STREAMED: bool>(self, from: *const f32, step: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if STREAMED {
                return asm!(
                    "tileloaddt1 tmm{}, [{} + {} * 4]",
                    const TILE, in(reg) from, in(reg) step,
                    options(nostack, readonly, preserves_flags),
                );
            }
            asm!(
                "tileloadd tmm{}, [{} + {} * 4]",
                const TILE, in(reg) from, in(reg) step,
                options(nostack, readonly, preserves_flags),
            );
        }
    }

    #[inline(always)]
    unsafe fn store<const TILE: u8>(self, to: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "tilestored [{} + {} * 1], tmm{}",
                in(reg) to, in(reg) ROW_BYTES, const TILE,
                options(nostack, preserves_flags),
            );
        }
    }

    #[inline(always)]
    unsafe fn add_product<const SUMS: u8>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "tdpbf16ps tmm{}, tmm{}, tmm{}",
                const SUMS, const PIXEL_TILE, const WEIGHT_TILE,
                options(nostack, nomem, preserves_flags),
            );
        }
    }
}
