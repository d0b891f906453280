//! Chooses a kernel for every layer, and puts conversions where two kernels differ in their
//! layouts. Nothing here touches the card, so this also tells whether a tier supports a graph.

use std::ops::Range;

use faceloc_gpu::{FlatGraph, MapChannels, Part};
use faceloc_tensor::Map;

use crate::problem::{Problem, Result};
use crate::program::maps::MapLayout;
use crate::program::ops::{self, Load, Site, Target};

/// One of the graph's maps in one layout. A map that is converted has a buffer for each layout.
pub struct Buffer {
    pub map: Map,
    pub channels: usize,
    pub layout: MapLayout,
}

/// Some channels of a buffer in f32.
pub struct BufferChannels {
    pub buffer: usize,
    pub channels: Range<usize>,
}

/// Computes one buffer from others, which are all given by their numbers.
pub struct Compute<K> {
    pub part: Part,
    pub kernel: K,
    pub inputs: Vec<usize>,
    pub output: usize,
}

/// Lists the cells of one head.
pub struct ReadOut {
    pub head: usize,
    pub scores: BufferChannels,
    pub details: Option<BufferChannels>,
}

/// A step whose kernel, if it has one, is a `K`.
pub enum Step<K> {
    Compute(Compute<K>),
    ReadOut(ReadOut),
}

/// The steps for a graph, before their kernels are loaded. Buffer 0 is the first map.
pub struct Choices<'a> {
    graph: &'a FlatGraph<'a>,
    target: Target,
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step<Load<'a>>>,
}

impl<K> Step<K> {
    /// The buffers that the step reads or writes.
    pub fn buffers(&self) -> Vec<usize> {
        match self {
            Self::Compute(step) => [&step.inputs[..], &[step.output]].concat(),
            Self::ReadOut(step) => {
                let parts = std::iter::once(&step.scores).chain(&step.details);
                parts.map(|part| part.buffer).collect()
            }
        }
    }
}

/// Chooses the steps for a graph whose first map is made in the layout `first`. The error names the
/// first layer that no kernel takes.
pub fn choose<'a>(
    graph: &'a FlatGraph<'a>,
    target: Target,
    first: MapLayout,
) -> Result<Choices<'a>> {
    let mut choices = Choices {
        graph,
        target,
        buffers: Vec::new(),
        steps: Vec::new(),
    };
    choices.add_buffer(Map::FIRST, first);
    let mut done = 0;
    loop {
        choices.read_out_heads_that_end_at(Map(done))?;
        if done == graph.layers.len() {
            return Ok(choices);
        }
        done += choices.compute_layers_after(done)?;
    }
}

impl<'a> Choices<'a> {
    /// Adds the step for the next layers, and returns how many it computes.
    fn compute_layers_after(&mut self, done: usize) -> Result<usize> {
        let site = Site::new(self.target, self.graph, done, |map| {
            self.as_made(map).1.clone()
        });
        let layers = &self.graph.layers[done..];
        let Some(found) = ops::first_match(&site) else {
            return Err(Problem::new(format!(
                "has no kernel for this model's {}: {}",
                layers[0].part, layers[0].op
            )));
        };
        let part = layers[0].part.through(layers[found.layers - 1].part);
        let mut inputs = Vec::new();
        for (&(map, _), layout) in site.inputs.iter().zip(&found.reads) {
            inputs.push(self.in_layout(map, layout, part)?);
        }
        let output = self.add_buffer(site.output(found.layers), found.writes);
        self.add_step(part, found.load, inputs, output);
        Ok(found.layers)
    }

    /// A head is read out as soon as its last map is made, so that its memory comes free.
    fn read_out_heads_that_end_at(&mut self, map: Map) -> Result<()> {
        for readout in &self.graph.readouts {
            if readout.maps().max() != Some(map) {
                continue;
            }
            let scores = self.in_f32(&readout.scores)?;
            let details = match &readout.details {
                Some(details) => Some(self.in_f32(details)?),
                None => None,
            };
            self.steps.push(Step::ReadOut(ReadOut {
                head: readout.head,
                scores,
                details,
            }));
        }
        Ok(())
    }

    /// The scan reads any layout whose values are f32.
    fn in_f32(&mut self, part: &MapChannels) -> Result<BufferChannels> {
        let (_, made) = self.as_made(part.map);
        let layout = if made.is_f32() {
            made.clone()
        } else {
            self.general_layout(part.map).in_f32()
        };
        Ok(BufferChannels {
            buffer: self.in_layout(part.map, &layout, Part::Candidates)?,
            channels: part.channels.clone(),
        })
    }

