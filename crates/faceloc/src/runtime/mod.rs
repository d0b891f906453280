//! Where a graph runs: what the user allows, the devices, the self-test and falling back.
//!
//! It knows no model, and only `list.rs` knows a maker of devices.

mod backend;
mod candidate;
mod choice;
mod devices;
mod list;
mod loaded;
mod network;
mod request;
mod self_test;
mod survey;

pub use backend::{Backend, Skipped};
pub use devices::Devices;
pub use list::{Decoder, Device, Kernels};
pub use network::{Network, run_on_cpu};
pub use request::Request;
pub use survey::{
    DeviceVerdicts, TierVerdict, diagnoses, hold_gpus, test_gpus, usable, why_no_gpu,
};

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    #[test]
    fn only_the_list_names_a_maker() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/runtime");
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.ends_with("list.rs") || path.ends_with("mod.rs") {
                continue;
            }
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).to_lowercase();
            for name in ["cuda", "nvidia", "cudnn", "nvjpeg"] {
                assert!(!text.contains(name), "{} names {name}", path.display());
            }
        }
    }
}
