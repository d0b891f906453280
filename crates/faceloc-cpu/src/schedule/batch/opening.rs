//! The first layers of a separable network, whose maps are too large for a core's cache even for
//! one chip. They are streamed from the pixels like those of an image, and only the last is stored.

use faceloc_tensor::{Graph, Group, Input, Map, Op, Pixels, Region, Size, fuse};

use crate::batch::MapShape;
use crate::kernels::{Chooser, Usage, WindowLayer, choose_windows};
use crate::memory::Shortage;
use crate::reuse::{Loan, ReusePool};
use crate::rows::RowLayout;
use crate::schedule::rows::{PixelRows, Route, Stream, align_tiles, cut_into_tiles};
use crate::shared_floats::SharedFloats;
use crate::simd::Simd;
use crate::team::Team;

/// Two maps of more floats than these do not fit into a core's cache together.
const MOST_CACHED_FLOATS: usize = 256 << 10;

pub struct Opening<S> {
    simd: S,
    input: Input,
    pub group: Group,
    layers: Vec<WindowLayer>,
    streams: ReusePool<Stream>,
}

impl<S: Simd> Opening<S> {
    /// The opening of a graph whose maps have these `sizes`, if it has one.
    pub fn new(simd: S, graph: &Graph, sizes: &[Size], chooser: Chooser<'_>) -> Option<Self> {
        let end = streamed_nodes(graph, sizes)?;
        let ops: Vec<&Op> = graph.nodes()[..end].iter().map(|node| &node.op).collect();
        let pixels = RowLayout::Interleaved(3);
        let mut layers = choose_windows(simd, &ops, pixels, Usage::Trunk, chooser);
        align_tiles(&mut layers);
        Some(Self {
            simd,
            input: graph.input(),
            group: Group { nodes: 0..end },
            layers,
            streams: ReusePool::default(),
        })
    }

    /// Writes one chip's `map` after these layers, and the zeros round it.
    pub fn run(
        &self,
        pixels: Pixels<'_>,
        shape: MapShape,
        map: &mut [f32],
        team: &mut Team<'_>,
    ) -> Result<(), Shortage> {
        let route = Route::new(&self.layers, pixels.size());
        assert_eq!(route.output(), shape.size);
        shape.clear_margins(map);
        let map = SharedFloats::new(map);
        let regions = cut_into_tiles(&self.layers, &route.sizes, team.threads());
        let mut streams = self.streams.lend_many(regions.len(), regions.len());
        let run_region = |(region, stream): (Region, &mut Loan<'_, Stream>)| {
            let Region { rows, columns } = region.clone();
            let place = |y: isize| {
                let start = shape.at(0, y as usize, columns.start as usize);
                // SAFETY: the regions do not overlap.
                unsafe { map.part(start..start + columns.len() * shape.step) }
            };
            let mut source = PixelRows::new(self.simd, pixels, self.input);
            stream
                .get()
                .start(&route, &mut source, region)?
                .store(rows.map(place));
            Ok(())
        };
        let results = team.map(regions.into_iter().zip(&mut streams), run_region);
        results.into_iter().collect()
    }
}

/// How many nodes it takes to get past the large maps, if those nodes are a 3×3 layer on the pixels
/// and then only depthwise and 1×1 layers.
fn streamed_nodes(graph: &Graph, sizes: &[Size]) -> Option<usize> {
    let first_run = fuse(graph).into_iter().next()?.nodes;
    let suits = |node: &usize| match &graph.nodes()[*node].op {
        Op::Conv(conv) if *node == 0 => matches!(conv.square(), Some((3, ..))),
        Op::Conv(conv) => conv.square() == Some((1, 1, 0)),
        Op::Depthwise(_) | Op::Paired(_) => *node > 0,
        _ => false,
    };
    let suited = first_run.take_while(suits).count();
    let is_large = |map: usize| sizes[map].area() * graph.channels(Map(map)) > MOST_CACHED_FLOATS;
    let last_large = (1..suited).rfind(|&map| is_large(map))?;
    // A depthwise layer stays with the 1×1 layer after it, since one kernel may compute both.
    let is_dense = |node: usize| matches!(graph.nodes()[node].op, Op::Conv(_));
    let end = (last_large..suited)
        .find(|&node| is_dense(node))
        .map_or(suited, |node| node + 1);
    (graph.readers(Map::FIRST) == 1).then_some(end)
}
