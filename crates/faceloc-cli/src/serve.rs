//! `faceloc serve`: answers requests over HTTP until it is told to stop.

use anyhow::Result;

use crate::args::ServeArgs;
use crate::identify::defaults::refuse_looser_than_any_default;
use crate::outcome::Outcome;
use crate::progress::Progress;

pub fn run(args: &ServeArgs) -> Result<Outcome> {
    let options = args.options();
    if let Some(tolerance) = options.tolerance
        && options.settings.encoder.is_none()
    {
        refuse_looser_than_any_default(tolerance)?;
    }
    faceloc_server::serve(&options, &mut Progress::new())?;
    Ok(Outcome::Fine)
}
