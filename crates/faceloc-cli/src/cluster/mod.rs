//! `faceloc cluster`: the same rows, with a `person` on each face.

mod neighbours;
mod rows;
mod voting;

use anyhow::Result;
use faceloc::Settings;
use rows::Rows;

use crate::args::ClusterArgs;
use crate::row_text::RowText;
use crate::{Outcome, overwriting, whole_file};

pub fn run(args: &ClusterArgs) -> Result<Outcome> {
    if let Some(output) = &args.output {
        overwriting::check(output, args.overwrite)?;
    }
    let text = RowText::read(&args.rows)?;
    let rows = Rows::parse(&text)?;

    let mut settings = Settings::default();
    settings.threads = usize::try_from(args.cpus).unwrap_or(0);
    let threads = settings.threads();
    let people = voting::people(&neighbours::find(
        &rows.encodings,
        args.tolerance as f32,
        threads,
    )?);
    whole_file::write(args.output.as_deref(), |to| rows.write(&people, to))?;
    log::debug!(
        "{} faces, {} people",
        people.len(),
        people.iter().max().map_or(0, |last| last + 1)
    );
    Ok(Outcome::Fine)
}
