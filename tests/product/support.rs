//! Runs the binary in temporary folders, and reads what it has printed and written.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use image::RgbImage;
use serde_json::Value;
use tempfile::TempDir;

/// The variable that tells where libraries are looked for.
pub const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// A loopback port that nothing listens on.
pub const CLOSED: &str = "http://127.0.0.1:9";

/// The longest that a test waits for something to come about.
const PATIENCE: Duration = Duration::from_secs(60);

/// A path from the time of the build, as this system spells it. Under wine, the files of Linux are
/// on drive Z.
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

/// The root of the repository.
pub fn root() -> PathBuf {
    let crate_folder = PathBuf::from(built(env!("CARGO_MANIFEST_DIR")));
    crate_folder.ancestors().nth(2).unwrap().into()
}

pub fn fixture(name: &str) -> PathBuf {
    root().join("tests/fixtures").join(name)
}

/// Gives text the path separators of Linux, and its words for a missing file, so that one test
/// serves Windows too.
pub fn with_slashes(text: &str) -> String {
    if !cfg!(windows) {
        return text.into();
    }
    let text = text.replace("File not found.", "No such file or directory");
    if text.starts_with('{') {
        text.replace("\\\\", "/")
    } else {
        // An escape such as \u{1b} keeps its backslash.
        text.replace('\\', "/").replace("/u{", "\\u{")
    }
}

/// Text as PowerShell saves it.
pub fn in_utf16(text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The files of the weights that have this name. They are in `FACELOC_MODEL_DIR` or in the cache,
/// which pip fills if need be.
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

/// The models of 5 and 68 points, and the encoder. After this call, the binary and the library find
/// them.
pub fn recognition_weights() -> &'static [PathBuf] {
    static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| fetched("recognition"));
    &PATHS
}

/// The binary, with the weights at hand, no downloads, and none of the user's settings.
pub fn faceloc() -> Command {
    isolated(Command::new(binary()))
}

/// The [binary](faceloc), started after a line of shell such as a `ulimit`.
pub fn faceloc_after(shell: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{shell}; exec \"$0\" \"$@\""), &binary()]);
    isolated(command)
}

/// The [binary](faceloc), started under one of `prlimit`'s limits.
pub fn faceloc_under(limit: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.args([limit, &binary()]);
    isolated(command)
}

/// Runs the binary on a terminal, with `arguments` that a shell reads. All that the terminal shows
/// is in [`Ran::out`].
pub fn on_terminal(arguments: &str, folder: &Path) -> Ran {
    isolated(Command::new("script"))
        .args(["-qec", &format!("'{}' {arguments}", binary()), "/dev/null"])
        .env("TERM", "xterm")
        .current_dir(folder)
        .run()
}

fn isolated(mut command: Command) -> Command {
    command
        .env("FACELOC_MODEL_DIR", weights().parent().unwrap())
        .env("FACELOC_OFFLINE", "1")
        .env("FACELOC_DEVICE", "cpu")
        .env("FACELOC_MODEL_URL", CLOSED)
        .env_remove("CUDA_VISIBLE_DEVICES")
        .stdin(Stdio::null());
    command
}

/// Lets a command find YuNet's published weights, in this process's `FACELOC_MODEL_DIR`.
pub fn with_yunet(mut command: Command) -> Command {
    let folder = env::var_os("FACELOC_MODEL_DIR").unwrap();
    command.env("FACELOC_MODEL_DIR", folder);
    command
}

/// `faceloc detect --format jsonl` with these arguments.
pub fn detect<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Command {
    let mut command = faceloc();
    command.args(["detect", "--format=jsonl"]).args(arguments);
    command
}

/// Shorthands for a [`Command`].
pub trait Run {
    /// Runs the command to its end.
    fn run(&mut self) -> Ran;

    /// Runs the command with a pipe of these bytes as its standard input.
    fn run_on(&mut self, input: &[u8]) -> Ran;

    /// Runs the command in `folder`, with the words of `line` as further arguments.
    fn run_line(&mut self, folder: &TempDir, line: &str) -> Ran;

    /// Starts the command, and gives it a line on its standard input, which stays open.
    fn start_on(&mut self, line: &str) -> Child;

