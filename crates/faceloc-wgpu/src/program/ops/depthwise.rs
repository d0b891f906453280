//! A depthwise layer or one in pairs of channels, with the sum or the halving pool after it.

use faceloc_tensor::{Conv, Op, Pool};
use serde_json::{Value, json};

use super::operation::{Grid, Operation};
use super::site::{Site, axis_setting};
use super::weights::{Order, Packing};
use crate::program::script::VECTOR_WORK;

/// The rows that a thread computes, which share the rows that it reads.
const STRIP_ROWS: usize = 4;

/// A taller window would make the shader too long to compile.
const TALLEST_WINDOW: usize = 64;

/// The layer at the start of a site, if it is depthwise or in pairs.
pub fn filters_of(site: Site<'_>) -> Option<&Conv> {
    let (Op::Depthwise(conv) | Op::Paired(conv)) = site.op(0)? else {
        return None;
    };
    (conv.rows.kernel <= TALLEST_WINDOW).then_some(conv)
}

/// The variable that `common/depthwise_strip.wgsl` takes.
pub fn strip_setting(conv: &Conv, strip_rows: usize) -> Value {
    json!({
        "rows": axis_setting(conv.rows),
        "columns": axis_setting(conv.columns),
        "is_paired": conv.inputs() == 2,
        "strip_rows": strip_rows,
    })
}

/// About how long a strip of so many rows takes, counted in products.
pub fn strip_work(conv: &Conv, rows: usize) -> usize {
    rows * (2 * VECTOR_WORK + 8 * conv.rows.kernel * conv.columns.kernel)
}

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let conv = filters_of(site)?;
    let pools = matches!(site.op(1), Some(Op::MaxPool(Pool::HALVING)));
    let mut operation = if pools {
        site.operation(2, None)
    } else {
        site.operation_with_sum(1)
    };
    let rows = site.strip_rows(operation.output, STRIP_ROWS >> usize::from(pools));
    let side = if pools { 2 } else { 1 };
    let shader = site
        .shader("layers/depthwise.wgsl", &operation)
        .with("depthwise", strip_setting(conv, side * rows))
        .with("pools", pools);
    operation.add_variant(
        shader,
        Grid::Strips { rows },
        strip_work(conv, side * side * rows),
    );
    Some((operation, vec![Packing::new(conv, Order::Depthwise)]))
}
