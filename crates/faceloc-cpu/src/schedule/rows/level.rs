//! One first map of a graph, which is a level or the canvas of a pyramid, and the maps that are
//! stored for it.

use std::ops::Range;

use faceloc_tensor::{Graph, Map, MemoryPlan, Size};

use super::blank;
use super::leg::{FirstMap, Leg, LegSink, LegSource};
use super::pass::{Origin, Pass, Sink};
use super::planning::Passes;
use super::route::{Blank, Route};
use super::stored::{StoredMap, StoredShape};
use crate::schedule::store::Readable;
use crate::schedule::timing::Clock;
use crate::simd::Simd;

pub struct Level<'a, S: Simd> {
    /// It is 0 for a canvas.
    number: u8,
    first_map: FirstMap<'a, S>,
    /// The shape of each map of the graph. One that is not stored has a step of 0.
    shapes: Vec<StoredShape>,
    plan: MemoryPlan,
    clock: Clock,
}

impl<'a, S: Simd> Level<'a, S> {
    pub fn new(
        graph: &Graph,
        passes: &Passes,
        number: u8,
        (first_map, size): (FirstMap<'a, S>, Size),
        clock: Clock,
    ) -> Self {
        let steps = passes.stored_steps.iter();
        let shape = |(size, &step)| StoredShape { size, step };
        let shapes: Vec<_> = graph
            .sizes(size)
            .into_iter()
            .zip(steps)
            .map(shape)
            .collect();
        Self {
            number,
            first_map,
            plan: MemoryPlan::new(graph, &passes.groups, |map| shapes[map.0].floats()),
            shapes,
            clock,
        }
    }

    /// The floats that its stored maps take.
    pub fn floats(&self) -> usize {
        self.plan.total
    }

    /// The way through some `layers` of a pass.
    fn route<'p>(&self, pass: &'p Pass, layers: Range<usize>) -> Route<'p> {
        let from_start = Route::new(&pass.layers[..layers.end], self.shapes[pass.first.0].size);
        let mut route = Route::new(&pass.layers[layers.clone()], from_start.sizes[layers.start]);
        route.clock = self.clock;
        if layers.end == pass.layers.len() {
            route.fork = pass.fork(layers.start);
        }
        if let (Some(known), FirstMap::Canvas(pyramid)) = (&pass.on_canvas, self.first_map)
            && route.output().area() > 0
        {
            let mut columns = blank::columns(pyramid.plan(), from_start.layers, &from_start.sizes);
            route.blank = Some(Blank {
                values: &known.blank_values[layers.clone()],
                columns: columns.split_off(layers.start),
            });
        }
        route
    }

    /// The sizes of the maps from the start of a pass to that after so many `layers`.
    pub fn sizes(&self, pass: &Pass, layers: usize) -> Vec<Size> {
        Route::new(&pass.layers[..layers], self.shapes[pass.first.0].size).sizes
    }

    /// The shape of the map after so many `layers` of a pass.
    pub fn shape_after(&self, pass: &Pass, layers: usize) -> StoredShape {
        StoredShape {
            size: self.sizes(pass, layers)[layers],
            step: pass.layers[layers - 1].pixel_step(),
        }
    }

    /// The leg through some `layers` of a pass, and the floats that it writes. A leg that starts or
    /// ends within its pass finds or leaves its map in `halfway`.
    pub fn leg<'l>(
        &'l self,
        pass: &'l Pass,
        layers: Range<usize>,
        store: &'l mut [f32],
        halfway: &'l mut [f32],
    ) -> (Leg<'l, S>, &'l mut [f32]) {
        let written = pass.stored().map_or(0..0, |map| self.plan.place(map));
        let (readable, stored_result) = Readable::split(store, written);
        let whole_leg = Leg {
            level: self.number,
            route: self.route(pass, layers.clone()),
            phases: &pass.trunk_phases[layers.start..layers.end.min(pass.trunk_phases.len())],
            source: self.source(pass, readable),
            sink: match &pass.sink {
                Sink::Store(map) => LegSink::Store(self.shapes[map.0]),
                Sink::Head(head) => LegSink::Head(head),
            },
        };
        if layers.end < pass.layers.len() {
            let sink = LegSink::Store(self.shape_after(pass, layers.end));
            return (Leg { sink, ..whole_leg }, halfway);
        }
        if layers.start > 0 {
            let source = LegSource::Stored(StoredMap {
                shape: self.shape_after(pass, layers.start),
                floats: halfway,
            });
            return (
                Leg {
                    source,
                    ..whole_leg
                },
                stored_result,
            );
        }
        (whole_leg, stored_result)
    }

    fn source<'l>(&'l self, pass: &'l Pass, readable: Readable<'l>) -> LegSource<'l, S> {
        let stored = |map: Map| StoredMap {
            shape: self.shapes[map.0],
            floats: readable.get(self.plan.place(map)),
        };
        match &pass.origin {
            Origin::Pixels => LegSource::First(self.first_map),
            Origin::Stored(map) => LegSource::Stored(stored(*map)),
            Origin::Computed {
                kernel,
                inputs,
                step,
            } => LegSource::Computed {
                kernel: &**kernel,
                inputs: inputs.iter().map(|&map| stored(map).whole()).collect(),
                step: *step,
            },
        }
    }
}
