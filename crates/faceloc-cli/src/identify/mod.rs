//! `faceloc identify`: the lines of the face_recognition command, from the rows of `detect --encodings`.

mod known;

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use faceloc::described::Wanted;
use faceloc::{Encoding, ImageFile, Model, Search};
use known::Person;

use crate::args::IdentifyArgs;
use crate::detect::{self, Inputs, Row, Searcher, Videos, plain_field};
use crate::xmp::Sidecars;
use crate::{Outcome, terminal};

/// face_recognition shrinks a photo to this long side, and then finds faces from this many pixels up.
const LONGEST_SIDE: u32 = 1600;
const SMALLEST_FACE: u32 = 40;

/// What a line says of a face or a photo.
struct Verdict<'a> {
    name: &'a OsStr,
    distance: Option<f64>,
}

pub fn run(args: &IdentifyArgs) -> Result<Outcome> {
    args.known.metadata().with_context(|| args.known.display().to_string())?;
    let searcher = Arc::new(searcher(args)?);
    let (people, of_known) = known::scan(&args.known, &searcher)?;
    let mut sidecars = args.xmp.then(Sidecars::default);
    let of_photos = detect::search_all(Inputs::of(args.paths.clone(), Videos::None), &searcher, |row| {
        if let Some(sidecars) = &mut sidecars {
            let names = nearest_names(row, &people, args.tolerance);
            sidecars.write(row, Some(&names));
        }
        print(row, &people, args)
    })?;
    Ok(if of_known == Outcome::Fine { of_photos } else { of_known })
}

fn searcher(args: &IdentifyArgs) -> Result<Searcher> {
    let (settings, wanted) = (args.settings(), Wanted { encodings: true, ..Wanted::default() });
    let detector = crate::settings::detector(&settings, wanted)?;
    let is_scale_open =
        args.upsample.is_none() && args.search.min_face.is_none() && detector.settings().model == Some(Model::Cnn);
    let (mut searcher, rotations) =
        (Searcher::new(detector, args.upsample.unwrap_or(0), args.ignore_orientation, wanted), args.search.rotations);
    if is_scale_open {
        searcher.search =
            Box::new(move |file| file.map(like_face_recognitions).unwrap_or_default().rotations(rotations));
    }
    Ok(searcher)
}

fn like_face_recognitions(file: &ImageFile) -> Search {
    let long_side = file.width().max(file.height()).max(LONGEST_SIDE);
    Search::min_face(long_side / (LONGEST_SIDE / SMALLEST_FACE))
}

/// A line for each person that each face matches. A photo that failed has none.
fn verdicts<'a>(row: &Row, people: &'a [Person], tolerance: f64) -> Vec<Verdict<'a>> {
    let Ok(found) = &row.result else { return Vec::new() };
    let nobody = |word: &'static str| Verdict { name: word.as_ref(), distance: None };
    if found.faces.is_empty() {
        return vec![nobody("no_persons_found")];
    }
    let mut verdicts = Vec::new();
    for face in found.faces.iter().filter_map(|face| face.encoding.as_ref()) {
        let all = people.iter().map(|person| Verdict { name: &person.name, distance: Some(person.distance(face)) });
        let matches: Vec<Verdict<'a>> = all.filter(|verdict| verdict.distance <= Some(tolerance)).collect();
        if matches.is_empty() {
            verdicts.push(nobody("unknown_person"));
        }
        verdicts.extend(matches);
    }
    verdicts
}

/// For each face, the nearest of the people that it matches.
fn nearest_names(row: &Row, people: &[Person], tolerance: f64) -> Vec<Option<String>> {
    let nearest = |face: &Encoding| {
        let matches = people.iter().map(|person| (person.distance(face), person)).filter(|each| each.0 <= tolerance);
        matches.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, person)| person.name.to_string_lossy().into())
    };
    row.result.iter().flat_map(|found| &found.faces).map(|face| face.encoding.as_ref().and_then(nearest)).collect()
}

fn print(row: &Row, people: &[Person], args: &IdentifyArgs) -> Result<()> {
    let (mut lines, on_terminal) = (Vec::new(), io::stdout().is_terminal());
    for Verdict { name, distance } in verdicts(row, people, args.tolerance) {
        let mut fields = vec![plain_field(row.origin.path.as_os_str(), on_terminal), plain_field(name, on_terminal)];
        if args.show_distance {
            // As Python writes them.
            fields.push(distance.map_or("None".into(), |distance| format!("{distance:?}")).into());
        }
        lines.extend(fields.join(&b','));
        lines.push(b'\n');
    }
    let write = || io::stdout().write_all(&lines).context("cannot write the results");
    if on_terminal { terminal::beside_bar(write) } else { write() }
}
