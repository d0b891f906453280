//! `faceloc cluster`: sorts the faces in rows into people, and into a folder for each.

use std::io::{self, IsTerminal};

use anyhow::Result;
use faceloc_people::{Library, Sorted, sort};
use faceloc_rows::{RowText, overwriting};

use crate::args::ClusterArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, counted, summary_level};
use crate::terminal;

pub fn run(args: &ClusterArgs) -> Result<Outcome> {
    let output = args.output.as_deref();
    if let Some(output) = output {
        overwriting::check(output, args.overwrite)?;
    }
    let mut progress = Progress::new();
    let mut text = RowText::open(&args.rows)?;
    let mut library = Library::default();
    library.add_rows(&mut text, &args.rows, &mut progress)?;
    let recognition = library.recognition(args.settings(), None)?;
    let sorted = sort(&library, &recognition, &args.options(), &mut progress)?;

    // Whoever asks for folders has no use for a screen full of numbers.
    let would_flood_the_screen = output.is_none() && io::stdout().is_terminal();
    if !(sorted.page.is_some() && would_flood_the_screen) {
        terminal::write_result(output, |to| sorted.write_rows(text, &library, to))?;
    }
    for (photo, cause) in &sorted.failures {
        log::error!("{}: its faces get no crops: {cause}", photo.display());
    }
    sum_up(&sorted);
    let has_failures = !sorted.failures.is_empty() || sorted.lacks_known_photos;
    Ok(Outcome::failed_if(has_failures))
}

fn sum_up(sorted: &Sorted) {
    let faces = |count: usize| counted(count as u64, "face");
    let people = sorted.people.iter().filter(|it| !it.faces.is_empty());
    let mut parts = vec![
        faces(sorted.members.len()),
        match people.count() {
            1 => "1 person".into(),
            count => format!("{count} people"),
        },
    ];
    if sorted.untrusted > 0 {
        parts.push(format!("{} too small or unclear to sort", sorted.untrusted));
    }
    if sorted.deleted > 0 {
        parts.push(format!("{} that you have deleted", sorted.deleted));
    }
    log::log!(summary_level(), "{}", parts.join(", "));
    if let Some(page) = &sorted.page {
        let added = counted(sorted.new_crops as u64, "new crop");
        log::log!(summary_level(), "{added}; open {}", page.display());
    }
}
