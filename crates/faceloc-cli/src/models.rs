//! `faceloc models`, which lists, fetches and describes weights.

use std::path::Path;

use anyhow::{Context, Result};
use faceloc::internal::DEFAULT_ENCODER;
use faceloc::internal::weights::{self, Description, Origin, Role, WeightSet};
use faceloc::{ModelStore, Settings};

use crate::args::{ModelsCommand, Source};
use crate::outcome::Outcome;
use crate::terminal::{print, printable};

/// The name that `fetch` takes for both landmark models and dlib's encoder together.
const RECOGNITION: &str = "recognition";

/// The name that `fetch` takes for all that `faceloc identify` needs by default.
const IDENTIFY: &str = "identify";

pub fn run(command: &ModelsCommand, store: &ModelStore) -> Result<Outcome> {
    let lines = match command {
        ModelsCommand::List => list(store),
        ModelsCommand::Fetch { name, from } => fetch(store, name, *from)?,
        ModelsCommand::Show { weights } => show(describe(store, weights)?),
    };
    print(&lines.join("\n"))?;
    Ok(Outcome::Fine)
}

fn list(store: &ModelStore) -> Vec<String> {
    let mut lines = Vec::new();
    for set in weights::sets() {
        let name = &set.name;
        let default = if is_default_detector(set) {
            " (default)"
        } else {
            ""
        };
        let model = set.model.clone().unwrap_or_else(|| set.role.to_string());
        let place = match weights::find(store, set) {
            Some(file) => printable(file.path),
            None if set.needs_acceptance => {
                format!("not fetched; run `faceloc models fetch {name} --accept-non-commercial`")
            }
            None => format!("not fetched; run `faceloc models fetch {name}`"),
        };
        let restriction = match &set.restriction {
            Some(terms) if set.needs_acceptance => format!(", {terms}"),
            Some(terms) => format!(", but {terms}"),
            None => String::new(),
        };
        lines.extend([
            format!("{name}{default}"),
            format!("  model    {model}"),
            format!("  file     {place}"),
            format!("  used by  {}", set.used_by),
            format!("  licence  {}{restriction}", set.licence),
            format!("  sha256   {}", set.sha256),
        ]);
    }
    lines
}

/// Whether a set is the first of its model, which is used where no weights are named.
fn is_default_detector(set: &WeightSet) -> bool {
    let first = weights::sets()
        .iter()
        .find(|other| other.model == set.model);
    set.role == Role::Detector && first.is_some_and(|first| first.name == set.name)
}

/// Fetches the sets of this name that are missing, and returns the path of each set.
fn fetch(store: &ModelStore, name: &Path, from: Option<Source>) -> Result<Vec<String>> {
    let origin = match from {
        None => Origin::Any,
        Some(Source::Pip) => Origin::Pip,
        Some(Source::Url) => Origin::Publisher,
    };
    let paths = weights::fetch(store, &sets_named(name)?, origin)?;
    Ok(paths.into_iter().map(printable).collect())
}

fn sets_named(name: &Path) -> Result<Vec<&'static WeightSet>> {
    if name.as_os_str() == RECOGNITION {
        let all = weights::sets().iter();
        let is_dlibs = |set: &&WeightSet| set.role != Role::Detector && !set.gives_embeddings();
        return Ok(all.filter(is_dlibs).collect());
    }
    if name.as_os_str() == IDENTIFY {
        let mut settings = Settings::default();
        settings.encoder = Some(DEFAULT_ENCODER.into());
        let detector = weights::chosen_set(&settings);
        let encoder = weights::named(DEFAULT_ENCODER.as_ref());
        return Ok(detector.into_iter().chain(encoder).collect());
    }
    let unknown = || format!("no weights are named {name:?}; `faceloc models list` shows them");
    Ok(vec![weights::named(name).with_context(unknown)?])
}

/// Describes a named set or a file, whatever kind of model it holds.
fn describe(store: &ModelStore, name_or_path: &Path) -> Result<Description> {
    let mut settings = Settings::default();
    settings.model_store = store.clone();
    if let Some(description) = weights::describe(name_or_path, &settings)? {
        return Ok(description);
    }

    settings.weights = Some(name_or_path.into());
    let detector = weights::load(&settings)?;
    let mut facts = vec![("model".into(), detector.kind.to_string())];
    facts.extend(detector.model.facts());
    Ok(Description {
        path: detector.path,
        sha256: detector.sha256,
        facts,
        layers: detector.model.graph().to_string(),
    })
}

fn show(description: Description) -> Vec<String> {
    let Description {
        path,
        sha256,
        facts,
        layers,
    } = description;
    let published = weights::sets().iter().find(|set| set.sha256 == sha256);
    let known_as = match published {
        Some(set) => format!(" (the {} weights)", set.name),
        None => String::new(),
    };
    let line = |name: &str, value: &str| format!("{name:12} {value}");

    let mut lines = vec![
        line("file", &printable(path)),
        line("sha256", &format!("{sha256}{known_as}")),
    ];
    for (name, value) in facts {
        lines.push(line(&name, &value));
    }
    if let Some(set) = published
        && let Some(terms) = &set.restriction
    {
        lines.push(line("terms", terms));
    }
    lines.extend(layers.lines().map(String::from));
    lines
}
