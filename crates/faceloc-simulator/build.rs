//! Compiles the simulated libraries: for Linux with the system's C++ compiler, and for Windows with
//! mingw-w64. Each folder that is made here is described by a constant in `src/lib.rs`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O2",
    "-fPIC",
    "-Ikernels",
    // Fused multiply-adds would change how the upsampling kernel rounds.
    "-ffp-contract=off",
    // The kernels read floats as vectors.
    "-fno-strict-aliasing",
    // The fortified `longjmp` refuses to jump to another fibre's stack.
    "-U_FORTIFY_SOURCE",
];

/// The source of a library with no symbols.
const EMPTY: &[&str] = &["-xc++", "/dev/null"];

/// The tiers, each of which has a file such as `kernels/sm30.cu`.
const TARGETS: [u32; 4] = [30, 75, 80, 90];

fn main() {
    println!("cargo::rerun-if-changed=driver");
    println!("cargo::rerun-if-changed=kernels");
    let variable = |name: &str| env::var(name).expect("cargo sets it");
    let for_windows = variable("TARGET").ends_with("windows-gnu");
    let for_this_machine = variable("TARGET") == variable("HOST");
    if cfg!(target_os = "linux") && (for_windows || for_this_machine) {
        let builder = Builder {
            out: variable("OUT_DIR").into(),
            for_windows,
        };
        builder.working_drivers();
        builder.false_drivers();
        builder.cudnn_libraries();
        builder.vulkan_drivers();
        builder.library("nvjpeg", "nvjpeg", 13, &["driver/nvjpeg.cpp"]);
    }
}

struct Builder {
    out: PathBuf,
    for_windows: bool,
}

impl Builder {
    fn working_drivers(&self) {
        let mut objects = vec![self.object("fibres", &["driver/fibres.cpp"])];
        for target in TARGETS {
            let source = format!("-DSOURCE=\"sm{target}.cu\"");
            let number = format!("-DTARGET={target}");
            objects.push(self.object(&target.to_string(), &["driver/tier.cpp", &source, &number]));
        }
        for (folder, cuda_version) in [("driver", 13000), ("cuda10", 10010), ("cuda8", 8000)] {
            let release = format!("-DRELEASE={cuda_version}");
            let mut inputs: Vec<&str> = objects.iter().map(String::as_str).collect();
            inputs.extend([&release, "-O0", "driver/api.cpp"]);
            self.driver(folder, &inputs);
        }
    }

    fn false_drivers(&self) {
        self.link("stub", "libcuda.so", "libcuda.so.1", EMPTY);
        self.driver("stub_as_driver", EMPTY);
        if self.for_windows {
            for file in ["cuda.dll", "nvcuda.dll"] {
                self.link("stray", file, file, &["driver/stray.cpp"]);
            }
        }
    }

    /// The Vulkan loader is led to a driver by a file that names its library.
    fn vulkan_drivers(&self) {
        if self.for_windows {
            return;
        }
        self.link("vulkan", "driver.so", "driver.so", &["driver/vulkan.cpp"]);
        for (file, library) in [
            ("simulated", "./driver.so"),
            ("lavapipe", "libvulkan_lvp.so"),
        ] {
            let driver = format!(r#"{{"api_version": "1.3.0", "library_path": "{library}"}}"#);
            let text = format!(r#"{{"file_format_version": "1.0.0", "ICD": {driver}}}"#);
            fs::write(self.out.join(format!("vulkan/{file}.json")), text)
                .expect("OUT_DIR is writable");
        }
    }

    fn cudnn_libraries(&self) {
        let source = "driver/cudnn.cpp";
        self.library(
            "cudnn7",
            "cudnn",
            7,
            &["-DVERSION=7605", "-DONLY_VERSION", source],
        );
        if !self.for_windows {
            self.symlink("cudnn7", "libcudnn.so", "libcudnn.so.7");
        }
        self.cudnn_9("cudnn9", &["-DVERSION=91002", source]);
        self.cudnn_9("cudnn9_alone", &["-DVERSION=91002", source]);
        self.cudnn_9(
            "cudnn9_damaged",
            &["-DVERSION=91002", "-DONLY_VERSION", source],
        );
        self.cudnn_9("cudnn9_11", &["-DVERSION=91100", source]);
        for folder in ["cudnn9", "cudnn9_11"] {
            self.library(folder, "cublasLt", 12, EMPTY);
        }
    }

    /// Makes the front library from `inputs`, and the parts that it would load.
    fn cudnn_9(&self, folder: &str, inputs: &[&str]) {
        self.library(folder, "cudnn", 9, inputs);
        for part in ["cudnn_graph", "cudnn_ops", "cudnn_cnn"] {
            self.library(folder, part, 9, EMPTY);
        }
    }

    /// Makes a driver. On Linux it goes by two names, like a real one.
    fn driver(&self, folder: &str, inputs: &[&str]) {
        if self.for_windows {
            self.link(folder, "nvcuda.dll", "nvcuda.dll", inputs);
        } else {
            self.link(folder, "libcuda.so", "libcuda.so.1", inputs);
            self.symlink(folder, "libcuda.so.1", "libcuda.so");
        }
    }

    /// Makes a library whose file name holds its version, in the way that NVIDIA names them.
    fn library(&self, folder: &str, name: &str, version: u32, inputs: &[&str]) {
        let file = if self.for_windows {
            format!("{name}64_{version}.dll")
        } else {
            format!("lib{name}.so.{version}")
        };
        self.link(folder, &file, &file, inputs);
    }

    /// Makes a shared library. Windows has no use for the `soname`.
    fn link(&self, folder: &str, file: &str, soname: &str, inputs: &[&str]) {
        let folder = self.out.join(folder);
        fs::create_dir_all(&folder).expect("OUT_DIR is writable");
        let mut command = self.compiler();
        command.args(["-shared", "-o"]).arg(folder.join(file));
        command.args(inputs);
        if self.for_windows {
            command.arg("-static");
        } else {
            command.arg(format!("-Wl,-soname,{soname},-ldl"));
        }
        run(&mut command);
    }

    /// Compiles one source file, and returns the path of the object file.
    fn object(&self, name: &str, arguments: &[&str]) -> String {
        let object = self.out.join(format!("{name}.o"));
        run(self
            .compiler()
            .args(["-c", "-o"])
            .arg(&object)
            .args(arguments));
        object.to_string_lossy().into_owned()
    }

    fn symlink(&self, folder: &str, link: &str, target: &str) {
        let mut command = Command::new("ln");
        command.args(["-sf", target, link]);
        run(command.current_dir(self.out.join(folder)));
    }

    fn compiler(&self) -> Command {
        let program = if self.for_windows {
            "x86_64-w64-mingw32-g++-posix".into()
        } else {
            env::var("CXX").unwrap_or("c++".into())
        };
        let mut command = Command::new(program);
        command.args(FLAGS);
        command
    }
}

fn run(command: &mut Command) {
    match command.status() {
        Ok(status) => assert!(status.success(), "{command:?} failed"),
        Err(error) => panic!("cannot start {command:?}: {error}"),
    }
}
