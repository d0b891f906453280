//! Compiles the simulated libraries with the system's C++ compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The source of a library with no symbols.
const EMPTY: &[&str] = &["-xc++", "/dev/null"];

fn compile(arguments: &[&str]) {
    let mut command = Command::new(std::env::var("CXX").unwrap_or("c++".into()));
    // Contraction would change what the upsampling kernel rounds, and the kernels read floats as vectors.
    command.args("-std=c++17 -O2 -fPIC -ffp-contract=off -fno-strict-aliasing -U_FORTIFY_SOURCE -Ikernels".split(' '));
    assert!(command.args(arguments).status().expect("a C++ compiler is installed").success(), "{command:?}");
}

fn main() {
    println!("cargo::rerun-if-changed=driver\ncargo::rerun-if-changed=kernels");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let out = PathBuf::from(std::env::var("OUT_DIR").expect("cargo sets it"));
    let path = |name: &str| out.join(name).to_string_lossy().into_owned();
    let mut objects = Vec::new();
    for target in ["30", "75", "80", "90"] {
        objects.push(path(&format!("sm{target}.o")));
        let (source, number) = (format!("-DSOURCE=\"sm{target}.cu\""), format!("-DTARGET={target}"));
        compile(&["-c", "driver/tier.cpp", &source, &number, "-o", &objects[objects.len() - 1]]);
    }
    let link = |folder: &str, name: &str, soname: &str, inputs: &[&str]| {
        std::fs::create_dir_all(out.join(folder)).expect("OUT_DIR is writable");
        let (soname, file) = (format!("-Wl,-soname,{soname}"), path(&format!("{folder}/{name}")));
        compile(&[&["-shared", &soname, "-o", &file], inputs].concat());
    };
    let library = |folder: &str, name: &str, inputs: &[&str]| link(folder, name, name, inputs);

    // As on a real machine, a driver goes by two names, and the toolkit's stub by one.
    let driver = |folder: &str, inputs: &[&str]| {
        link(folder, "libcuda.so", "libcuda.so.1", inputs);
        second_name(&out.join(folder));
    };
    objects.push(path("fibres.o"));
    compile(&["-c", "driver/fibres.cpp", "-o", &path("fibres.o")]);
    for (folder, release) in [("driver", 13000), ("cuda10", 10010), ("cuda8", 8000)] {
        let release = format!("-DRELEASE={release}");
        let inputs: Vec<&str> = objects.iter().map(String::as_str).chain([&release, "-O0", "driver/api.cpp"]).collect();
        driver(folder, &inputs);
    }
    link("stub", "libcuda.so", "libcuda.so.1", EMPTY);
    driver("stub_as_driver", EMPTY);

    library("cudnn7", "libcudnn.so.7", &["-DVERSION=7605", "driver/cudnn.cpp", "-ldl"]);
    for (folder, version) in [("cudnn9", 91002), ("cudnn9_alone", 91002), ("cudnn9_11", 91100)] {
        library(folder, "libcudnn.so.9", &[&format!("-DVERSION={version}"), "driver/cudnn.cpp", "-ldl"]);
        for part in ["graph", "ops", "cnn"] {
            library(folder, &format!("libcudnn_{part}.so.9"), EMPTY);
        }
    }
    library("cudnn9", "libcublasLt.so.12", EMPTY);
    library("cudnn9_11", "libcublasLt.so.12", EMPTY);
    library("nvjpeg", "libnvjpeg.so.13", &["driver/nvjpeg.cpp"]);
}

/// Links `libcuda.so.1` to the `libcuda.so` in a folder.
fn second_name(folder: &Path) {
    let status = Command::new("ln").args(["-sf", "libcuda.so", "libcuda.so.1"]).current_dir(folder).status();
    assert!(status.expect("ln is installed").success());
}
