//! `faceloc blur`: copies of photos and videos with their faces hidden.

use anyhow::Result;
use faceloc::hide::Hider;
use faceloc_blur::BlurOptions;

use crate::args::BlurArgs;
use crate::outcome::Outcome;
use crate::progress::{Progress, sum_up};

pub fn run(args: &BlurArgs) -> Result<Outcome> {
    let options = BlurOptions {
        output: args.output.clone(),
        overwrite: args.overwrite,
        hider: Hider::new().style(args.style.into()).margin(args.margin),
        settings: args.settings(),
        upsample: args.upsample,
    };
    let summary = faceloc_blur::blur(args.paths.clone(), &options, &mut Progress::new())?;
    Ok(sum_up(&summary))
}