    /// Lets the command find the libraries in these folders of the simulator's.
    fn libraries(&mut self, folders: &[&str]) -> &mut Self;
}

impl Run for Command {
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
        thread::scope(|scope| {
            // The write may fail, since the command need not read all its input.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    fn run_line(&mut self, folder: &TempDir, line: &str) -> Ran {
        self.args(line.split_whitespace()).current_dir(folder).run()
    }

    fn start_on(&mut self, line: &str) -> Child {
        let child = self.stdin(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap();
        child
    }

    fn libraries(&mut self, folders: &[&str]) -> &mut Self {
        let folders = env::join_paths(folders.iter().map(|folder| built(folder))).unwrap();
        self.env(LIBRARY_PATH, folders)
    }
}

/// Kills a child, and waits until it has gone.
pub fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, unless a signal has ended it.
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    /// Also checks what holds for every run: no panic, and no message that says its cause twice.
    fn from(output: Output) -> Self {
        let out = with_slashes(&String::from_utf8_lossy(&output.stdout));
        let err = with_slashes(&String::from_utf8_lossy(&output.stderr));
        assert!(!err.contains("panicked"), "{err}");
        assert!(!err.lines().any(says_its_cause_twice), "{err}");
        let code = output.status.code();
        Self { code, out, err }
    }
}

fn says_its_cause_twice(message: &str) -> bool {
    let last_cause = message.rsplit_once(": ");
    last_cause.is_some_and(|(before, cause)| before.contains(&format!(": {cause}")))
}

impl Ran {
    /// Asserts the exit code.
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that standard error has each of these texts.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in {:?}", self.err);
        }
        self
    }

    /// The JSON rows on standard output.
    pub fn rows(&self) -> Vec<Value> {
        parse_rows(&self.out)
    }

    /// The path of each row on standard output.
    pub fn paths(&self) -> Vec<String> {
        paths_of(&self.rows())
    }
}

pub fn parse_rows(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// The whole rows of a file that may be missing or still growing.
pub fn rows_in(file: &Path) -> Vec<Value> {
    let text = with_slashes(&fs::read_to_string(file).unwrap_or_default());
    let end_of_whole_rows = text.rfind('\n').map_or(0, |index| index + 1);
    parse_rows(&text[..end_of_whole_rows])
}

pub fn paths_of(rows: &[Value]) -> Vec<String> {
    let path_of = |row: &Value| row["path"].as_str().unwrap().to_owned();
    rows.iter().map(path_of).collect()
}

/// Top, right, bottom and left of each face of a row, in the order that face_recognition has.
#[track_caller]
pub fn boxes(row: &Value) -> Vec<[i64; 4]> {
    let faces = row["faces"].as_array().unwrap_or_else(|| panic!("{row}"));
    let edges_of =
        |face: &Value| ["top", "right", "bottom", "left"].map(|edge| face[edge].as_i64().unwrap());
    faces.iter().map(edges_of).collect()
}

/// Rows as they would be without `--crops`.
pub fn without_crops(mut rows: Vec<Value>) -> Vec<Value> {
    for row in &mut rows {
        let faces = row.get_mut("faces").and_then(Value::as_array_mut);
        for face in faces.into_iter().flatten() {
            face.as_object_mut().unwrap().remove("crop");
        }
    }
    rows
}

/// The intersection over union of two of the [`boxes`].
pub fn overlap(first: [i64; 4], second: [i64; 4]) -> f64 {
    let as_rect = |[top, right, bottom, left]: [i64; 4]| faceloc::Rect {
        left,
        top,
        right,
        bottom,
    };
    let area = |rect: faceloc::Rect<i64>| (rect.width().max(0) * rect.height().max(0)) as f64;
    let first = as_rect(first);
    let second = as_rect(second);
    let common = first.intersection(second).map_or(0.0, area);
    common / (area(first) + area(second) - common)
}

/// What dlib finds, as `tests/fixtures/make.py` has recorded it.
pub fn recorded() -> Vec<Value> {
    parse_rows(&fs::read_to_string(fixture("expected.jsonl")).unwrap())
}

/// dlib's boxes for a recorded case, clipped to an image of this size.
pub fn dlib_boxes(case: &Value, (width, height): (u32, u32)) -> Vec<[i64; 4]> {
    let limits = [height, width, height, width].map(i64::from);
    let clipped = |face: &Value| {
        std::array::from_fn(|edge| face[edge].as_i64().unwrap().clamp(0, limits[edge]))
    };
    let faces = case["faces"].as_array().unwrap();
    faces.iter().map(clipped).collect()
}

/// dlib's boxes for a fixture with the default weights.
pub fn expected(name: &str, upsample: u32) -> Vec<[i64; 4]> {
    let is_wanted = |case: &Value| {
        case["image"] == format!("tests/fixtures/{name}")
            && case["flags"][0] == format!("--upsample={upsample}")
    };
    let case = recorded().into_iter().find(is_wanted).unwrap();
    dlib_boxes(&case, image::image_dimensions(fixture(name)).unwrap())
}

/// The pixels of `face.png`, which is 105×112 and has one face.
pub fn face_image() -> RgbImage {
    faceloc::load_image(fixture("face.png")).unwrap()
}

/// A temporary folder in which each of `names` is a copy of `face.png`.
pub fn folder_of<S: AsRef<OsStr>>(names: &[S]) -> TempDir {
    let folder = TempDir::with_prefix("faceloc").unwrap();
    for name in names {
        folder.put(name.as_ref(), fixture("face.png"));
    }
    folder
}

pub fn empty_folder() -> TempDir {
    folder_of::<&str>(&[])
}

/// The files below a folder, in name order.
pub fn files_in(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).unwrap();
            names.push(with_slashes(name.to_str().unwrap()));
        }
    }
    names
}

