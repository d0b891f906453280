//! Any bytes are refused as an ONNX file, or give layers. Nothing is run, so this is much faster
//! than the `weights` target.
#![no_main]

use faceloc::internal::read_onnx_encoder;
use faceloc_tensor::Size;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = read_onnx_encoder(bytes);
    if let Ok(model) = faceloc_onnx::Model::read(bytes) {
        let _ = model.to_network(Size::new(128, 128));
    }
});
