//! Measures how many files a second all cores can read and decode, with no search for faces.
//!
//! That is the ceiling for `faceloc detect` wherever the CPU decodes. Run it with
//! `cargo bench --bench decode -- FOLDER`.

use std::fs::{self, DirEntry};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{env, thread};

use anyhow::Result;

/// Cargo runs a benchmark in its crate's folder, so this path starts there.
const DEFAULT_FOLDER: &str = "../../samples";

fn main() -> Result<()> {
    // Cargo adds flags of its own, such as `--bench`.
    let folder = env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let folder = folder.as_deref().unwrap_or(DEFAULT_FOLDER);
    let files = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    let cores = thread::available_parallelism()?.get();

    let start = Instant::now();
    let decoded = decode_all(&files, cores);
    let rate = decoded as f64 / start.elapsed().as_secs_f64();
    println!("{rate:.1} files a second ({decoded} files, {cores} cores)");
    Ok(())
}

/// Returns how many of the files could be decoded.
fn decode_all(files: &[DirEntry], threads: usize) -> usize {
    let next_index = AtomicUsize::new(0);
    let decoded = AtomicUsize::new(0);
    let work = || {
        while let Some(file) = files.get(next_index.fetch_add(1, Ordering::Relaxed)) {
            if faceloc::load_image(file.path()).is_ok() {
                decoded.fetch_add(1, Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    decoded.into_inner()
}
