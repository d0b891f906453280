//! Any bytes are left to the CPU's decoder, or are packed for the card so that its kernels stay
//! within their memory.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = faceloc_cuda::check_jpeg_packing(bytes);
});
