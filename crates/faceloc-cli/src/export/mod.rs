//! `faceloc export`: rows as labels for training.

mod coco;
mod data_set;
mod points;
mod yolo;

use anyhow::{Context, Result, ensure};
use data_set::DataSet;

use crate::args::{ExportArgs, Labels};
use crate::names::RealPath;
use crate::row_text::RowText;
use crate::{Outcome, overwriting, whole_file};

pub fn run(args: &ExportArgs) -> Result<Outcome> {
    let output = args
        .output
        .as_deref()
        .filter(|path| path.as_os_str() != "-");
    let is_the_rows = output
        .and_then(|path| path.real().ok())
        .is_some_and(|real| args.rows.real().is_ok_and(|rows| rows == real));
    ensure!(
        !is_the_rows,
        "{}: the rows are not replaced by their labels",
        args.rows.display()
    );
    let set = DataSet::read(&RowText::read(&args.rows)?)?;
    let outcome = match args.to {
        Labels::Coco => {
            if let Some(output) = output {
                overwriting::check(output, args.overwrite)?;
            }
            whole_file::write(output, |to| coco::write(&set, to)).map(|()| Outcome::Fine)?
        }
        Labels::Yolo => yolo::write(
            &set,
            output.context("yolo's labels need a folder as --output")?,
            args.overwrite,
        )?,
    };
    log::debug!("{} images, {} faces", set.images.len(), set.faces().count());
    Ok(outcome)
}
