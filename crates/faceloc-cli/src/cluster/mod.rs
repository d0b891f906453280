//! `faceloc cluster`: the same rows, with a `person` on each face.

mod neighbours;
mod rows;
mod voting;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc::settings::Settings;
use rows::Rows;

use crate::Outcome;
use crate::args::ClusterArgs;

/// Over a million faces, which take an hour on two cores.
const MOST_BYTES: u64 = 1 << 32;

pub fn run(args: &ClusterArgs) -> Result<Outcome> {
    if let Some(path) = &args.output {
        check_output(path, args.overwrite).with_context(|| path.display().to_string())?;
    }
    let name = if args.rows.as_os_str() == "-" { "standard input".into() } else { args.rows.display().to_string() };
    let bytes = read(&args.rows).context(name.clone())?;
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    let rows = Rows::parse(&text, &name).context(name.clone())?;
    ensure!(!is_garbled || rows.was_cut_short(), "{name}: it is not UTF-8 or UTF-16 text");

    let threads = Settings { threads: usize::try_from(args.cpus).unwrap_or(0), ..Settings::default() }.threads();
    let people = voting::people(&neighbours::find(&rows.encodings, args.tolerance as f32, threads)?);
    match &args.output {
        Some(path) => write_whole(path, &rows, &people).with_context(|| format!("cannot write {}", path.display()))?,
        None => write(io::stdout(), &rows, &people).context("cannot write the results")?,
    }
    log::debug!("{} faces, {} people", people.len(), people.iter().max().map_or(0, |last| last + 1));
    Ok(Outcome::Fine)
}

fn check_output(path: &Path, overwrite: bool) -> Result<()> {
    if !fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    ensure!(overwrite, "this file is not empty; --overwrite replaces it");
    let mut head = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut head)?;
    ensure!(!faceloc::files::starts_like_an_image(&head), "this file is an image, and is not overwritten");
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let too_large = || format!("it is past the limit of {} MB", MOST_BYTES >> 20);
    let mut bytes = Vec::new();
    if path.as_os_str() == "-" {
        io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        ensure!(len <= MOST_BYTES, too_large());
        bytes.try_reserve_exact(len as usize + 1).context("there is not enough memory to read it")?;
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= MOST_BYTES, too_large());
    Ok(bytes)
}

fn write(to: impl Write, rows: &Rows<'_>, people: &[u32]) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    rows.write(people, &mut to)?;
    to.flush()
}

/// An ordinary file appears whole or not at all, in the place that a link leads to and with the permissions that it had.
fn write_whole(path: &Path, rows: &Rows<'_>, people: &[u32]) -> io::Result<()> {
    let before = fs::metadata(path).ok();
    if before.as_ref().is_some_and(|before| !before.is_file()) {
        return write(File::options().write(true).open(path)?, rows, people);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Some(before) = before {
        file.as_file().set_permissions(before.permissions())?;
    }
    write(file.as_file(), rows, people)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
