//! `faceloc export`: writes rows as labels for training.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc_rows::export::{DataSet, write_coco, write_yolo};
use faceloc_rows::{RowText, overwriting};
use faceloc_saving::paths::{RealPath, is_dash};

use crate::args::{ExportArgs, Labels};
use crate::outcome::Outcome;
use crate::terminal;

pub fn run(args: &ExportArgs) -> Result<Outcome> {
    let output = args.output.as_deref().filter(|path| !is_dash(path));
    ensure!(
        !output.is_some_and(|output| have_one_real_path(output, &args.rows)),
        "{}: the rows are not replaced by their labels",
        args.rows.display()
    );
    let set = DataSet::read(&mut RowText::open(&args.rows)?)?;
    let outcome = match args.to {
        Labels::Coco => {
            if let Some(file) = output {
                overwriting::check(file, args.overwrite)?;
            }
            terminal::write_result(output, |to| write_coco(&set, to))?;
            Outcome::Fine
        }
        Labels::Yolo => {
            let folder = output.context("yolo's labels need a folder as --output")?;
            let report = write_yolo(&set, folder, args.overwrite)?;
            Outcome::failed_if(report.misnamed > 0)
        }
    };
    log::debug!("{} images, {} faces", set.image_count(), set.face_count());
    Ok(outcome)
}

fn have_one_real_path(first: &Path, second: &Path) -> bool {
    matches!((first.real(), second.real()), (Ok(first), Ok(second)) if first == second)
}
