//! Tells the user at the start what each endpoint runs on, or what it lacks.

use faceloc::{Detector, Model};
use log::Level;

use crate::engines::{Engines, NO_FOLDER};
use crate::options::ServeOptions;

/// What is said of some endpoints that are alike.
struct Line {
    paths: Vec<&'static str>,
    level: Level,
    text: String,
}

pub fn log_engines(engines: &Engines, options: &ServeOptions) {
    let mut lines: Vec<Line> = Vec::new();
    for (path, detector) in engines.endpoints() {
        let (level, text) = match detector {
            Ok(detector) => (Level::Info, describe(detector)),
            Err(refusal) if refusal.cause() == NO_FOLDER => (Level::Info, NO_FOLDER.into()),
            Err(refusal) => (Level::Warn, refusal.cause().into()),
        };
        match lines.iter_mut().find(|line| line.text == text) {
            Some(line) => line.paths.push(path),
            None => lines.push(Line {
                paths: vec![path],
                level,
                text,
            }),
        }
    }
    for Line { paths, level, text } in lines {
        log::log!(level, "{}: {text}", paths.join(", "));
    }
    if let Ok(blur) = engines.blur.get()
        && blur.detector().settings().model == Some(Model::Cnn)
    {
        log::warn!("/v1/blur: cnn misses many faces that yunet, the default, would hide");
    }
    if let (Ok(folder), Some(root)) = (engines.people.get(), &options.known) {
        let count = folder.people().known().roster.names().count();
        let people = if count == 1 { "person" } else { "people" };
        log::info!("{}: {count} known {people}", root.display());
    }
}

fn describe(detector: &Detector) -> String {
    let settings = detector.settings();
    let model = settings.model.unwrap_or_default();
    let backend = detector.backend();
    match &settings.encoder {
        Some(encoder) => format!("{model} and {} on {backend}", encoder.display()),
        None => format!("{model} on {backend}"),
    }
}
