//! `faceloc models`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use faceloc::settings::Settings;
use faceloc::weights::{self, WeightSet, Weights};

use crate::args::{ModelsCommand, Source};
use crate::terminal::{print, printable};
use crate::{Outcome, pip};

pub fn run(command: &ModelsCommand) -> Result<Outcome> {
    match command {
        ModelsCommand::List => print(&list())?,
        ModelsCommand::Fetch { name, from } => print(&printable(fetch(name, *from)?))?,
        ModelsCommand::Show { weights } => {
            print(&show(&weights::load(&Settings { weights: Some(weights.clone()), ..Settings::default() })?))?
        }
    }
    Ok(Outcome::Fine)
}

fn list() -> String {
    let describe = |set: &WeightSet| {
        let missing = format!("not fetched; run `faceloc models fetch {}`", set.name);
        let place = set.find().map_or(missing, |(path, _)| printable(path));
        let default = weights::chosen_set(&Settings { model: Some(set.model), ..Settings::default() });
        let default = if default.is_some_and(|default| default.name == set.name) { " (default)" } else { "" };
        let WeightSet { name, model, used_by, licence, sha256, .. } = set;
        format!(
            "{name}{default}\n  model    {model}\n  file     {place}\n  used by  {used_by}\n  licence  {licence}\n  \
             sha256   {sha256}"
        )
    };
    weights::sets().iter().map(describe).collect::<Vec<_>>().join("\n")
}

fn fetch(name: &Path, from: Option<Source>) -> Result<PathBuf> {
    let set = weights::named(name)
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

fn show(Weights { kind, model, path, sha256 }: &Weights) -> String {
    let published =
        weights::sets().iter().find(|set| set.sha256 == *sha256).map(|set| format!(" (the {} weights)", set.name));
    let mut lines = vec![
        format!("file         {}", printable(path)),
        format!("sha256       {sha256}{}", published.unwrap_or_default()),
        format!("model        {kind}"),
    ];
    lines.extend(model.facts().into_iter().map(|(name, fact)| format!("{name:12} {fact}")));
    lines.extend(model.graph().to_string().lines().map(String::from));
    lines.join("\n")
}
