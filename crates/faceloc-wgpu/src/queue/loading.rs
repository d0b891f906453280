//! Puts a graph's weights on a card, compiles its shaders, and tests those for large launches.

use std::collections::HashSet;

use faceloc_tensor::{BackendError, Cells, Graph, Pixels, self_test};

use super::allowance::SetAside;
use super::card::Card;
use super::helpers;
use super::running::Batch;
use super::staging::{self, Staging};
use crate::Result;
use crate::driver::{Kernel, ReadOnly, UPDATE_THE_DRIVER};
use crate::program::{Content, Network, Origin, StepWeights, Target, Task, Tiles, Transfer};
use crate::shaders::Element;

/// Each thread sends weights in rounds of at most this many bytes.
const MOST_STAGED_BYTES: usize = 4 << 20;

/// Two variants of a kernel differ by at most this share of the largest value. They should give the
/// same bits, but a driver may compile them differently.
const TOLERANCE_IN_F32: f32 = 1e-5;
const TOLERANCE_IN_F16: f32 = 5e-3;

/// Fails if a graph has a layer without a kernel, or one whose weights are more than the
/// `largest_buffer`.
pub fn supports(graph: &Graph, target: Target, largest_buffer: usize) -> Result<()> {
    let check = |steps: &[StepWeights<'_>]| {
        if steps
            .iter()
            .all(|weights| weights.bytes() <= largest_buffer)
        {
            return Ok(Vec::new());
        }
        let megabytes = largest_buffer >> 20;
        let reason = format!("has no room for a layer with more than {megabytes} MB of weights");
        Err(BackendError::new(reason))
    };
    Network::new(graph, target, check).map(drop)
}

/// The network, and the part of the budget that its weights take.
pub fn load(card: &Card, graph: &Graph, target: Target) -> Result<(Network, SetAside)> {
    let mut bytes = 0;
    let network = Network::new(graph, target, |steps| {
        let uploaded = helpers::map(card.threads, steps.iter().collect(), |step| {
            upload(card, step)
        });
        let weights = uploaded.into_iter().collect::<Result<Vec<_>>>()?;
        bytes = weights.iter().flatten().map(|buffer| buffer.0.len()).sum();
        Ok(weights)
    })?;
    let room = card.allowance.set_aside(bytes);

    let mut kernels = network.kernels();
    let mut seen = HashSet::new();
    kernels.retain(|kernel| seen.insert(&kernel.shader));
    let compile = |kernel: &Kernel| kernel.pipeline(card.connection).map(drop);
    for compiled in helpers::map(card.threads, kernels, compile) {
        compiled?;
    }
    test_wide_tiles(card, &network, graph, target)?;
    Ok((network, room))
}

fn upload(card: &Card, step: &StepWeights<'_>) -> Result<Option<ReadOnly>> {
    let vectors = step.pack();
    if vectors.is_empty() {
        return Ok(None);
    }
    let words: Vec<u32> = vectors
        .as_flattened()
        .iter()
        .map(|weight| weight.to_bits())
        .collect();
    let weights = ReadOnly::new(card.connection, size_of_val(&words[..]))?;
    let transfers = [Transfer {
        content: Content::Words(words),
        kept: Some(&weights),
        place: 0,
    }];
    let mut staging = Staging::default();
    let most_bytes = card.most_staged().min(MOST_STAGED_BYTES);
    for round in staging::rounds(&transfers, most_bytes) {
        let staged = staging.stage(card.connection, round, most_bytes, 1)?;
        staging.send(card.connection, staged, &weights.0.buffer)?;
    }
    Ok(Some(weights))
}

/// The caller's self-test has a small image, and so reaches only the kernels for small launches.
/// This makes sure that those for large ones give the same.
fn test_wide_tiles(card: &Card, network: &Network, graph: &Graph, target: Target) -> Result<()> {
    let Some(plan) = self_test::plan(graph) else {
        return Ok(());
    };
    let noise = self_test::noise(plan.sizes[0]);
    let pixels = Pixels::rgb(&noise, plan.sizes[0]).expect("the bytes were made for this size");
    let task = Task {
        origin: Origin::Host(pixels),
        cut: None,
        plan: &plan,
        threshold: f32::NEG_INFINITY,
        lists_all: true,
    };
    let run = |tiles| -> Result<Cells> {
        let batch = Batch {
            card,
            network,
            tiles,
            profile: false,
            cancel: None,
        };
        Ok(batch.run(vec![task])?.cells.remove(0))
    };
    let tolerance = match target.element {
        Element::F32 => TOLERANCE_IN_F32,
        Element::F16 => TOLERANCE_IN_F16,
    };
    let compared = self_test::compare(&run(Tiles::Widest)?, &run(Tiles::Fitting)?, tolerance);
    compared.map_err(|what| {
        let reason = format!("the self-test failed: with the kernels for large images, {what}");
        BackendError::new(reason).fix(UPDATE_THE_DRIVER)
    })
}
