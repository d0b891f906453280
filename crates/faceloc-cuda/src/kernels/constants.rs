//! The numbers that the kernels are compiled with, and that the host needs to size their launches
//! and pack their weights. `kernels/common/constants.cuh` has the same ones, and says what each
//! means.

/// Declares the constants, and lists them for the test that compares them with the kernels'.
macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        $(pub const $name: usize = $value;)*

        #[cfg(all(test, target_os = "linux"))]
        pub(super) const ALL: &[(&str, usize)] = &[$((stringify!($name), $name),)*];
    };
}

constants! {
    PLAIN_THREADS = 256;
    VECTOR_BYTES = 16;

    CODE_ENTRIES = 3072;
    END_OF_BLOCK = 64;
    WALK_THREADS = 256;
    JOIN_THREADS = 1024;
    SAMPLE_THREADS = 128;
    JPEG_THREAD_PIXELS = 4;

    FRAME_THREAD_PIXELS = 4;

    QUARTER = faceloc_tensor::QUARTER;

    DRAW_ROWS = 4;
    SHRINK_THREADS = 1024;

    CASCADE_LEVELS = 3;
    CASCADE_THREADS = 128;
    CASCADE_WIDTH = 42;
    CASCADE_HEIGHT = 16;
    CASCADE_SOURCE_ROWS = 36;
    CASCADE_NEXT_ROWS = 30;

    CONV_F32_THREADS = 256;
    CONV_F32_RESULTS = 4096;
    CONV_F32_DEPTH = 16;
    CONV_F16_THREADS = 128;
    CONV_F16_DEPTH = 32;

    TILED_DEPTH = 64;
    RESIDENT_THREADS = 384;
    RESIDENT_PIXELS = 128;
    FIRST_CONV_SIDE = 16;
    WHOLE_MAP_THREADS = 256;
    PATCH_WIDTH = 2;
    PATCH_HEIGHT = 8;
    PATCH_THREADS = 128;

    RUN = 8;
    ROW_CONV_THREADS = 128;
    STAGED_INPUTS = 16;

    UNIT_THREADS = 256;
    UNIT_WIDTH = 56;
    UNIT_HEIGHT = 14;
    UNIT_TAPS = 12;
    UNIT_ROUND = 4;
    UNIT_CHANNEL = 4 * UNIT_THREADS + 16;

    CHUNK = 16;

    HALF_UNIT_THREADS = 128;
    HALF_UNIT_WIDTH = 28;

    CHAIN_CHUNKS = 4;
    CHAIN_UNIT_WORDS = 60;
    CHAIN_TEAMS = 4;
    CHAIN_START_PAIRS = 3;
    CHAIN_INPUT_ROWS = 4;
    CHAIN_MIDDLE_ROWS = 2;
    CHAIN_ROW_VECTORS = 256;

    STEM_THREADS = 384;
    STEM_PAIRS = 7;
    STEM_ROW = 26;
}

/// The kernels have these too, and the host takes them from `faceloc-tensor`.
#[cfg(all(test, target_os = "linux"))]
pub(super) const OF_PIXEL_RULES: &[(&str, usize)] = &[
    ("YUV_FRACTION_BITS", faceloc_tensor::Yuv::FRACTION_BITS),
    ("WARP_FRACTION_BITS", faceloc_tensor::Warp::FRACTION_BITS),
    ("WARP_WEIGHT_BITS", faceloc_tensor::Warp::WEIGHT_BITS),
];
