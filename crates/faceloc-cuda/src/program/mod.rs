//! From a graph and a group of images to their cells. A [`Network`] writes a [`Script`] of uploads and launches, and a
//! [`Slot`] runs it.

mod chain;
mod chips;
mod conv;
mod graph;
mod images;
mod jpeg;
mod list;
mod network;
mod planes;
mod scanner;
mod script;
mod slot;
mod staging;
mod upload;

use std::sync::Arc;

use faceloc_tensor::{Chain, Graph, Layout, Map, Op, check_stride};
pub use images::{Input, Task, turned};
pub use jpeg::{Header, Packed, check_jpeg_packing};
pub use network::Network;
pub use script::{MOST_TASKS, Part, Script};
pub use slot::Slot;

use crate::driver::{Context, Module};
use crate::kernels::Choice;
use crate::problem::{Problem, Result};

/// Fails if a tier does not apply here: the card, the driver, the graph's shape or a missing cuDNN rules it out.
pub fn check(choice: &Choice, graph: &Graph) -> Result<()> {
    if let Some(refusal) = &choice.refusal {
        return Err(refusal.clone());
    }
    if !suits_its_layout(graph) {
        return Err(no_kernels());
    }
    match graph.input().layout {
        Layout::Pyramid => chain::check(choice, &as_chain(graph)?),
        Layout::Chip { size } => chips::check(choice.own_element()?, graph, size),
        Layout::Padded { .. } => graph::check(choice.own_element()?, graph),
    }
}

fn as_chain(graph: &Graph) -> Result<Chain> {
    Chain::of(graph).ok_or_else(no_kernels)
}

fn no_kernels() -> Problem {
    Problem::new("has no kernels for this kind of model")
}

/// Whether a graph keeps to what the executor of its layout relies on.
fn suits_its_layout(graph: &Graph) -> bool {
    let mut ops = graph.nodes().iter().map(|node| &node.op);
    match graph.input().layout {
        Layout::Pyramid => true,
        Layout::Chip { .. } => {
            graph.has_one_plain_head()
                && !ops.any(|op| matches!(op, Op::Depthwise(_) | Op::Upsample))
        }
        Layout::Padded { multiple } => {
            let has_whole_stride = |map: usize| check_stride(graph, Map(map), multiple).is_ok();
            (1..=graph.nodes().len()).all(has_whole_stride)
                && !ops.any(|op| matches!(op, Op::AvgPool(_)))
        }
    }
}

/// Loads a tier's kernels and a graph's weights.
pub fn load(context: &Arc<Context>, choice: &Choice, graph: &Graph) -> Result<Box<dyn Network>> {
    check(choice, graph)?;
    let module = Module::new(context, choice.tier.ptx())?;
    Ok(match graph.input().layout {
        Layout::Pyramid => Box::new(chain::ChainNetwork::new(&module, choice, as_chain(graph)?)?),
        Layout::Chip { size } => Box::new(chips::ChipNetwork::new(
            &module,
            choice.own_element()?,
            graph,
            size,
        )?),
        Layout::Padded { multiple } => {
            Box::new(graph::GraphNetwork::new(&module, choice, graph, multiple)?)
        }
    })
}
