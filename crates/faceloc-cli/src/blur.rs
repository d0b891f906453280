//! `faceloc blur`: copies of photos and videos with their faces hidden.

use anyhow::{Context, Result};
use faceloc_blur::{Blur, Selection, blur_files, blur_listed};
use faceloc_people::KnownPeople;
use faceloc_scan::Observer;

use crate::args::BlurArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let paths = args.paths.clone();
    let options = args.copy_options();
    let progress = &mut Progress::new();
    if let Some(faces) = &args.faces {
        let summary = blur_listed(
            paths,
            faces,
            args.hider(),
            &args.settings(),
            &options,
            progress,
        )?;
        return Ok(sum_up(&summary));
    }
    let mut all_known_were_read = true;
    let make = |observer: &mut dyn Observer| make_blur(args, &mut all_known_were_read, observer);
    let all_were_copied = sum_up(&blur_files(paths, &options, make, progress)?) == Outcome::Fine;
    Ok(Outcome::failed_if(
        !(all_known_were_read && all_were_copied),
    ))
}

fn make_blur(
    args: &BlurArgs,
    all_known_were_read: &mut bool,
    observer: &mut dyn Observer,
) -> Result<Blur> {
    for folder in args.known().iter().flat_map(|&(_, folders)| folders) {
        folder
            .metadata()
            .with_context(|| folder.display().to_string())?;
    }
    let mut blur = Blur::new(&args.settings())?;
    blur.hider = args.hider();
    blur.upsample = args.upsample;
    if let Some((rule, folders)) = args.known() {
        let recognition = blur.recognition()?;
        let known = KnownPeople::read_all(folders, &recognition, observer)?;
        *all_known_were_read = known.is_complete;
        let selection = Selection::new(rule, known, &recognition, args.tolerance);
        let names: Vec<_> = folders.iter().map(|it| it.to_string_lossy()).collect();
        blur.select(selection.with_context(|| names.join(", "))?)?;
    }
    Ok(blur)
}
