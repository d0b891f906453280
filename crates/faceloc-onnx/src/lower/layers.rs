//! The layers that have been made so far.

use faceloc_tensor::{Activation, Axis, Conv, Map, Op, Size};
use ndarray::Array4;

use crate::budget::Budget;
use crate::network::Layer;
use crate::shapes;
use crate::view::{Dim, Margin, PLANES, View};

/// The most layers, before any are merged. For comparison, IResNet-100 has 255.
const MOST_LAYERS: usize = 4096;
const MOST_CHANNELS: usize = u16::MAX as usize;

/// What is known of a map.
#[derive(Clone, Copy)]
struct Facts {
    channels: usize,
    size: Size,
    is_never_negative: bool,
}

pub struct Layers {
    list: Vec<Layer>,
    /// The facts of each map, the image included.
    maps: Vec<Facts>,
    /// What errors call the node from which the next layers are made.
    pub label: String,
}

impl Layers {
    pub fn new(image: &View) -> Self {
        Self {
            list: Vec::new(),
            maps: vec![Facts {
                channels: image.channels(),
                size: image.size(),
                is_never_negative: false,
            }],
            label: String::new(),
        }
    }

    pub fn into_list(self) -> Vec<Layer> {
        self.list
    }

    pub(super) fn is_never_negative(&self, map: Map) -> bool {
        self.maps[map.0].is_never_negative
    }

    /// Adds a layer that reads some maps.
    pub(super) fn push(&mut self, op: Op, inputs: &[Map]) -> Result<Map, String> {
        let read: Vec<Facts> = inputs.iter().map(|input| self.maps[input.0]).collect();
        let input_channels: Vec<usize> = read.iter().map(|facts| facts.channels).collect();
        let channels = op.channels(&input_channels)?;
        let size = op.output(read[0].size);
        if size.area() == 0 {
            return Err("its input is too small for it".into());
        }
        if self.list.len() >= MOST_LAYERS || channels > MOST_CHANNELS {
            return Err(format!(
                "with it the network has more than {MOST_LAYERS} layers, or a map has more than \
                 {MOST_CHANNELS} channels"
            ));
        }
        shapes::count(&[channels, size.height, size.width])?;

        let is_never_negative = match (&op, op.filters()) {
            (_, Some(conv)) => conv.has_relu(),
            (Op::Add { relu: true }, _) => true,
            _ => read.iter().all(|facts| facts.is_never_negative),
        };
        self.maps.push(Facts {
            channels,
            size,
            is_never_negative,
        });
        self.list.push(Layer {
            label: self.label.clone(),
            op,
            inputs: inputs.into(),
            channels,
            size,
        });
        Ok(Map(self.list.len()))
    }

    /// Adds a layer that reads a view's map without its margins, and gives its result as planes.
    pub(super) fn push_planes(&mut self, op: Op, input: &View) -> Result<View, String> {
        let map = self.push(op, &[input.map])?;
        let Facts { channels, size, .. } = self.maps[map.0];
        let lengths = [input.length(Dim::Batch), channels, size.height, size.width];
        shapes::count(&lengths)?;
        Ok(View::new(map, lengths, PLANES))
    }

    /// Adds a layer that scales and shifts each channel, and then applies an activation. Most of
    /// these are later merged into their neighbours.
    pub(super) fn push_scaling(
        &mut self,
        input: View,
        scale: Vec<f32>,
        shift: Vec<f32>,
        activation: Activation,
        budget: &Budget,
    ) -> Result<View, String> {
        // The layer has a scale, a shift and perhaps a slope for each channel.
        budget.spend::<[f32; 3]>(scale.len())?;
        let input = self.without_margins(input, budget)?;
        let conv = Conv::scale_and_shift(scale, shift, activation);
        let map = self.push(Op::Depthwise(conv), &[input.map])?;
        Ok(View { map, ..input })
    }

    /// The view of a map that has the margins' zeros in it.
    pub fn without_margins(&mut self, mut view: View, budget: &Budget) -> Result<View, String> {
        let [rows, columns] = std::mem::take(&mut view.margins);
        let before = |margin: Margin| Margin { after: 0, ..margin };
        let after = |margin: Margin| Margin {
            before: 0,
            ..margin
        };
        for margins in [[rows, columns].map(before), [rows, columns].map(after)] {
            if margins != [Margin::default(); 2] {
                let copy = one_sided_padding(view.channels(), margins, budget)?;
                view.map = self.push(Op::Depthwise(copy), &[view.map])?;
            }
        }
        Ok(view)
    }
}

/// Filters that copy a map, and add zeros on at most one side of each axis.
fn one_sided_padding(
    channels: usize,
    margins: [Margin; 2],
    budget: &Budget,
) -> Result<Conv, String> {
    let [rows, columns] = margins.map(|margin| Axis::new(margin.total() + 1, 1, margin.total()));
    budget.spend::<f32>(shapes::count(&[channels, rows.kernel, columns.kernel])?)?;
    let copied_tap = margins.map(|margin| margin.after);
    let shape = (channels, 1, rows.kernel, columns.kernel);
    let weight = |(_, _, row, column)| f32::from([row, column] == copied_tap);
    Ok(Conv {
        weights: Array4::from_shape_fn(shape, weight),
        bias: vec![0.0; channels],
        rows,
        columns,
        activation: Activation::None,
    })
}
