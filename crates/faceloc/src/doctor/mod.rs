//! What this machine can run, and the fix for what it cannot.

mod report;

pub use faceloc_tensor::Finding;
use faceloc_tensor::{Diagnosis, Graph};
pub use report::{AutoReport, CardReport, ModelReport, Report, TierReport};

use crate::Model;
use crate::error::Error;
use crate::loading;
use crate::runtime::{
    self, Backend, DeviceVerdicts, Devices, Network, Request, Skipped, TierVerdict,
};
use crate::settings::Settings;
use crate::weights::{self, WeightSet};

/// Examines this machine, and downloads nothing. Of the settings, only those that choose a model
/// and its weights count.
pub fn examine(settings: &Settings) -> Report {
    let (kind, graph, weights) = examine_weights(settings);
    let _held_open = runtime::hold_gpus(request());
    let file = settings.trial_file();
    let request = request().for_detector(kind, false);
    let tested = runtime::test_gpus(request, &graph, &file);
    let backend = default_backend(graph, request, settings);
    let report = |card| card_report(card, backend.as_ref().ok());
    Report {
        version: env!("CARGO_PKG_VERSION"),
        runtimes: all_diagnoses(settings),
        cards: tested.into_iter().map(report).collect(),
        weights,
        auto: auto_report(backend),
        models: weights::sets()
            .iter()
            .filter_map(|set| examine_model(set, settings))
            .collect(),
    }
}

/// Every backend that the settings allow and that supports their model here, in each precision that
/// it has. The CPU's come first. None of them is tested.
pub fn usable_backends(settings: &Settings) -> Result<Vec<Backend>, Error> {
    let weights = loading::load(settings)?;
    Ok(runtime::usable(
        settings.unchecked_request(),
        weights.model.graph(),
        &settings.trial_file(),
    ))
}

/// Why there is no GPU to run on, if there is none.
pub fn why_no_gpu(settings: &Settings) -> Option<String> {
    runtime::why_no_gpu(&settings.trial_file())
}

/// Opens the GPUs that the settings allow, and keeps them open until the result is dropped. A
/// detector that is made meanwhile does not have to wait for their driver.
pub fn hold_gpus(settings: &Settings) -> impl Sized + use<> {
    let request = Request {
        threads: 1,
        gpu_memory: None,
        ..settings.unchecked_request()
    };
    runtime::hold_gpus(request)
}

/// That of a run without flags, so that both share their trials. It allows every device and tier,
/// whatever the environment says.
fn request() -> Request {
    Settings::default().unchecked_request()
}

fn all_diagnoses(settings: &Settings) -> Diagnosis {
    let mut all = Diagnosis::default();
    for diagnosis in runtime::diagnoses(&settings.trial_file()) {
        all.json.extend(diagnosis.json);
        all.lines.extend(diagnosis.lines);
    }
    all
}

/// What `--device auto` picks for a graph.
fn default_backend(graph: Graph, request: Request, settings: &Settings) -> Result<Backend, Error> {
    let devices = Devices::new(request, settings.trial_file());
    Ok(Network::new(graph, request, &devices)?.describe())
}

/// Whether `--device auto` takes a card, given the `backend` that it picks, and why not.
fn use_by_auto(card: &DeviceVerdicts, backend: &Backend) -> Finding {
    let names = [card.device, card.as_gpu];
    if names.contains(&backend.device) {
        return Finding::good(format!("takes it, with the {} kernels", backend.kernels));
    }
    let is_about_it = |skipped: &&Skipped| {
        let mut tiers = card.tiers.iter().map(|tier| &tier.backend);
        tiers.any(|tier| {
            [
                format!("{} {}", tier.device, tier.kernels),
                tier.kernels.to_string(),
            ]
            .contains(&skipped.what)
        })
    };
    match backend.skipped.iter().rfind(is_about_it) {
        Some(skipped) => Finding::bad(&skipped.reason, skipped.fix.clone()),
        None => Finding::bad(
            format!("it takes {} first", backend.device),
            Some(format!("name this one with --device {}", card.device)),
        ),
    }
}

