//! Compiles the simulated libraries: for Linux with the system's C++ compiler, and for Windows with mingw-w64.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The source of a library with no symbols.
const EMPTY: &[&str] = &["-xc++", "/dev/null"];

struct Builder {
    out: PathBuf,
    for_windows: bool,
}

impl Builder {
    fn compile(&self, arguments: &[&str]) {
        let own = env::var("CXX").unwrap_or("c++".into());
        let mut command = Command::new(if self.for_windows {
            "x86_64-w64-mingw32-g++-posix"
        } else {
            &own
        });
        // Contraction would change what the upsampling kernel rounds, and the kernels read floats as vectors.
        command
            .args("-std=c++17 -O2 -fPIC -ffp-contract=off -fno-strict-aliasing -U_FORTIFY_SOURCE -Ikernels".split(' '));
        assert!(
            command
                .args(arguments)
                .status()
                .expect("a C++ compiler is installed")
                .success(),
            "{command:?}"
        );
    }

    fn path(&self, name: &str) -> String {
        self.out.join(name).to_string_lossy().into_owned()
    }

    fn object(&self, name: &str, arguments: &[&str]) -> String {
        let object = self.path(&format!("{name}.o"));
        self.compile(&[&["-c", "-o", &object], arguments].concat());
        object
    }

    fn link(&self, folder: &str, name: &str, soname: &str, inputs: &[&str]) {
        fs::create_dir_all(self.out.join(folder)).expect("OUT_DIR is writable");
        let last = if self.for_windows {
            "-static".into()
        } else {
            format!("-Wl,-soname,{soname},-ldl")
        };
        self.compile(
            &[
                &["-shared", "-o", &self.path(&format!("{folder}/{name}"))],
                inputs,
                &[&last],
            ]
            .concat(),
        );
    }

    fn library(&self, folder: &str, name: &str, version: u32, inputs: &[&str]) {
        let file = if self.for_windows {
            format!("{name}64_{version}.dll")
        } else {
            format!("lib{name}.so.{version}")
        };
        self.link(folder, &file, &file, inputs);
    }

    /// As on a real Linux machine, a driver goes by two names, and the toolkit's stub by one.
    fn driver(&self, folder: &str, inputs: &[&str]) {
        if self.for_windows {
            return self.link(folder, "nvcuda.dll", "", inputs);
        }
        self.link(folder, "libcuda.so", "libcuda.so.1", inputs);
        let status = Command::new("ln")
            .args(["-sf", "libcuda.so", "libcuda.so.1"])
            .current_dir(self.path(folder))
            .status();
        assert!(status.expect("ln is installed").success());
    }

    fn drivers(&self) {
        let mut objects = vec![self.object("fibres", &["driver/fibres.cpp"])];
        for target in ["30", "75", "80", "90"] {
            let source = format!("-DSOURCE=\"sm{target}.cu\"");
            let number = format!("-DTARGET={target}");
            objects.push(self.object(target, &["driver/tier.cpp", &source, &number]));
        }
        for (folder, release) in [("driver", 13000), ("cuda10", 10010), ("cuda8", 8000)] {
            let release = format!("-DRELEASE={release}");
            let inputs: Vec<&str> = objects
                .iter()
                .map(String::as_str)
                .chain([&release, "-O0", "driver/api.cpp"])
                .collect();
            self.driver(folder, &inputs);
        }
        self.link("stub", "libcuda.so", "libcuda.so.1", EMPTY);
        self.driver("stub_as_driver", EMPTY);
    }

    fn optional_libraries(&self) {
        self.library(
            "cudnn7",
            "cudnn",
            7,
            &["-DVERSION=7605", "driver/cudnn.cpp"],
        );
        for (folder, version) in [
            ("cudnn9", 91002),
            ("cudnn9_alone", 91002),
            ("cudnn9_11", 91100),
        ] {
            self.library(
                folder,
                "cudnn",
                9,
                &[&format!("-DVERSION={version}"), "driver/cudnn.cpp"],
            );
            for part in ["graph", "ops", "cnn"] {
                self.library(folder, &format!("cudnn_{part}"), 9, EMPTY);
            }
        }
        self.library("cudnn9", "cublasLt", 12, EMPTY);
        self.library("cudnn9_11", "cublasLt", 12, EMPTY);
        self.library("nvjpeg", "nvjpeg", 13, &["driver/nvjpeg.cpp"]);
    }
}

fn main() {
    println!("cargo::rerun-if-changed=driver\ncargo::rerun-if-changed=kernels");
    let variable = |name: &str| env::var(name).expect("cargo sets it");
    let for_windows = variable("TARGET").ends_with("windows-gnu");
    if cfg!(target_os = "linux") && (for_windows || variable("TARGET") == variable("HOST")) {
        let builder = Builder {
            out: variable("OUT_DIR").into(),
            for_windows,
        };
        builder.drivers();
        builder.optional_libraries();
    }
}
