//! `faceloc cluster`: writes rows again, with a `person` on each face.

use anyhow::Result;
use faceloc::people::cluster;
use faceloc_rows::{FaceRows, RowText, overwriting};

use crate::args::ClusterArgs;
use crate::outcome::Outcome;
use crate::terminal;

pub fn run(args: &ClusterArgs) -> Result<Outcome> {
    let output = args.output.as_deref();
    if let Some(output) = output {
        overwriting::check(output, args.overwrite)?;
    }
    let text = RowText::read(&args.rows)?;
    let rows = FaceRows::parse(&text)?;
    let people = cluster(rows.encodings(), args.options())?;
    terminal::write_result(output, |to| rows.write_with_people(&people, to))?;

    let people_count = people.iter().max().map_or(0, |last| last + 1);
    log::debug!("{} faces, {people_count} people", people.len());
    Ok(Outcome::Fine)
}
