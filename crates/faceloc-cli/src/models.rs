//! `faceloc models`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use faceloc::internal::{self, Weights};

use crate::args::{ModelsCommand, Source};
use crate::terminal::{print, printable};
use crate::{Outcome, pip};

pub fn run(command: &ModelsCommand) -> Result<Outcome> {
    match command {
        ModelsCommand::List => print(&list())?,
        ModelsCommand::Fetch { name, from } => print(&printable(fetch(name, *from)?))?,
        ModelsCommand::Show { weights } => print(&show(&internal::load(weights)?))?,
    }
    Ok(Outcome::Fine)
}

fn list() -> String {
    let sets = internal::sets().iter().enumerate().map(|(index, set)| {
        let place = set
            .find()
            .map_or(format!("not fetched; run `faceloc models fetch {}`", set.name), |(path, _)| printable(path));
        let default = if index == 0 { " (default)" } else { "" };
        format!(
            "{}{default}\n  file     {place}\n  used by  {}\n  licence  {}\n  sha256   {}",
            set.name, set.used_by, set.licence, set.sha256
        )
    });
    sets.collect::<Vec<_>>().join("\n")
}

fn fetch(name: &Path, from: Option<Source>) -> Result<PathBuf> {
    let set = internal::named(name)
        .with_context(|| format!("no weights are named {name:?}; `faceloc models list` shows them"))?;
    match (set.find(), from) {
        (Some((path, _)), _) if from.is_none() || Some(&path) == set.cache_path().as_ref() => Ok(path),
        (_, Some(Source::Pip)) => pip::fetch(set),
        _ => match set.download() {
            Ok(bytes) => Ok(set.store(&bytes)?),
            Err(missing) if from.is_none() => pip::fetch_instead(set, missing),
            Err(missing) => Err(missing.into()),
        },
    }
}

fn show(Weights { model, path, sha256 }: &Weights) -> String {
    let published =
        internal::sets().iter().find(|set| set.sha256 == *sha256).map(|set| format!(" (the {} weights)", set.name));
    let mut lines = vec![
        format!("file         {}", printable(path)),
        format!("sha256       {sha256}{}", published.unwrap_or_default()),
        format!("means        {:?}", model.network.mean),
        format!("padding      {} between levels, {} around them", model.pyramid.padding, model.pyramid.outer_padding),
        format!("suppression  overlap {:.5}, covered {:.5}", model.overlap, model.covered),
        format!("regression   {}", if model.regression { "yes" } else { "no" }),
    ];
    lines.extend((1..).zip(&model.windows).map(|(number, window)| {
        let label = window.label.as_ref().map(|label| format!(", label {label:?}")).unwrap_or_default();
        format!("window {number:<5} {}x{}{label}", window.size.width, window.size.height)
    }));
    lines.extend((1..).zip(&model.network.layers).map(|(number, conv)| {
        let (x, y, relu) = (conv.columns, conv.rows, if conv.relu { ", ReLU" } else { "" });
        let geometry =
            format!("{}x{}, stride {}x{}, padding {}x{}", x.kernel, y.kernel, x.stride, y.stride, x.pad, y.pad);
        format!("layer {number:<6} {} -> {} channels, {geometry}{relu}", conv.inputs(), conv.outputs())
    }));
    lines.join("\n")
}
