//! What a name in an ONNX graph stands for, and the nodes that compute no new map.
//!
//! Such nodes come after a head's last layer. They rearrange its map, or work out the shape for
//! that.

use faceloc_tensor::Map;

use super::attributes::Attributes;
use super::proto::TensorProto;

/// The most sides that a shape may have.
const MOST_SIDES: usize = 8;

/// The order of axes that a transpose has by default, and the one that puts the channels last.
const REVERSED: [i64; 4] = [3, 2, 1, 0];
const CHANNELS_LAST: [i64; 4] = [0, 2, 3, 1];

/// The length of one side of a shape, unless that depends on the image.
type Side = Option<i64>;

pub enum Value {
    Constant(TensorProto),
    View(View),
    /// Some sides of a shape, as exporters compute them for a reshape.
    Sides(Vec<Side>),
}

/// A layer's map, as later nodes have arranged it.
#[derive(Clone, Copy)]
pub struct View {
    pub map: Map,
    pub channels: usize,
    pub order: Order,
    pub sigmoid: bool,
}

/// The order of a map's values.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// By channel, row and column.
    Planes,
    /// By row, column and channel.
    Pixels,
    /// By cell and channel.
    Cells,
}

impl View {
    /// A map as its layer makes it.
    pub fn plain(map: Map, channels: usize) -> Self {
        Self {
            map,
            channels,
            order: Order::Planes,
            sigmoid: false,
        }
    }
}

impl Value {
    /// The map that this is, if a layer can read it.
    pub fn plain(&self) -> Result<View, String> {
        match *self {
            Self::View(view) if view.order == Order::Planes && !view.sigmoid => Ok(view),
            _ => Err("its input is not the image or a layer's result".into()),
        }
    }

    pub fn constant(&self) -> Result<&TensorProto, String> {
        let Self::Constant(tensor) = self else {
            return Err("its weights or scales are not constants".into());
        };
        Ok(tensor)
    }

    fn sides(&self) -> Result<Vec<Side>, String> {
        match self {
            Self::Sides(sides) => Ok(sides.clone()),
            Self::Constant(tensor) if tensor.int_count() <= MOST_SIDES => {
                Ok(tensor.ints()?.into_iter().map(Some).collect())
            }
            _ => Err("faceloc runs this kind of node only on shapes".into()),
        }
    }
}

/// The result of a node that computes no new map. The batch is taken to be one image.
pub fn rearrange(
    op_type: &str,
    attributes: &mut Attributes,
    inputs: &[&Value],
) -> Result<Value, String> {
    match (op_type, inputs) {
        ("Constant", []) => {
            let tensor = attributes
                .tensor("value")
                .ok_or("its value is not a tensor")?;
            Ok(Value::Constant(tensor))
        }
        ("Sigmoid", [Value::View(view)]) if !view.sigmoid => Ok(Value::View(View {
            sigmoid: true,
            ..*view
        })),
        ("Transpose", [Value::View(view)]) if view.order == Order::Planes => {
            transpose(attributes, *view)
        }
        ("Reshape", [Value::View(view), shape]) if view.order == Order::Pixels => {
            reshape(attributes, *view, shape)
        }
        ("Shape", [map]) => {
            let channels = map.plain()?.channels as i64;
            Ok(Value::Sides(vec![Some(1), Some(channels), None, None]))
        }
        ("Gather", [shape, indices]) => gather(attributes, shape, indices),
        ("Unsqueeze", [shape, ..]) => {
            attributes.ignore("axes");
            Ok(Value::Sides(shape.sides()?))
        }
        ("Concat", parts) => concat(attributes, parts),
        (
            "Constant" | "Sigmoid" | "Transpose" | "Reshape" | "Shape" | "Gather" | "Unsqueeze",
            _,
        ) => Err("faceloc runs this kind of node only to arrange a head's output".into()),
        _ => {
            let cause = "faceloc does not run this kind of node; \
                         it runs Conv, Relu, MaxPool, Resize and Add";
            Err(cause.into())
        }
    }
}

fn transpose(attributes: &mut Attributes, mut view: View) -> Result<Value, String> {
    if attributes.ints("perm", REVERSED)? != CHANNELS_LAST {
        return Err("faceloc transposes only to put the channels last".into());
    }
    view.order = Order::Pixels;
    Ok(Value::View(view))
}

fn reshape(attributes: &mut Attributes, mut view: View, shape: &Value) -> Result<Value, String> {
    attributes.ignore("allowzero");
    // The batch of one may also be given as "whatever is left" (-1), or as "unchanged" (0).
    let is_list_of_cells = match shape.sides()?[..] {
        [Some(-1..=1), _cells, Some(channels)] => channels == view.channels as i64,
        _ => false,
    };
    if !is_list_of_cells {
        return Err("faceloc reshapes a map only into a list of its cells".into());
    }
    view.order = Order::Cells;
    Ok(Value::View(view))
}

fn gather(attributes: &mut Attributes, shape: &Value, indices: &Value) -> Result<Value, String> {
    attributes.ignore("axis");
    let sides = shape.sides()?;
    let side_at = |index: Side| sides.get(usize::try_from(index?).ok()?).copied();
    let mut gathered = Vec::new();
    for index in indices.sides()? {
        gathered.push(side_at(index).ok_or("its index is outside the shape")?);
    }
    Ok(Value::Sides(gathered))
}

fn concat(attributes: &mut Attributes, parts: &[&Value]) -> Result<Value, String> {
    attributes.ignore("axis");
    let mut sides = Vec::new();
    for part in parts {
        sides.extend(part.sides()?);
    }
    if sides.len() > MOST_SIDES {
        return Err("its shape has too many sides".into());
    }
    Ok(Value::Sides(sides))
}
