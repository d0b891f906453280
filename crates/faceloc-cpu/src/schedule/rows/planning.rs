//! Cuts a graph into passes, and has the chooser pack their kernels.

use std::ops::Range;

use faceloc_tensor::{Activation, Axis, Conv, Graph, Group, Head, Layout, Map, Op, Size, fuse};
use ndarray::Array4;

use super::blank;
use super::head::PackedHead;
use super::pass::{CanvasLayers, Origin, Pass, Sink};
use crate::kernels::{Chooser, Chosen, Kernel, Site, Usage, WindowLayer, choose, choose_windows};
use crate::rows::RowLayout;
use crate::schedule::timing::Phase;
use crate::simd::Simd;

/// A profile lists the layers of a graph that has at most this many, and otherwise their kinds.
const MOST_LISTED_LAYERS: usize = 16;

/// A pass ends at the next chance once its layers have more weights than these.
const MOST_PASS_WEIGHTS: usize = 32 << 10;

/// A layer whose sums have at most so many terms is multiplied in bf16 only if it has this many
/// products for each pixel of the image.
const FEW_TERMS: usize = 64;
const LEAST_PRODUCTS_FOR_BF16: usize = 20;
const TYPICAL_IMAGE: Size = Size::new(1024, 1024);

/// A graph as passes, in the order in which they run.
pub struct Passes {
    pub list: Vec<Pass>,
    /// The nodes that are streamed together, for the memory plan.
    pub groups: Vec<Group>,
    /// For each map, the floats in a pixel if the map is stored, and otherwise 0.
    pub stored_steps: Vec<usize>,
}

/// The part of a pass that comes before its sink.
struct Trunk<'g> {
    origin: Origin,
    first: Map,
    layers: Vec<WindowLayer>,
    /// The ops that the layers compute.
    ops: Vec<&'g Op>,
    phases: Vec<Phase>,
    /// How the result of the last layer is laid out.
    layout: RowLayout,
    /// Whether that layer can give words instead.
    can_give_words: bool,
}

struct Planner<'g, S> {
    simd: S,
    graph: &'g Graph,
    chooser: Chooser<'g>,
    /// The size of each map for [`TYPICAL_IMAGE`].
    typical_sizes: Vec<Size>,
    passes: Passes,
}

impl Passes {
    pub fn new<S: Simd>(simd: S, graph: &Graph, chooser: Chooser<'_>) -> Self {
        let passes = Self {
            list: Vec::new(),
            groups: Vec::new(),
            stored_steps: vec![0; graph.nodes().len() + 1],
        };
        let mut planner = Planner {
            simd,
            graph,
            chooser,
            typical_sizes: graph.sizes(TYPICAL_IMAGE),
            passes,
        };
        if !graph.only_dense_layers_read_the_pixels() {
            planner.store_first_map();
        }
        for run in fuse(graph) {
            planner.add_run(run.nodes);
        }
        planner.passes
    }
}

impl<'g, S: Simd> Planner<'g, S> {
    /// Only dense kernels can read three floats for a pixel. For the others, a layer that changes
    /// nothing first widens each pixel to a whole vector.
    fn store_first_map(&mut self) {
        let mut trunk = self.reading(Map::FIRST);
        trunk.layers = self.pack_windows(&[identity()], trunk.layout, Usage::Trunk);
        trunk.phases = vec![Phase::Copies];
        self.store(Map::FIRST, trunk);
    }

