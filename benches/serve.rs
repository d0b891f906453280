//! Times `faceloc serve` on loopback, beside the command and the library.
//!
//! `cargo bench --bench serve -- FACELOC TEST JPEG [NAME=VALUE...]`, where each setting such as
//! `model=yunet` goes to all of them. The tests are:
//!
//! | Test | Measures |
//! |---|---|
//! | `rate` | The requests a second of 64 clients, and the files a second of `faceloc detect` |
//! | `call` | The time of a lone request, and that of the library's call on the same bytes |
//! | `soak` | The answers to 100,000 requests, of which a tenth are damaged, and the server's memory |

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/product/serve/http.rs"]
mod http;

use std::net::Shutdown;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use faceloc::{Detector, Settings};
use serde_json::Value;

use self::http::{Connection, Request, Server};

const CLIENTS: usize = 64;
const ROUNDS: usize = 5;

/// A round of `rate` lasts about so long for the server, and as long again for the command.
const ROUND_SECONDS: f64 = 3.0;

/// In `call`, the server and the library take turns for so long, with so many calls in a turn.
const CALL_SECONDS: f64 = 8.0;
const CALLS_IN_A_TURN: usize = 10;

const SOAK_REQUESTS: usize = 100_000;
const SOAK_REPORTS: usize = 10;

struct Bench {
    program: PathBuf,
    photo: PathBuf,
    jpeg: Vec<u8>,
    settings: Vec<String>,
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let [program, test, photo, settings @ ..] = &arguments[..] else {
        panic!("give FACELOC, then rate, call or soak, then a JPEG");
    };
    let bench = Bench {
        program: program.into(),
        photo: photo.into(),
        jpeg: fs::read(photo).unwrap(),
        settings: settings.into(),
    };
    match &**test {
        "rate" => bench.rate(),
        "call" => bench.call(),
        "soak" => bench.soak(),
        _ => panic!("the tests are rate, call and soak"),
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn seconds_of(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// Has all clients share `count` requests, which `send` gets the numbers of. Returns the seconds.
fn share_out(server: &Server, count: usize, send: impl Fn(&mut Connection, usize) + Sync) -> f64 {
    let next = AtomicUsize::new(0);
    let client = || {
        let mut connection = server.connect();
        while let number = next.fetch_add(1, Relaxed)
            && number < count
        {
            send(&mut connection, number);
        }
    };
    seconds_of(|| {
        thread::scope(|scope| {
            for _ in 0..CLIENTS {
                scope.spawn(client);
            }
        });
    })
}

impl Bench {
    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        let flags = self.settings.iter().map(|setting| format!("--{setting}"));
        command.arg(name).args(flags);
        command
    }

    /// The command's rate leaves out its start, which is timed on one file.
    fn rate(&self) {
        let server = Server::start(&mut self.command("serve"));
        let as_body = Request::post("/v1/detect", &self.jpeg).to_bytes();
        let as_form = Request::form("/v1/detect", &[("a.jpg", &self.jpeg)], &[]).to_bytes();
        let rate_of = |request: &[u8], count: usize| {
            let send =
                |connection: &mut Connection, _| assert_eq!(connection.ask(request).status, 200);
            count as f64 / share_out(&server, count, send)
        };
        let mut count = CLIENTS;
        for _ in 0..2 {
            count = CLIENTS.max((ROUND_SECONDS * rate_of(&as_body, count)) as usize);
        }

        let folder = tempfile::tempdir().unwrap();
        let first = folder.path().join("0.jpg");
        fs::write(&first, &self.jpeg).unwrap();
        for number in 1..=count {
            fs::hard_link(&first, folder.path().join(format!("{number}.jpg"))).unwrap();
        }
        let time_detect = |path: &std::path::Path| {
            let mut command = self.command("detect");
            command
                .arg("--format=jsonl")
                .arg(path)
                .stdout(Stdio::null());
            seconds_of(|| assert!(command.status().unwrap().success()))
        };
        let mut rates = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            let searching = time_detect(folder.path()) - time_detect(&self.photo);
            rates[0].push(count as f64 / searching);
            rates[1].push(rate_of(&as_body, count));
            rates[2].push(rate_of(&as_form, count));
        }
        let [command, body, form] = rates.map(median);
        println!(
            "{:?}: detect {command:.1} a second, bodies {body:.1} ({:.0}%), forms {form:.1} ({:.0}%)",
            self.settings,
            100.0 * body / command,
            100.0 * form / command,
        );
    }

    fn call(&self) {
        faceloc::internal::allow_amx();
        let mut settings = Settings::default();
        for (name, value) in self.settings.iter().filter_map(|it| it.split_once('=')) {
            settings.set(name, value).unwrap();
        }
        let detector = Detector::new(&settings).unwrap();
        let call_library = || {
            let file = settings.loader().open_slice(&self.jpeg, "-").unwrap();
            detector
                .describe_faces_in_file(&file, 0, settings.details())
                .unwrap();
        };
        let server = Server::start(&mut self.command("serve"));
        let request = Request::post("/v1/detect", &self.jpeg).to_bytes();
        let mut connection = server.connect();
        let mut call_server = || assert_eq!(connection.ask(&request).status, 200);
        // As many bytes that are no image are refused as soon as they have arrived.
        let no_image = Request::post("/v1/detect", vec![0; self.jpeg.len()]).to_bytes();
        let mut other_connection = server.connect();
        let mut only_send = || assert_eq!(other_connection.ask(&no_image).status, 400);

        let turn = |call: &mut dyn FnMut()| {
            median(
                (0..CALLS_IN_A_TURN)
                    .map(|_| 1e3 * seconds_of(&mut *call))
                    .collect(),
            )
        };
        let mut of_library = Vec::new();
        let mut added = Vec::new();
        let mut of_sending = Vec::new();
        let end = Instant::now() + Duration::from_secs_f64(CALL_SECONDS);
        while Instant::now() < end {
            let library = turn(&mut { call_library });
            added.push(turn(&mut call_server) - library);
            of_library.push(library);
            of_sending.push(turn(&mut only_send));
        }
        println!(
            "{:?}: the library takes {:.2} ms, and the server adds {:.2} ms; sending alone takes {:.2} ms",
            self.settings,
            median(of_library),
            median(added),
            median(of_sending),
        );
    }

    fn soak(&self) {
        let server = Server::start(&mut self.command("serve"));
        let cases = Cases::new(self);
        let status = format!("/proc/{}/status", server.process.id());
        let count = SOAK_REQUESTS / SOAK_REPORTS;
        for report in 1..=SOAK_REPORTS {
            let send = |connection: &mut _, number| cases.check(&server, connection, number);
            let seconds = share_out(&server, count, send);
            let status = fs::read_to_string(&status).unwrap();
            let memory = status.lines().find(|line| line.starts_with("VmRSS"));
            let rate = count as f64 / seconds;
            println!(
                "{} right, {rate:.0} a second, {}",
                report * count,
                memory.unwrap()
            );
        }
    }
}

/// Small photos that differ from each other, and damaged ones, each with the command's row.
struct Cases {
    sound: Vec<(Vec<u8>, Value)>,
    damaged: Vec<(Vec<u8>, Value)>,
}

impl Cases {
    fn new(bench: &Bench) -> Self {
        let photo = image::load_from_memory(&bench.jpeg).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut sound = Vec::new();
        let mut damaged = Vec::new();
        for side in 160..191 {
            let format =
                [image::ImageFormat::Png, image::ImageFormat::Jpeg][usize::from(side % 4 > 0)];
            let mut file = std::io::Cursor::new(Vec::new());
            photo
                .thumbnail(side, side)
                .write_to(&mut file, format)
                .unwrap();
            let file = file.into_inner();
            damaged.push(file[..random.usize(1..file.len())].to_vec());
            for reach in [300, file.len()] {
                let mut spoiled = file.clone();
                for _ in 0..8 {
                    spoiled[random.usize(..reach)] = random.u8(..);
                }
                damaged.push(spoiled);
            }
            sound.push(file);
        }
        Self {
            sound: Self::with_rows(bench, sound),
            damaged: Self::with_rows(bench, damaged),
        }
    }

