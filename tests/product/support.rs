//! Runs the binary, and reads what it printed.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

/// A path of the build's. Under wine, the files of Linux are on drive Z.
pub fn built(path: &str) -> String {
    if cfg!(windows) && path.starts_with('/') {
        format!("Z:{}", path.replace('/', "\\"))
    } else {
        path.into()
    }
}

pub fn binary() -> String {
    built(env!("CARGO_BIN_EXE_faceloc"))
}

/// Text with the separators of Linux in its paths, and its words for a missing file, so that one test serves both systems.
pub fn with_slashes(text: &str) -> String {
    if !cfg!(windows) {
        return text.into();
    }
    let text = text.replace("File not found.", "No such file or directory");
    if text.starts_with('{') {
        text.replace("\\\\", "/")
    } else {
        text.replace('\\', "/").replace("/u{", "\\u{")
    }
}

pub const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// A loopback port that nothing listens on.
pub const CLOSED: &str = "http://127.0.0.1:9";

pub fn root() -> PathBuf {
    Path::new(&built(env!("CARGO_MANIFEST_DIR")))
        .ancestors()
        .nth(2)
        .unwrap()
        .into()
}

pub fn fixture(name: &str) -> PathBuf {
    root().join("tests/fixtures").join(name)
}

/// Where the sets of a name are: in `FACELOC_MODEL_DIR` or the cache, which pip fills if need be.
fn fetched(name: &str) -> Vec<PathBuf> {
    let ran = Command::new(binary())
        .args(["models", "fetch", name])
        .env("FACELOC_MODEL_URL", CLOSED)
        .run();
    ran.expect(0).out.lines().map(PathBuf::from).collect()
}

/// The default weights.
pub fn weights() -> &'static Path {
    static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| fetched("face_recognition"));
    &PATHS[0]
}

/// The models of 5 and 68 points, and the encoder. After this call, the binary and the library find them.
pub fn recognition_weights() -> &'static [PathBuf] {
    static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| fetched("recognition"));
    &PATHS
}

/// The binary with the weights at hand, no downloads, and none of the user's settings.
pub fn faceloc() -> Command {
    prepared(Command::new(binary()))
}

/// As [`faceloc`], after a line of shell such as a `ulimit`.
pub fn faceloc_after(shell: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{shell}; exec \"$0\" \"$@\""), &binary()]);
    prepared(command)
}

/// As [`faceloc`], under one of `prlimit`'s limits.
pub fn faceloc_under(limit: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.args([limit, &binary()]);
    prepared(command)
}

/// What a terminal shows of `faceloc` with these arguments, which a shell reads.
pub fn on_terminal(arguments: &str, folder: &Path) -> Ran {
    let mut script = prepared(Command::new("script"));
    script
        .args(["-qec", &format!("'{}' {arguments}", binary()), "/dev/null"])
        .env("TERM", "xterm")
        .current_dir(folder)
        .run()
}

fn prepared(mut command: Command) -> Command {
    command
        .env("FACELOC_MODEL_DIR", weights().parent().unwrap())
        .env("FACELOC_OFFLINE", "1")
        .env("FACELOC_DEVICE", "cpu");
    command
        .env("FACELOC_MODEL_URL", CLOSED)
        .env_remove("CUDA_VISIBLE_DEVICES")
        .stdin(Stdio::null());
    command
}

/// Lets a command find YuNet's published weights, where this process was told that they are.
pub fn with_yunet(mut command: Command) -> Command {
    command.env(
        "FACELOC_MODEL_DIR",
        std::env::var_os("FACELOC_MODEL_DIR").unwrap(),
    );
    command
}

