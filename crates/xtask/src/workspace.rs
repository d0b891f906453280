//! Where the workspace is, and what it builds for users.

use std::path::Path;

/// The version that all our crates share.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The arguments that make cargo pick the command, the C library and the Python module.
pub const SHIPPED_CRATES: [&str; 3] = [
    "--package=faceloc-cli",
    "--package=faceloc-c",
    "--package=faceloc-python",
];

/// The top folder of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is in the workspace")
}
