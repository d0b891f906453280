//! Gives the library the name by which programs ask for it when they start.
//!
//! Without such a name, a program records the path that the library had when it was built (macOS)
//! or linked (Linux).

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let argument = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => "-soname,libfaceloc_c.so",
        Ok("macos") => "-install_name,@rpath/libfaceloc_c.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
}