/// `faceloc detect --format jsonl` with these arguments.
pub fn detect<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Command {
    let mut command = faceloc();
    command.args(["detect", "--format=jsonl"]).args(arguments);
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub trait Run {
    fn run(&mut self) -> Ran;

    /// With a pipe of these bytes as its standard input.
    fn run_on(&mut self, input: &[u8]) -> Ran;

    /// Lets it find the libraries in these folders of the simulator's.
    fn libraries(&mut self, folders: &[&str]) -> &mut Self;
}

impl Run for Command {
    fn libraries(&mut self, folders: &[&str]) -> &mut Self {
        let folders = std::env::join_paths(folders.iter().map(|folder| built(folder))).unwrap();
        self.env(LIBRARY_PATH, folders)
    }

    fn run(&mut self) -> Ran {
        self.output().unwrap().into()
    }

    fn run_on(&mut self, input: &[u8]) -> Ran {
        let mut child = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // It need not read them all.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }
}

impl From<Output> for Ran {
    fn from(
        Output {
            status,
            stdout,
            stderr,
        }: Output,
    ) -> Self {
        let [out, err] =
            [stdout, stderr].map(|bytes| with_slashes(&String::from_utf8_lossy(&bytes)));
        assert!(!err.contains("panicked"), "{err}");
        let says_its_cause_twice = |line: &str| {
            line.rsplit_once(": ")
                .is_some_and(|(rest, cause)| rest.contains(&format!(": {cause}")))
        };
        assert!(!err.lines().any(says_its_cause_twice), "{err}");
        Self {
            code: status.code(),
            out,
            err,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        parts
            .iter()
            .for_each(|part| assert!(self.err.contains(part), "no {part:?} in {:?}", self.err));
        self
    }

    pub fn rows(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn paths(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| row["path"].as_str().unwrap().into())
            .collect()
    }
}

/// Top, right, bottom and left of each face of a row.
#[track_caller]
pub fn boxes(row: &Value) -> Vec<[i64; 4]> {
    let faces = row["faces"].as_array().unwrap_or_else(|| panic!("{row}"));
    faces
        .iter()
        .map(|face| ["top", "right", "bottom", "left"].map(|edge| face[edge].as_i64().unwrap()))
        .collect()
}

/// Rows as they would be without `--crops`.
pub fn without_crops(mut rows: Vec<Value>) -> Vec<Value> {
    let faces = rows
        .iter_mut()
        .filter_map(|row| row.get_mut("faces")?.as_array_mut())
        .flatten();
    faces.for_each(|face| drop(face.as_object_mut().unwrap().remove("crop")));
    rows
}

/// Intersection over union.
pub fn overlap(a: [i64; 4], b: [i64; 4]) -> f64 {
    let area = |[top, right, bottom, left]: [i64; 4]| {
        ((right - left).max(0) * (bottom - top).max(0)) as f64
    };
    let inner = area([
        a[0].max(b[0]),
        a[1].min(b[1]),
        a[2].min(b[2]),
        a[3].max(b[3]),
    ]);
    inner / (area(a) + area(b) - inner)
}

/// What dlib finds, as `tests/fixtures/make.py` recorded it.
pub fn recorded() -> Vec<Value> {
    std::fs::read_to_string(fixture("expected.jsonl"))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// dlib's boxes for a recorded case, clipped to an image of this size.
pub fn dlib_boxes(case: &Value, (width, height): (u32, u32)) -> Vec<[i64; 4]> {
    let clip = |face: &Value| {
        std::array::from_fn(|n| {
            face[n]
                .as_i64()
                .unwrap()
                .clamp(0, [height, width][n % 2].into())
        })
    };
    case["faces"].as_array().unwrap().iter().map(clip).collect()
}

/// dlib's boxes for a fixture with the default weights.
pub fn expected(name: &str, upsample: u32) -> Vec<[i64; 4]> {
    let is_it = |case: &Value| {
        case["image"] == format!("tests/fixtures/{name}")
            && case["flags"][0] == format!("--upsample={upsample}")
    };
    dlib_boxes(
        &recorded().into_iter().find(is_it).unwrap(),
        image::image_dimensions(fixture(name)).unwrap(),
    )
}

/// A temporary folder in which each of `names` is a copy of `face.png`.
pub fn folder_of<S: AsRef<OsStr>>(names: &[S]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new()
        .prefix("faceloc")
        .tempdir()
        .unwrap();
    for name in names {
        let path = folder.path().join(name.as_ref());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::copy(fixture("face.png"), path).unwrap();
    }
    folder
}

pub fn empty_folder() -> tempfile::TempDir {
    folder_of::<&str>(&[])
}

/// The files below a folder, in name order.
pub fn files_in(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| with_slashes(entry.path().strip_prefix(folder).unwrap().to_str().unwrap()))
        .collect()
}

/// The whole rows of a file that may be missing or still growing.
pub fn rows_in(file: &Path) -> Vec<Value> {
    let text = with_slashes(&std::fs::read_to_string(file).unwrap_or_default());
    let whole = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    whole
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it did not come about"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Opens an image's bytes for all that is in them: transparency, frames, pages and metadata.
pub fn stored_image(bytes: Vec<u8>) -> Result<faceloc_formats::StoredImage, faceloc::Error> {
    let file = faceloc_formats::StoredImage::from_bytes(bytes, "test".as_ref(), Default::default());
    Ok(file?)
}
