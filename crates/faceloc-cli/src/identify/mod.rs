//! `faceloc identify`: names the faces of photos after a folder of known people.

mod gallery;
mod groups;
mod known;
mod lines;

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use faceloc::{DescribedFace, Details};
use faceloc::{ImageFile, Model, Search};
use gallery::{Gallery, Match};
use lines::Lines;

use crate::args::IdentifyArgs;
use crate::detect::{self, Inputs, Row, Saver, Searched, Searcher, Videos};
use crate::{Outcome, terminal};
use faceloc_xmp::SidecarWriter;

/// face_recognition shrinks a photo to this long side, and then finds faces from this many pixels up.
const LONGEST_SIDE: u32 = 1600;
const SMALLEST_FACE: u32 = 40;

struct Identifier {
    gallery: Gallery,
    /// The names that a face loses in its sidecar if it does not match that person.
    names: HashSet<String>,
    tolerance: f64,
}

/// Writes the sidecars of `--xmp`.
struct NamedSidecars {
    sidecars: SidecarWriter,
    /// It is empty while the known photos are searched, which get no sidecars.
    identifier: Arc<OnceLock<Identifier>>,
}

pub fn run(args: &IdentifyArgs) -> Result<Outcome> {
    let known = args.known.display();
    args.known.metadata().with_context(|| known.to_string())?;
    let identifier = Arc::new(OnceLock::new());
    let mut searcher = searcher(args)?;
    if args.xmp {
        let sidecars = SidecarWriter::new(&searcher.detector, args.upsample.unwrap_or(0));
        searcher.saver = Some(Arc::new(NamedSidecars {
            sidecars,
            identifier: identifier.clone(),
        }));
    }
    let searcher = Arc::new(searcher);

    let (gallery, of_known) = known::scan(&args.known, &searcher)?;
    if gallery.people.is_empty() {
        ensure!(
            !args.xmp,
            "{known}: no known face is there, so no sidecar is changed; is it mounted?"
        );
        log::warn!("{known}: no known face is there, so everybody will be unknown");
    }
    let identifier = identifier
        .get_or_init(|| Identifier::new(gallery, args.tolerance, of_known == Outcome::Fine));

    let lines = Lines {
        show_distance: args.show_distance,
        on_terminal: io::stdout().is_terminal(),
    };
    let inputs = Inputs::of(args.paths.clone(), Videos::None);
    let of_photos = detect::search_all(inputs, &searcher, |row| print(row, identifier, lines))?;
    Ok(if of_known == Outcome::Fine {
        of_photos
    } else {
        of_known
    })
}

fn searcher(args: &IdentifyArgs) -> Result<Searcher> {
    let wanted = Details::default().encodings(true);
    let detector = crate::settings::detector(&args.settings(), wanted)?;
    let is_scale_given = args.upsample.is_some() || args.search.min_face.is_some();
    let is_cnn = detector.settings().model == Some(Model::Cnn);
    let mut searcher = Searcher::new(
        detector,
        args.upsample.unwrap_or(0),
        args.ignore_orientation,
        wanted,
    );
    if is_cnn && !is_scale_given {
        let rotations = args.search.rotations;
        searcher.search = Box::new(move |file| {
            file.map(like_face_recognitions)
                .unwrap_or_default()
                .rotations(rotations)
        });
    }
    Ok(searcher)
}

fn like_face_recognitions(file: &ImageFile) -> Search {
    let long_side = file.width().max(file.height()).max(LONGEST_SIDE);
    Search::min_face(long_side / (LONGEST_SIDE / SMALLEST_FACE))
}

impl Identifier {
    /// A gallery that is not whole may lack the very photo that a face matched before, so it takes no name away.
    fn new(gallery: Gallery, tolerance: f64, is_whole: bool) -> Self {
        let mut names = HashSet::new();
        if is_whole {
            names.extend(
                gallery
                    .people
                    .iter()
                    .map(|person| person.name.to_string_lossy().into_owned()),
            );
        }
        Self {
            gallery,
            names,
            tolerance,
        }
    }

    /// An entry for each face of a photo.
    fn matches(&self, faces: &[DescribedFace]) -> Vec<Option<Match<'_>>> {
        let encodings: Vec<_> = faces
            .iter()
            .filter_map(|face| face.encoding.as_ref())
            .collect();
        self.gallery.identify(&encodings, self.tolerance)
    }
}

impl Saver for NamedSidecars {
    fn save(&self, mut searched: Searched<'_, '_>) -> Result<()> {
        let Some(identifier) = self.identifier.get() else {
            return Ok(());
        };
        let matches = identifier.matches(searched.faces).into_iter();
        let of_faces: Vec<Option<String>> = matches
            .map(|found| Some(found?.name.to_string_lossy().into()))
            .collect();
        searched.write_sidecar(&self.sidecars, of_faces, Some(&identifier.names))
    }
}

/// A photo that failed has no line.
fn print(row: &Row, identifier: &Identifier, lines: Lines) -> Result<()> {
    let Ok(found) = &row.result else {
        return Ok(());
    };
    let bytes = lines.of(&row.origin.path, &identifier.matches(&found.faces))?;
    let write = || {
        io::stdout()
            .write_all(&bytes)
            .context("cannot write the results")
    };
    if lines.on_terminal {
        terminal::beside_bar(write)
    } else {
        write()
    }
}
