//! Lets a batch use the kernels that take one map at a time.

use faceloc_tensor::Size;

use crate::batch::{BatchMaps, Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::{BatchKernel, Kernel, MapKernel, WholeMap, WindowLayer};
use crate::rows::OutputRows;
use crate::team::Team;

/// Any kernel, in the form in which a batch calls it.
pub fn for_batch(kernel: Kernel) -> Box<dyn BatchKernel> {
    match kernel {
        Kernel::Window(layer) => Box::new(WindowOnEachChip(layer)),
        Kernel::Map(kernel) => Box::new(MapOnEachChip(kernel)),
        Kernel::Batch(kernel) => kernel,
    }
}

struct WindowOnEachChip(WindowLayer);

impl BatchKernel for WindowOnEachChip {
    fn reach(&self, input: Size) -> Reach {
        Reach::padded(input, self.0.rows.pad.max(self.0.columns.pad))
    }

    fn run(&self, mut operands: Operands<'_>, team: &mut Team<'_>, _: &mut Buffer) {
        let layer = &self.0;
        assert_eq!(
            layer.kernel.tile().area(),
            1,
            "a larger tile would reach into the margins"
        );
        let columns = 0..operands.shape.size.width as isize;
        let Operands { input, shape, .. } = operands;
        operands.for_each_line(team, |chip, y, pixels, scratch| {
            let y = y as isize;
            let mut output = OutputRows::new(y, columns.clone(), shape.step, [pixels]);
            let span = layer.span(y, columns.clone());
            layer
                .kernel
                .run(&input.rows(chip), &mut output, &span, scratch);
        });
    }
}

struct MapOnEachChip(Box<dyn MapKernel>);

impl BatchKernel for MapOnEachChip {
    fn reach(&self, input: Size) -> Reach {
        Reach::padded(input, 0)
    }

    fn run(&self, mut operands: Operands<'_>, team: &mut Team<'_>, _: &mut Buffer) {
        let Operands {
            input,
            other,
            shape,
            ..
        } = operands;
        operands.for_each_line(team, |chip, y, pixels, _| {
            let all_inputs = std::iter::once(input).chain(other);
            let inputs: Vec<WholeMap<'_>> = all_inputs.map(|maps| whole_map(maps, chip)).collect();
            self.0.run(&inputs, y, 0, pixels, shape.step);
        });
    }
}

fn whole_map(maps: BatchMaps<'_>, chip: usize) -> WholeMap<'_> {
    WholeMap {
        values: &maps.values[maps.shape.at(chip, 0, 0)..],
        size: maps.shape.size,
        step: maps.shape.step,
        pitch: maps.shape.pitch(),
    }
}
