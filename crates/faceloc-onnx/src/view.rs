//! A tensor that depends on the image: a layer's map, as later nodes have arranged it.
//!
//! Reshaping and transposing move no values. They only change how the view's axes are made of the
//! map's, and the next layer reads the map itself.

use faceloc_tensor::{Map, Size};

use crate::network::Ending;
use crate::shapes::permuted;

/// An axis of a batch of maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dim {
    Batch,
    Channel,
    Row,
    Column,
}

/// The order in which ONNX's convolutions take their axes, and the one with the channels last.
pub const PLANES: [Dim; 4] = [Dim::Batch, Dim::Channel, Dim::Row, Dim::Column];
pub const CELLS: [Dim; 4] = [Dim::Batch, Dim::Row, Dim::Column, Dim::Channel];

/// The zeros before and after a map along one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Margin {
    pub before: usize,
    pub after: usize,
}

impl Margin {
    pub fn total(self) -> usize {
        self.before + self.after
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            before: self.before + other.before,
            after: self.after + other.after,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub map: Map,
    /// The length of each [`Dim`], with the margins.
    pub lengths: [usize; 4],
    /// The shape that the file's nodes see.
    pub shape: Vec<usize>,
    /// The order of the values, from the slowest axis to the fastest. Axes of length 1 do not
    /// count.
    pub order: [Dim; 4],
    /// The zeros around the rows and the columns that no layer has added yet.
    pub margins: [Margin; 2],
    pub ending: Ending,
}

impl View {
    /// A map with four axes in this order.
    pub fn new(map: Map, lengths: [usize; 4], order: [Dim; 4]) -> Self {
        Self {
            map,
            lengths,
            shape: order.map(|dim| lengths[dim as usize]).into(),
            order,
            margins: Default::default(),
            ending: Ending::Plain,
        }
    }

    pub fn length(&self, dim: Dim) -> usize {
        self.lengths[dim as usize]
    }

    pub fn channels(&self) -> usize {
        self.length(Dim::Channel)
    }

    /// The columns and rows, with the margins.
    pub fn size(&self) -> Size {
        Size::new(self.length(Dim::Column), self.length(Dim::Row))
    }

    /// Those of some axes that are longer than 1.
    pub fn long(&self, dims: &[Dim]) -> Vec<Dim> {
        let is_long = |dim: &Dim| self.length(*dim) > 1;
        dims.iter().copied().filter(is_long).collect()
    }

    pub fn has_order(&self, order: [Dim; 4]) -> bool {
        self.long(&self.order) == self.long(&order)
    }

    /// Fails unless this is a batch of planes, which is what a window slides over.
    pub fn require_planes(&self) -> Result<(), String> {
        if self.shape != self.lengths || !self.has_order(PLANES) {
            return Err(format!(
                "its input of shape {:?} is not a map by channel, row and column",
                self.shape
            ));
        }
        Ok(())
    }

    /// For each axis of the shape, the long axes of the map that it is made of.
    pub fn parts(&self) -> Result<Vec<Vec<Dim>>, String> {
        let mut dims = self.long(&self.order).into_iter();
        let mut parts = Vec::new();
        for &side in &self.shape {
            let mut part = Vec::new();
            let mut length = 1;
            while length < side
                && let Some(dim) = dims.next()
            {
                length *= self.length(dim);
                part.push(dim);
            }
            if length != side {
                return Err(format!(
                    "its input of shape {:?} splits an axis of a map, which faceloc does not run",
                    self.shape
                ));
            }
            parts.push(part);
        }
        Ok(parts)
    }

    /// The view with its axes in the order of their old numbers.
    pub fn transposed(mut self, axes: &[usize]) -> Result<Self, String> {
        let long = permuted(&self.parts()?, axes).concat();
        let place = |dim: &Dim| long.iter().position(|other| other == dim);
        self.order.sort_by_key(place);
        self.shape = permuted(&self.shape, axes);
        Ok(self)
    }
}