    /// The buffer that holds a map in this layout. If there is none yet, this adds the conversions
    /// that make one, which count toward `part`.
    fn in_layout(&mut self, map: Map, layout: &MapLayout, part: Part) -> Result<usize> {
        let serves = |buffer: &Buffer| buffer.map == map && buffer.layout.serves(layout);
        if let Some(buffer) = self.buffers.iter().position(serves) {
            return Ok(buffer);
        }
        let part = if map == Map::FIRST {
            Part::Pyramid
        } else {
            part
        };
        let general = self.general_layout(map);
        let input = self.graph.input;
        let (mut from, made) = self.as_made(map);
        let mut kernel = ops::conversion(made, layout, &general, input);
        if kernel.is_none() && *layout != general {
            from = self.in_layout(map, &general, part)?;
            kernel = ops::conversion(&general, layout, &general, input);
        }
        let Some(kernel) = kernel else {
            return Err(Problem::new(format!(
                "cannot convert the input of this model's {part}"
            )));
        };
        let output = self.add_buffer(map, layout.clone());
        self.add_step(part, kernel, vec![from], output);
        Ok(output)
    }

    /// The number and the layout of the buffer in which a map was made.
    fn as_made(&self, map: Map) -> (usize, &MapLayout) {
        let number = self.buffers.iter().position(|buffer| buffer.map == map);
        // Only the maps inside a chain are never stored, and nothing else reads those.
        let number = number.expect("a map is made before it is read");
        (number, &self.buffers[number].layout)
    }

    fn general_layout(&self, map: Map) -> MapLayout {
        MapLayout::pixels(self.target.element, self.graph.channels(map))
    }

    fn add_buffer(&mut self, map: Map, layout: MapLayout) -> usize {
        self.buffers.push(Buffer {
            map,
            channels: self.graph.channels(map),
            layout,
        });
        self.buffers.len() - 1
    }

    fn add_step(&mut self, part: Part, kernel: Load<'a>, inputs: Vec<usize>, output: usize) {
        self.steps.push(Step::Compute(Compute {
            part,
            kernel,
            inputs,
            output,
        }));
    }
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::{Graph, KernelChoice, testing};

    use super::*;
    use crate::driver::Version;
    use crate::kernels::{Element, Tier};
    use crate::program::source::Source;

    const TIERS: [(Tier, Element); 6] = [
        (Tier::Sm90, Element::F16),
        (Tier::Sm80, Element::F16),
        (Tier::Sm75, Element::F16),
        (Tier::Sm30, Element::F32),
        (Tier::Cudnn, Element::F16),
        (Tier::Cudnn, Element::F32),
    ];

    /// How many steps compute layers, and how many convert a map.
    fn counts(
        graph: &Graph,
        (tier, element): (Tier, Element),
        kernels: KernelChoice,
    ) -> [usize; 2] {
        let target = Target {
            tier,
            compute: Version(9, 0),
            element,
            kernels,
        };
        let flat = FlatGraph::new(graph, kernels);
        let choices = choose(&flat, target, Source::layout(flat.input, element)).unwrap();
        let mut counts = [0; 2];
        for step in &choices.steps {
            if let Step::Compute(Compute { inputs, output, .. }) = step {
                let converts = choices.buffers[inputs[0]].map == choices.buffers[*output].map;
                counts[usize::from(converts)] += 1;
            }
        }
        counts
    }

    #[test]
    fn the_published_networks_get_their_fused_kernels_and_few_conversions() {
        let mmod = testing::network(&testing::FACE, 0);
        let yunet = testing::separable_graph(64, 0);
        let encoder = testing::residual_graph(150, &testing::ENCODER, 0);
        for tier in TIERS {
            let expected = match tier.0 {
                Tier::Sm90 | Tier::Sm80 | Tier::Sm75 => {
                    vec![(&mmod, [6, 0]), (&yunet, [17, 0]), (&encoder, [39, 1])]
                }
                Tier::Sm30 => vec![(&mmod, [7, 1]), (&yunet, [25, 1]), (&encoder, [40, 1])],
                Tier::Cudnn => vec![(&mmod, [7, 2])],
            };
            for (graph, expected) in expected {
                assert_eq!(
                    counts(graph, tier, KernelChoice::Fastest),
                    expected,
                    "{tier:?}\n{graph}"
                );
            }
        }
    }

    #[test]
    fn without_fused_kernels_each_layer_is_a_step_and_only_the_first_map_is_converted() {
        let graph = testing::separable_graph(64, 0);
        let layers = graph.nodes().len() + 4 * graph.heads().len();
        for tier in [(Tier::Sm80, Element::F16), (Tier::Sm30, Element::F32)] {
            assert_eq!(counts(&graph, tier, KernelChoice::General), [layers, 1]);
        }
    }

    #[test]
    fn every_tier_takes_every_op_on_every_layout() {
        for (layout, seed) in testing::LAYOUTS.into_iter().cycle().zip(0..300) {
            let graph = testing::mixed_graph(layout, seed);
            for tier in TIERS {
                let [fused, _] = counts(&graph, tier, KernelChoice::Fastest);
                let [general, _] = counts(&graph, tier, KernelChoice::General);
                assert!(fused <= general, "{graph}");
            }
        }
    }
}
