//! Computes one or two units of 64 channels in f16, with no map stored between them. A doubling and
//! a sum may come before them.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Input, Op};

use super::half_unit_layers::{Ending, Layers};
use crate::driver::Module;
use crate::kernels::args::{ChainMaps, HalfUnitArgs};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    CHAIN_CHUNKS, CHAIN_INPUT_ROWS, CHAIN_MIDDLE_ROWS, CHAIN_ROW_VECTORS, CHAIN_START_PAIRS,
    CHAIN_TEAMS, CHAIN_UNIT_WORDS, HALF_UNIT_THREADS, HALF_UNIT_WIDTH, VECTOR_BYTES,
};
use crate::kernels::{Kernel, WARP};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The ends of the names of the kernels that there are.
const SHAPES: [&str; 6] = [
    "1_c4_stored",
    "1_c4_pooled",
    "1_summed_stored",
    "2_c1_stored",
    "2_c4_stored",
    "2_summed_stored",
];

/// The layers that one launch computes.
#[derive(Clone, Copy)]
struct Chain<'a> {
    /// Whether a doubling and a sum make the first unit's input.
    is_summed: bool,
    first: Layers<'a>,
    second: Option<Layers<'a>>,
}

struct UnitChain {
    kernel: Kernel<HalfUnitArgs, ChainMaps>,
    args: HalfUnitArgs,
    /// How many blocks the card holds at once.
    resident_blocks: usize,
    _weights: Weights,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let (is_summed, ops) = match &site.ops[..] {
        [Op::Upsample, Op::Add { relu: false }, rest @ ..] if site.adds_like_shapes(1) => {
            (true, rest)
        }
        all => (false, all),
    };
    let first = Layers::at(ops)?;
    let second = Layers::at(&ops[first.count()..]);
    let longest_first = [second, None].map(|second| Chain {
        is_summed,
        first,
        second,
    });
    let fits = |chain: &Chain<'_>| chain.has_kernel() && !site.is_result(chain.count());
    let chain = longest_first.into_iter().find(fits)?;

    let reads = vec![MapLayout::pairs(first.pointwise.inputs(), false); 1 + usize::from(is_summed)];
    let mut inputs = site.inputs.iter().zip(&reads);
    let needs_conversion = inputs.any(|((_, stored), wanted)| !stored.serves(wanted));
    if site.input_extent().is_narrower_than(HALF_UNIT_WIDTH) || (is_summed && needs_conversion) {
        return None;
    }
    let writes = MapLayout::pairs(chain.last().pointwise.outputs(), false);
    let input = site.graph.input;
    Some(Match::new(chain.count(), reads, writes, move |module| {
        UnitChain::new(module, chain, input)
    }))
}

impl<'a> Chain<'a> {
    fn units(self) -> impl Iterator<Item = Layers<'a>> {
        std::iter::once(self.first).chain(self.second)
    }

    fn last(self) -> Layers<'a> {
        self.second.unwrap_or(self.first)
    }

    /// How many of a graph's layers these are.
    fn count(self) -> usize {
        2 * usize::from(self.is_summed) + self.units().map(Layers::count).sum::<usize>()
    }

    fn shape(self) -> String {
        let units = self.units().count();
        let sink = self.last().ending.name();
        if self.is_summed {
            return format!("{units}_summed_{sink}");
        }
        format!("{units}_c{}_{sink}", self.first.input_chunks())
    }

    fn has_kernel(self) -> bool {
        self.units()
            .all(|unit| unit.output_chunks() == CHAIN_CHUNKS && unit.has_usual_activation())
            && (self.second.is_none() || self.first.ending == Ending::Stored)
            && (!self.is_summed || self.first.input_chunks() == CHAIN_CHUNKS)
            && SHAPES.contains(&&*self.shape())
    }
}

impl UnitChain {
    fn new(module: &Arc<Module>, chain: Chain<'_>, input: Input) -> Result<Self> {
        let mut packed = chain.first.pack(input);
        let words = packed.len() / CHAIN_CHUNKS / WARP;
        if let Some(second) = chain.second {
            packed.extend(second.pack(input));
            assert_eq!(
                packed.len(),
                (words + CHAIN_UNIT_WORDS) * CHAIN_CHUNKS * WARP
            );
        }
        let weights = Weights::new(module.context(), &packed)?;
        let units = chain.units().count();
        let shared_rows = CHAIN_INPUT_ROWS + (units - 1) * CHAIN_MIDDLE_ROWS;
        let block = Block::of(units * HALF_UNIT_THREADS)
            .sharing(shared_rows * CHAIN_ROW_VECTORS * VECTOR_BYTES);
        Ok(Self {
            kernel: catalog::unit_chain(module, &chain.shape(), block)?,
            args: HalfUnitArgs {
                weights: weights.address(),
                chunks: CHAIN_CHUNKS as i32,
                words: words as i32,
                ..HalfUnitArgs::default()
            },
            resident_blocks: module.context().multiprocessors * CHAIN_TEAMS / units,
            _weights: weights,
        })
    }
}

fn table_entry(work: &Work<'_>, index: usize) -> ChainMaps {
    let mut entry = ChainMaps {
        maps: work.layer_maps(index),
        ..ChainMaps::default()
    };
    // The layers' first input is the map that is doubled, and the other has the units' size.
    if let Some(large) = &work.other {
        entry.small = entry.maps.input;
        entry.small_plane = entry.maps.input_plane;
        entry.maps.input = large.place_of(index);
        entry.maps.input_width = large.size.width as i32;
        entry.maps.input_height = large.size.height as i32;
        entry.maps.input_plane = large.room.width as i32;
    }
    entry.maps.strips = (entry.maps.input_width as usize).div_ceil(HALF_UNIT_WIDTH) as i32;
    entry.maps = entry.maps.of_unit();
    entry
}

impl Operation for UnitChain {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table = entry_for_each_image(work, table_entry);
        let mut tasks = 0;
        for ChainMaps { maps, .. } in &mut table {
            maps.first_task = tasks as i32;
            let in_strip = CHAIN_START_PAIRS + maps.rows().div_ceil(2);
            tasks += maps.strips as usize * in_strip;
        }
        let tasks_of_block = tasks.div_ceil(self.resident_blocks);
        let args = HalfUnitArgs {
            count: table.len() as i32,
            tasks: tasks as i32,
            rows: tasks_of_block as i32,
            ..self.args
        };
        script.launch(
            part,
            &self.kernel,
            [tasks.div_ceil(tasks_of_block), 1],
            &table,
            args,
        );
    }
}
