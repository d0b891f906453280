//! `faceloc cluster`: writes rows again, with a `person` on each face.

use anyhow::Result;
use faceloc::people::{ClusterOptions, cluster, cluster_embeddings};
use faceloc_rows::{FaceNumbers, FaceRows, RowText, overwriting};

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
    let people = match rows.numbers() {
        FaceNumbers::Encodings(all) => cluster(all, args.applied_to(ClusterOptions::default()))?,
        FaceNumbers::Embeddings(all) => {
            let options = ClusterOptions::for_encoder(all[0].encoder());
            cluster_embeddings(all, args.applied_to(options))?
        }
    };
    terminal::write_result(output, |to| rows.write_with_people(&people, to))?;

    let people_count = people.iter().max().map_or(0, |last| last + 1);
    log::debug!("{} faces, {people_count} people", people.len());
    Ok(Outcome::Fine)
}