    fn with_rows(bench: &Bench, files: Vec<Vec<u8>>) -> Vec<(Vec<u8>, Value)> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = bench.command("detect");
        for (number, file) in files.iter().enumerate() {
            let path = folder.path().join(number.to_string());
            fs::write(&path, file).unwrap();
            command.arg(path);
        }
        // The command's limit is higher by default, and damage can make a header claim any size.
        command.args(["--format=jsonl", "--max-pixels=120000000"]);
        let rows = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert_eq!(rows.lines().count(), files.len());
        let rows = rows.lines().map(|line| line.parse().unwrap());
        files.into_iter().zip(rows).collect()
    }

    /// Of 40 requests, two have a damaged file, and two break off in the middle of their bodies.
    fn check(&self, server: &Server, connection: &mut Connection, number: usize) {
        let cases = if number % 20 == 1 {
            &self.damaged
        } else {
            &self.sound
        };
        let (file, row) = &cases[number % cases.len()];
        let request = if number.is_multiple_of(3) {
            Request::form("/v1/detect", &[("a", file)], &[]).to_bytes()
        } else {
            Request::post("/v1/detect", file).to_bytes()
        };
        if number.is_multiple_of(20) {
            let mut cut_off = server.connect();
            cut_off.send(&request[..request.len() - file.len() / 2]);
            if number.is_multiple_of(40) {
                cut_off.stream().shutdown(Shutdown::Write).unwrap();
                cut_off.answer().unwrap().refuses(400, "cut off");
            }
            return;
        }
        let answer = connection.ask(&request);
        assert_eq!(
            answer.status == 200,
            row["error"].is_null(),
            "{}",
            answer.text()
        );
        let answer = answer.json(answer.status);
        for field in ["width", "height", "faces", "warning", "error"] {
            assert_eq!(answer[field], row[field], "request {number}");
        }
    }
}
