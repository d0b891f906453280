//! On macOS, Python's own symbols are left for the loader to find.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
