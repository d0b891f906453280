//! Files a second that reading and decoding alone reach on all cores, which is the ceiling for `faceloc detect` where
//! the CPU decodes: `cargo bench --bench decode -- FOLDER`.

use std::sync::Mutex;
use std::time::Instant;

fn main() -> anyhow::Result<()> {
    let folder = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let files = std::fs::read_dir(folder.as_deref().unwrap_or("../../samples"))?
        .collect::<Result<Vec<_>, _>>()?;
    let cores = std::thread::available_parallelism()?.get();
    let waiting = Mutex::new(&files[..]);
    let start = Instant::now();
    let next = || waiting.lock().ok()?.split_off_first();
    let decoded: usize = std::thread::scope(|scope| {
        let work = || {
            std::iter::from_fn(next)
                .filter(|file| faceloc::load_image(file.path()).is_ok())
                .count()
        };
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .filter_map(|thread| thread.join().ok())
            .sum()
    });
    println!(
        "{:.1} files a second ({decoded} files, {cores} cores)",
        decoded as f64 / start.elapsed().as_secs_f64()
    );
    Ok(())
}
