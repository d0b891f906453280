//! A node with the values of its inputs, as the code for its op sees it.

use crate::budget::Budget;
use crate::constant::Constant;
use crate::file::Attributes;
use crate::shapes::{self, MOST_AXES};
use crate::view::View;

/// What a name in a graph stands for.
#[derive(Clone)]
pub enum Value<'a> {
    Constant(Constant<'a>),
    View(View),
}

impl Value<'_> {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Constant(constant) => constant.shape(),
            Self::View(view) => &view.shape,
        }
    }
}

/// Each input is taken once, so that weights which no other node reads are not copied.
pub struct Call<'a, 'b> {
    pub op: &'b str,
    pub opset: i64,
    pub attributes: Attributes<'a>,
    pub inputs: Vec<Option<Value<'a>>>,
    pub budget: &'b Budget,
}

impl<'a> Call<'a, '_> {
    pub fn optional_value(&mut self, place: usize) -> Option<Value<'a>> {
        self.inputs.get_mut(place)?.take()
    }

    pub fn value(&mut self, place: usize) -> Result<Value<'a>, String> {
        self.optional_value(place).ok_or_else(too_few_inputs)
    }

    pub fn view(&mut self, place: usize) -> Result<View, String> {
        match self.value(place)? {
            Value::View(view) => Ok(view),
            Value::Constant(_) => Err(format!("its input {} is not a map", place + 1)),
        }
    }

    pub fn optional_constant(&mut self, place: usize) -> Result<Option<Constant<'a>>, String> {
        match self.optional_value(place) {
            Some(Value::Constant(constant)) => Ok(Some(constant)),
            Some(Value::View(_)) => Err(format!("its input {} is not a constant", place + 1)),
            None => Ok(None),
        }
    }

    pub fn constant(&mut self, place: usize) -> Result<Constant<'a>, String> {
        self.optional_constant(place)?.ok_or_else(too_few_inputs)
    }

    /// A short list of whole numbers, which is an attribute in early opsets and an input in later
    /// ones.
    pub fn ints(&mut self, attribute: &str, place: usize) -> Result<Option<Vec<i64>>, String> {
        let list = match self.optional_constant(place)? {
            Some(constant) => Some(constant.into_ints(self.budget)?),
            None => self.attributes.ints(attribute)?,
        };
        if list.as_ref().is_some_and(|list| list.len() > 2 * MOST_AXES) {
            return Err(format!("its {attribute} has too many values"));
        }
        Ok(list)
    }

    /// As [`Self::ints`], for a list that has to be there.
    pub fn required_ints(&mut self, attribute: &str, place: usize) -> Result<Vec<i64>, String> {
        let list = self.ints(attribute, place)?;
        list.ok_or_else(|| format!("it has no {attribute}"))
    }

    /// One number, which is an attribute in early opsets and an input in later ones.
    pub fn float(&mut self, attribute: &str, place: usize) -> Result<Option<f32>, String> {
        let Some(constant) = self.optional_constant(place)? else {
            return self.attributes.float(attribute);
        };
        match constant.into_floats(self.budget)?[..] {
            [] => Ok(None),
            [value] => Ok(Some(value)),
            _ => Err(format!("its {attribute} is not one number")),
        }
    }

    /// The attribute `axis`, for a tensor with `rank` axes.
    pub fn axis(&mut self, default: i64, rank: usize) -> Result<usize, String> {
        shapes::index(self.attributes.int("axis")?.unwrap_or(default), rank)
    }
}

fn too_few_inputs() -> String {
    "it has too few inputs".into()
}
