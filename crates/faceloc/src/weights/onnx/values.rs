//! What a name in an ONNX graph stands for, and the nodes after a head's last layer, which only rearrange its map.

use faceloc_tensor::Map;

use super::attributes::Attributes;
use super::proto::TensorProto;

pub enum Value {
    Constant(TensorProto),
    View(View),
    /// A part of a shape, as exporters compute one for a reshape. `None` is a side that depends on the image.
    Sides(Vec<Option<i64>>),
}

/// A layer's map, as later nodes have arranged it.
#[derive(Clone, Copy)]
pub struct View {
    pub map: Map,
    pub channels: usize,
    pub order: Order,
    pub sigmoid: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// By channel, row and column.
    Planes,
    /// By row, column and channel.
    Pixels,
    /// By cell and channel.
    Cells,
}

/// No shape has more sides.
const MOST_SIDES: usize = 8;

impl Value {
    /// A map that a layer can read.
    pub fn plain(&self) -> Result<View, String> {
        match *self {
            Self::View(
                view @ View {
                    order: Order::Planes,
                    sigmoid: false,
                    ..
                },
            ) => Ok(view),
            _ => Err("its input is not the image or a layer's result".into()),
        }
    }

    pub fn constant(&self) -> Result<&TensorProto, String> {
        let Self::Constant(tensor) = self else {
            return Err("its weights or scales are not constants".into());
        };
        Ok(tensor)
    }

    fn sides(&self) -> Result<Vec<Option<i64>>, String> {
        match self {
            Self::Sides(sides) => Ok(sides.clone()),
            Self::Constant(tensor)
                if tensor.int64_data.len() + tensor.raw_data.len() / 8 <= MOST_SIDES =>
            {
                Ok(tensor.ints()?.into_iter().map(Some).collect())
            }
            _ => Err("faceloc runs this kind of node only on shapes".into()),
        }
    }
}

/// The result of a node that computes no new map. The batch is one image.
pub fn rearrange(
    op_type: &str,
    attributes: &mut Attributes,
    inputs: &[&Value],
) -> Result<Value, String> {
    match (op_type, inputs) {
        ("Constant", []) => attributes
            .tensor("value")
            .map(Value::Constant)
            .ok_or("its value is not a tensor".into()),
        ("Sigmoid", [Value::View(view)]) if !view.sigmoid => Ok(Value::View(View {
            sigmoid: true,
            ..*view
        })),
        ("Transpose", [Value::View(view)]) if view.order == Order::Planes => {
            if attributes.ints("perm", [3, 2, 1, 0])? != [0, 2, 3, 1] {
                return Err("faceloc transposes only to put the channels last".into());
            }
            Ok(Value::View(View {
                order: Order::Pixels,
                ..*view
            }))
        }
        ("Reshape", [Value::View(view), shape]) if view.order == Order::Pixels => {
            attributes.ignore("allowzero");
            match shape.sides()?[..] {
                [Some(-1..=1), _, Some(last)] if last == view.channels as i64 => {
                    Ok(Value::View(View {
                        order: Order::Cells,
                        ..*view
                    }))
                }
                _ => Err("faceloc reshapes a map only into a list of its cells".into()),
            }
        }
        ("Shape", [map]) => Ok(Value::Sides(vec![
            Some(1),
            Some(map.plain()?.channels as i64),
            None,
            None,
        ])),
        ("Gather", [shape, indices]) => {
            attributes.ignore("axis");
            let sides = shape.sides()?;
            let side = |index: Option<i64>| sides.get(usize::try_from(index?).ok()?).copied();
            let gathered: Option<Vec<_>> = indices.sides()?.into_iter().map(side).collect();
            gathered
                .map(Value::Sides)
                .ok_or("its index is outside the shape".into())
        }
        ("Unsqueeze", [shape, ..]) => {
            attributes.ignore("axes");
            shape.sides().map(Value::Sides)
        }
        ("Concat", parts) => {
            attributes.ignore("axis");
            let sides = parts
                .iter()
                .map(|part| part.sides())
                .collect::<Result<Vec<_>, _>>()?
                .concat();
            (sides.len() <= MOST_SIDES)
                .then_some(Value::Sides(sides))
                .ok_or("its shape has too many sides".into())
        }
        (
            "Constant" | "Sigmoid" | "Transpose" | "Reshape" | "Shape" | "Gather" | "Unsqueeze",
            _,
        ) => Err("faceloc runs this kind of node only to arrange a head's output".into()),
        _ => Err(
            "faceloc does not run this kind of node; it runs Conv, Relu, MaxPool, Resize and Add"
                .into(),
        ),
    }
}