fn auto_report(backend: Result<Backend, Error>) -> AutoReport {
    match backend {
        Ok(backend) => AutoReport {
            device: Some(backend.device.to_string()),
            kernels: Some(backend.kernels.to_string()),
            precision: Some(backend.precision.to_string()),
            verdict: Finding::good(backend),
        },
        Err(error) => AutoReport {
            device: None,
            kernels: None,
            precision: None,
            verdict: Finding::bad(error, None),
        },
    }
}

/// The kind of detector and the graph to test the kernels with, which is the user's or else a
/// stand-in of the published shape, and what was found of the weights.
fn examine_weights(settings: &Settings) -> (Model, Graph, Finding) {
    let stand_in = |finding: Finding| {
        let kind = loading::likely_model(settings);
        (kind, (kind.family().stand_in)(), finding)
    };
    if let Some(set) = loading::chosen_set(settings)
        && weights::find(&settings.model_store, set).is_none()
    {
        let name = &set.name;
        let detail = format!("the {name} weights are not on this machine");
        let fix =
            format!("run `faceloc models fetch {name}`, or let the first detection fetch them");
        let missing = Finding::bad(detail, Some(fix));
        return stand_in(damage(set, settings).unwrap_or(missing));
    }
    match loading::load(settings) {
        Ok(weights) => (
            weights.kind,
            weights.model.graph().clone(),
            Finding::good(weights.path.display()),
        ),
        Err(error) => stand_in(Finding::bad(error, None)),
    }
}

/// Returns `None` if the set is not on this machine.
fn examine_model(set: &'static WeightSet, settings: &Settings) -> Option<ModelReport> {
    let report = |verdict, cards| {
        Some(ModelReport {
            name: &set.name,
            verdict,
            cards,
        })
    };
    let Some(file) = weights::find(&settings.model_store, set) else {
        return report(damage(set, settings)?, Vec::new());
    };
    let graph = match loading::graph_of(set, &file) {
        Ok(Some(graph)) => graph,
        Ok(None) => return report(Finding::good("loads, and runs on the CPU"), Vec::new()),
        Err(error) => return report(Finding::bad(error, None), Vec::new()),
    };
    let request = loading::request_for(set, &file, request());
    let tested = runtime::test_gpus(request, &graph, &settings.trial_file());
    let backend = default_backend(graph, request, settings);
    let mut cards = Vec::new();
    for mut card in tested {
        card.tiers.retain(|tier| tier.applies);
        cards.push(card_report(card, backend.as_ref().ok()));
    }
    match backend {
        Ok(backend) => report(
            Finding::good(format!("loads, and runs on {backend}")),
            cards,
        ),
        Err(error) => report(Finding::bad(error, None), cards),
    }
}

/// The finding for a set whose only copies cannot be used, or `None` if there is no copy.
fn damage(set: &WeightSet, settings: &Settings) -> Option<Finding> {
    let error = weights::damage(&settings.model_store, set)?;
    let fix = format!("run `faceloc models fetch {}`", set.name);
    Some(Finding::bad(error, Some(fix)))
}

/// `backend` is what `--device auto` picks, if anything runs.
fn card_report(card: DeviceVerdicts, backend: Option<&Backend>) -> CardReport {
    CardReport {
        device: card.device.to_string(),
        gpu: card.as_gpu.to_string(),
        auto: backend.map(|backend| use_by_auto(&card, backend)),
        name: card.info.name,
        summary: card.info.summary,
        facts: card.info.json,
        tiers: card.tiers.into_iter().map(tier_report).collect(),
    }
}

fn tier_report(tier: TierVerdict) -> TierReport {
    TierReport {
        kernels: tier.backend.kernels.to_string(),
        precision: tier.backend.precision.to_string(),
        verdict: match tier.result {
            Ok(()) => Finding::good("passed its self-test"),
            Err(error) => error.into(),
        },
    }
}