    /// Adds the passes for nodes of which each is the only reader of the one before. A kernel that
    /// needs whole maps ends one pass, and starts the next.
    fn add_run(&mut self, run: Range<usize>) {
        let nodes = self.graph.nodes();
        let ops: Vec<&'g Op> = nodes[run.clone()].iter().map(|node| &node.op).collect();
        let mut trunk = self.reading(nodes[run.start].inputs[0]);
        let mut pass_start = run.start;
        let mut next = run.start;
        while next < run.end {
            if self.ends_before(&trunk, ops[next - run.start]) {
                self.finish(pass_start..next, trunk);
                trunk = self.reading(Map(next));
                pass_start = next;
            }
            let site = Site {
                ops: &ops[next - run.start..],
                input: trunk.layout,
                may_get_words: trunk.can_give_words,
                usage: self.usage(Map(next + 1)),
            };
            let Chosen {
                kernel,
                ops: fused,
                reads_words,
                can_give_words,
            } = choose(self.simd, &site, self.chooser_at(next));
            let group = Group {
                nodes: next..next + fused,
            };
            match kernel {
                Kernel::Window(layer) => {
                    trunk.layout = RowLayout::Interleaved(layer.kernel.channels());
                    if let Some(before) = trunk.layers.last_mut() {
                        before.gives_words = reads_words;
                    }
                    trunk.can_give_words = can_give_words;
                    trunk.layers.push(layer);
                    trunk.ops.extend(&ops[next - run.start..][..fused]);
                    trunk.phases.push(self.phase(group.nodes.clone()));
                }
                Kernel::Map(kernel) => {
                    if pass_start < next {
                        self.finish(pass_start..next, trunk);
                        pass_start = next;
                    }
                    let step = self.whole_vectors(group.output());
                    let inputs = group.inputs(self.graph).collect();
                    let origin = Origin::Computed {
                        kernel,
                        inputs,
                        step,
                    };
                    trunk = Trunk::new(origin, group.output(), RowLayout::Interleaved(step));
                }
                Kernel::Batch(_) => unreachable!("a kernel for batches is chosen only for a batch"),
            }
            next = group.nodes.end;
        }
        self.finish(pass_start..run.end, trunk);
    }

    /// Whether a pass should store its result before `op`. Its weights would otherwise leave the
    /// cache from one row to the next, and threads would repeat its layers in the margins of `op`.
    /// A pass over a canvas goes on, since only one that stores nothing can skip the empty parts.
    fn ends_before(&self, trunk: &Trunk<'g>, op: &Op) -> bool {
        let filters = trunk.ops.iter().filter_map(|op| op.filters());
        let weights: usize = filters.map(|conv| conv.weights.len()).sum();
        let has_margins = op.filters().is_some_and(|conv| conv.rows.kernel > 1);
        has_margins && weights > MOST_PASS_WEIGHTS && !self.is_pyramid()
    }

