//! `faceloc models`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use faceloc::Settings;
use faceloc::internal::weights::{self, Description, Role, WeightSet, Weights, pip};

use crate::Outcome;
use crate::args::{ModelsCommand, Source};
use crate::terminal::{print, printable};

/// The name that `fetch` takes for both landmark models and the encoder.
const RECOGNITION: &str = "recognition";

pub fn run(command: &ModelsCommand) -> Result<Outcome> {
    match command {
        ModelsCommand::List => print(
            &weights::sets()
                .iter()
                .map(entry)
                .collect::<Vec<_>>()
                .join("\n"),
        )?,
        ModelsCommand::Fetch { name, from } => {
            let paths = fetch(&sets_named(name)?, *from)?;
            print(
                &paths
                    .into_iter()
                    .map(printable)
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?
        }
        ModelsCommand::Show { weights } => print(&show(weights)?)?,
    }
    Ok(Outcome::Fine)
}

fn entry(set: &WeightSet) -> String {
    let WeightSet {
        name,
        role,
        used_by,
        licence,
        sha256,
        ..
    } = set;
    let missing = format!("not fetched; run `faceloc models fetch {name}`");
    let place = set.find().map_or(missing, |(path, _)| printable(path));
    let mut settings = Settings::default();
    settings.model = Some(set.model);
    let default = weights::chosen_set(&settings);
    let default = if default.is_some_and(|default| default.name == *name) {
        " (default)"
    } else {
        ""
    };
    let model = if *role == Role::Detector {
        set.model.to_string()
    } else {
        role.to_string()
    };
    let restriction = set
        .restriction
        .as_ref()
        .map(|text| format!(", but {text}"))
        .unwrap_or_default();
    format!(
        "{name}{default}\n  model    {model}\n  file     {place}\n  used by  {used_by}\n  \
         licence  {licence}{restriction}\n  sha256   {sha256}"
    )
}

fn sets_named(name: &Path) -> Result<Vec<&'static WeightSet>> {
    if name.as_os_str() == RECOGNITION {
        return Ok(weights::sets()
            .iter()
            .filter(|set| set.role != Role::Detector)
            .collect());
    }
    let unknown = || format!("no weights are named {name:?}; `faceloc models list` shows them");
    Ok(vec![weights::named(name).with_context(unknown)?])
}

/// Where each set is, once those that were missing are in the cache.
fn fetch(sets: &[&WeightSet], from: Option<Source>) -> Result<Vec<PathBuf>> {
    // A source is named in order to fill the cache, so a copy elsewhere then does not count.
    let at_hand = |set: &&WeightSet| {
        let (path, _) = set.find()?;
        (from.is_none() || Some(&path) == set.cache_path().as_ref()).then_some(path)
    };
    let found: Vec<Option<PathBuf>> = sets.iter().map(at_hand).collect();
    let missing: Vec<&WeightSet> = sets
        .iter()
        .zip(&found)
        .filter(|(_, path)| path.is_none())
        .map(|(set, _)| *set)
        .collect();
    match from {
        Some(Source::Pip) => store(pip::fetch(&missing)?)?,
        _ => download(&missing, from.is_none())?,
    }
    Ok(sets
        .iter()
        .zip(found)
        .filter_map(|(set, path)| path.or(set.cache_path()))
        .collect())
}

fn download(sets: &[&WeightSet], may_use_pip: bool) -> Result<()> {
    for (index, set) in sets.iter().enumerate() {
        match set.download() {
            Ok(bytes) => set.store(&bytes)?,
            Err(missing) if may_use_pip => {
                return store(pip::fetch_instead(&sets[index..], &[], missing)?);
            }
            Err(missing) => return Err(missing.into()),
        };
    }
    Ok(())
}

fn store(fetched: Vec<pip::Fetched<'_>>) -> Result<()> {
    Ok(fetched
        .into_iter()
        .try_for_each(|(set, bytes)| set.store(&bytes).map(drop))?)
}

fn show(name: &Path) -> Result<String> {
    if let Some(description) = weights::describe(name)? {
        return Ok(lines(description));
    }
    let mut settings = Settings::default();
    settings.weights = Some(name.into());
    let Weights {
        kind,
        model,
        path,
        sha256,
    } = weights::load(&settings)?;
    let facts = [vec![("model".into(), kind.to_string())], model.facts()].concat();
    Ok(lines(Description {
        path,
        sha256,
        facts,
        layers: model.graph().to_string(),
    }))
}

fn lines(
    Description {
        path,
        sha256,
        facts,
        layers,
    }: Description,
) -> String {
    let published = weights::sets().iter().find(|set| set.sha256 == sha256);
    let name = published
        .map(|set| format!(" (the {} weights)", set.name))
        .unwrap_or_default();
    let mut lines = vec![
        format!("file         {}", printable(path)),
        format!("sha256       {sha256}{name}"),
    ];
    lines.extend(
        facts
            .into_iter()
            .map(|(name, fact)| format!("{name:12} {fact}")),
    );
    lines.extend(
        published
            .and_then(|set| set.restriction.as_ref())
            .map(|text| format!("terms        {text}")),
    );
    lines.extend(layers.lines().map(String::from));
    lines.join("\n")
}
