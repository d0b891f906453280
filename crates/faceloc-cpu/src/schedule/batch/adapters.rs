//! Lets a batch use the kernels that take one map at a time.

use faceloc_tensor::Size;

use crate::batch::{BatchMaps, Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::{BatchKernel, Kernel, MapKernel, WholeMap, WindowLayer};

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

    fn run(&self, mut operands: Operands<'_>, scratch: &mut Buffer) {
        let layer = &self.0;
        assert_eq!(
            layer.kernel.tile().area(),
            1,
            "a larger tile would reach into the margins"
        );
        let Size { width, height } = operands.shape.size;
        for chip in 0..operands.chips {
            let input = operands.input.rows(chip);
            let mut output = operands.output_rows(chip);
            for y in 0..height as isize {
                let span = layer.span(y, 0..width as isize);
                layer.kernel.run(&input, &mut output, &span, scratch);
            }
        }
    }
}

struct MapOnEachChip(Box<dyn MapKernel>);

impl BatchKernel for MapOnEachChip {
    fn reach(&self, input: Size) -> Reach {
        Reach::padded(input, 0)
    }

    fn run(&self, operands: Operands<'_>, _: &mut Buffer) {
        let shape = operands.shape;
        for chip in 0..operands.chips {
            let all_inputs = std::iter::once(operands.input).chain(operands.other);
            let inputs: Vec<WholeMap<'_>> = all_inputs.map(|maps| whole_map(maps, chip)).collect();
            for y in 0..shape.size.height {
                let row = shape.at(chip, y, 0)..shape.at(chip, y, shape.size.width);
                self.0
                    .run(&inputs, y, 0, &mut operands.output[row], shape.step);
            }
        }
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