/// Shorthands for a test's temporary folder. Each name is a path below it, and each call panics if
/// it fails.
pub trait TestFolder {
    fn at(&self, name: impl AsRef<Path>) -> PathBuf;

    /// The [binary](faceloc) in this folder, with the words of `line` as its arguments.
    fn command(&self, line: &str) -> Command {
        let mut command = faceloc();
        command
            .args(line.split_whitespace())
            .current_dir(self.at(""));
        command
    }

    /// Runs that [command](Self::command).
    fn run(&self, line: &str) -> Ran {
        self.command(line).run()
    }

    /// Runs `detect --format=jsonl` with the words of `line`.
    fn detect(&self, line: &str) -> Ran {
        self.run(&format!("detect --format=jsonl {line}"))
    }

    /// The path of a new file, whose folder is made if need be.
    fn make_room_for(&self, name: &str) -> PathBuf {
        let path = self.at(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.make_room_for(name), contents).unwrap();
    }

    /// Copies a file to `name`, and makes the folders on the way.
    fn put(&self, name: impl AsRef<Path>, original: impl AsRef<Path>) {
        let path = self.at(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(original, path).unwrap();
    }

    fn save(&self, name: &str, image: &RgbImage) {
        image.save(self.make_room_for(name)).unwrap();
    }

    /// Removes a file, or a folder with all that is in it.
    fn remove(&self, name: &str) {
        let path = self.at(name);
        if path.is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else {
            fs::remove_file(path).unwrap();
        }
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.at(from), self.at(to)).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.at(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    fn image(&self, name: &str) -> RgbImage {
        faceloc::load_image(self.at(name)).unwrap()
    }

    fn rows(&self, name: &str) -> Vec<Value> {
        rows_in(&self.at(name))
    }

    /// The files below a subfolder, in name order.
    fn files_in(&self, name: &str) -> Vec<String> {
        files_in(&self.at(name))
    }

    /// All the files, in name order.
    fn files(&self) -> Vec<String> {
        self.files_in("")
    }
}

impl TestFolder for TempDir {
    fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it did not come about");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Opens an image's bytes for all that is in them: transparency, frames, pages and metadata.
pub fn stored_image(bytes: Vec<u8>) -> Result<faceloc_formats::StoredImage, faceloc::Error> {
    let file = faceloc_formats::StoredImage::from_bytes(bytes, "test".as_ref(), Default::default());
    Ok(file?)
}