    /// Late layers with few weights stay in f32. They take little time, and their rounding would
    /// move boxes as much as that of all the others.
    fn chooser_at(&self, node: usize) -> Chooser<'g> {
        let later_nodes = self.graph.nodes().iter().enumerate().skip(node);
        let mut dense_layers = later_nodes.filter_map(|(number, node)| match &node.op {
            Op::Conv(conv) => Some((conv, self.typical_sizes[number + 1].area())),
            _ => None,
        });
        let is_late_and_small = |(conv, cells): (&Conv, usize)| {
            let weights = conv.weights.len();
            weights <= FEW_TERMS * conv.outputs()
                && weights * cells < LEAST_PRODUCTS_FOR_BF16 * TYPICAL_IMAGE.area()
        };
        if dense_layers.next().is_none_or(is_late_and_small) {
            return Chooser {
                bf16: None,
                ..self.chooser
            };
        }
        self.chooser
    }

    /// A trunk with no layers yet, which reads a map that is stored or else is the first.
    fn reading(&self, map: Map) -> Trunk<'g> {
        match self.passes.stored_steps[map.0] {
            0 if self.is_pyramid() => Trunk::new(Origin::Pixels, map, RowLayout::Planar),
            0 => Trunk::new(Origin::Pixels, map, RowLayout::Interleaved(3)),
            step => Trunk::new(Origin::Stored(map), map, RowLayout::Interleaved(step)),
        }
    }

    /// Streams the result of `nodes` straight into its head if nothing else reads it, and otherwise
    /// stores it.
    fn finish(&mut self, nodes: Range<usize>, trunk: Trunk<'g>) {
        let group = Group { nodes };
        let map = group.output();
        self.passes.groups.push(group);
        match self.only_head(map) {
            Some((number, head)) => self.read_out(number, head, trunk),
            None => self.store(map, trunk),
        }
    }

    /// Adds the pass that stores a map, and one pass for each head that reads it.
    fn store(&mut self, map: Map, trunk: Trunk<'g>) {
        self.add_pass(trunk, Sink::Store(map));
        self.passes.stored_steps[map.0] = self.whole_vectors(map);
        for (number, head) in heads_on(self.graph, map) {
            self.read_out(number, head, self.reading(map));
        }
    }

    fn read_out(&mut self, number: u8, head: &'g Head, mut trunk: Trunk<'g>) {
        let mut detail_layers = self.pack_windows(&head.details, trunk.layout, Usage::Details);
        align_tiles(&mut detail_layers);
        trunk
            .layers
            .extend(self.pack_windows(&head.scores, trunk.layout, Usage::Scores));
        trunk.ops.extend(&head.scores);
        let head = PackedHead {
            number,
            score_channels: self.graph.score_channels(head),
            detail_channels: head.detail_channels(),
            detail_layers,
        };
        self.add_pass(trunk, Sink::Head(head));
    }

    fn add_pass(&mut self, mut trunk: Trunk<'g>, sink: Sink) {
        align_tiles(&mut trunk.layers);
        let on_canvas = self.canvas_layers(&trunk);
        self.passes.list.push(Pass {
            origin: trunk.origin,
            first: trunk.first,
            layers: trunk.layers,
            trunk_phases: trunk.phases,
            sink,
            on_canvas,
        });
    }

    /// Packs convolutions that follow each other.
    fn pack_windows(&self, ops: &[Op], input: RowLayout, usage: Usage) -> Vec<WindowLayer> {
        let ops: Vec<&Op> = ops.iter().collect();
        choose_windows(self.simd, &ops, input, usage, self.chooser)
    }

    fn canvas_layers(&self, trunk: &Trunk<'g>) -> Option<CanvasLayers> {
        let reads_canvas = self.is_pyramid() && matches!(trunk.origin, Origin::Pixels);
        let mut convs = Vec::new();
        for op in &trunk.ops {
            let Op::Conv(conv) = op else { return None };
            convs.push(conv);
        }
        (reads_canvas && convs.len() == trunk.layers.len()).then(|| CanvasLayers {
            blank_values: blank::values(&convs, &trunk.layers),
            work: convs.iter().map(|conv| conv.weights.len()).collect(),
        })
    }

    /// How the node that makes `map` is used.
    fn usage(&self, map: Map) -> Usage {
        match self.only_head(map) {
            Some((_, head)) if head.is_plain() => Usage::Scores,
            _ => Usage::Trunk,
        }
    }

    /// The head that is a map's only reader, if it has one, with its number.
    fn only_head(&self, map: Map) -> Option<(u8, &'g Head)> {
        if self.graph.readers(map) != 1 {
            return None;
        }
        heads_on(self.graph, map).next()
    }

    fn phase(&self, fused: Range<usize>) -> Phase {
        let nodes = self.graph.nodes();
        let is_dense = |node: usize| matches!(nodes[node].op, Op::Conv(_));
        if nodes.len() <= MOST_LISTED_LAYERS {
            Phase::Layer(fused.start + 1)
        } else if is_dense(fused.start) {
            Phase::DenseLayers
        } else if is_dense(fused.end - 1) {
            Phase::SeparableLayers
        } else {
            Phase::OtherLayers
        }
    }

    /// The floats in a pixel of a map, rounded up to whole vectors.
    fn whole_vectors(&self, map: Map) -> usize {
        self.graph.channels(map).next_multiple_of(S::LANES)
    }

    fn is_pyramid(&self) -> bool {
        self.graph.input().layout == Layout::Pyramid
    }
}

impl Trunk<'_> {
    fn new(origin: Origin, first: Map, layout: RowLayout) -> Self {
        Self {
            origin,
            first,
            layers: Vec::new(),
            ops: Vec::new(),
            phases: Vec::new(),
            layout,
            can_give_words: false,
        }
    }
}

fn heads_on(graph: &Graph, map: Map) -> impl Iterator<Item = (u8, &Head)> {
    (0..=u8::MAX)
        .zip(graph.heads())
        .filter(move |(_, head)| head.from == map)
}

/// A layer that gives red, green and blue as they are.
fn identity() -> Op {
    let axis = Axis::new(1, 1, 0);
    Op::Conv(Conv {
        weights: Array4::from_shape_fn((3, 3, 1, 1), |(output, input, ..)| {
            f32::from(output == input)
        }),
        bias: vec![0.0; 3],
        rows: axis,
        columns: axis,
        activation: Activation::None,
    })
}

/// Starts each layer's tiles where the reads of the next layer's tiles start. Otherwise every layer
/// would round up the margin of a band or a window once more.
pub fn align_tiles(layers: &mut [WindowLayer]) {
    for index in (1..layers.len()).rev() {
        let next = &layers[index];
        let first_row = next.rows.reads(next.first_row..next.first_row + 1).start;
        let first_column = next
            .columns
            .reads(next.first_column..next.first_column + 1)
            .start;
        layers[index - 1].first_row = first_row;
        layers[index - 1].first_column = first_column;
    }
}
