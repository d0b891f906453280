//! Compiles the simulated libraries with the system's C++ compiler.

use std::path::PathBuf;
use std::process::Command;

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
    let link = |folder: &str, name: &str, inputs: &[&str]| {
        std::fs::create_dir_all(out.join(folder)).expect("OUT_DIR is writable");
        compile(
            &[&["-shared", &format!("-Wl,-soname,{name}"), "-o", &path(&format!("{folder}/{name}"))], inputs].concat(),
        );
    };
    let driver: Vec<&str> = objects.iter().map(String::as_str).chain(["driver/api.cpp", "driver/fibres.cpp"]).collect();
    link("driver", "libcuda.so", &driver);
    link("cuda8", "libcuda.so", &["-DCUDA_8", "driver/api.cpp", "driver/fibres.cpp"]);
    link("stub", "libcuda.so", &["-xc++", "/dev/null"]);
    link("cudnn7", "libcudnn.so.7", &["-DVERSION=7605", "driver/cudnn.cpp"]);
    for part in ["", "_graph", "_ops", "_cnn"] {
        link("cudnn9", &format!("libcudnn{part}.so.9"), &["-DVERSION=91900", "driver/cudnn.cpp"]);
    }
}
