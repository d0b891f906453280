//! `faceloc serve`: answers requests over HTTP until it is told to stop.

use anyhow::Result;

use crate::args::ServeArgs;
use crate::outcome::Outcome;
use crate::progress::Progress;

pub fn run(args: &ServeArgs) -> Result<Outcome> {
    faceloc_server::serve(&args.options(), &mut Progress::new())?;
    Ok(Outcome::Fine)
}
