//! A constant's shape and values. Those in the file are decoded only when they are needed.

use std::borrow::Cow;
use std::rc::Rc;

use super::element::Element;
use crate::budget::Budget;
use crate::shapes;

/// A copy shares its values with the original.
#[derive(Clone)]
pub struct Constant<'a> {
    shape: Vec<usize>,
    element: Element,
    values: Values<'a>,
}

#[derive(Clone)]
enum Values<'a> {
    /// Little-endian, as in the file.
    Stored(Element, Rc<Cow<'a, [u8]>>),
    Floats(Rc<Vec<f32>>),
    Ints(Rc<Vec<i64>>),
}

impl<'a> Constant<'a> {
    /// Returns `None` unless there are just enough bytes for the shape.
    pub(super) fn stored(
        shape: Vec<usize>,
        element: Element,
        bytes: Cow<'a, [u8]>,
    ) -> Option<Self> {
        let bits = shape.iter().product::<usize>() as u64 * element.bits() as u64;
        (bits.div_ceil(8) == bytes.len() as u64).then(|| Self {
            shape,
            element,
            values: Values::Stored(element, Rc::new(bytes)),
        })
    }

    pub fn of_floats(shape: Vec<usize>, values: Vec<f32>) -> Self {
        Self {
            shape,
            element: Element::F32,
            values: Values::Floats(Rc::new(values)),
        }
    }

    pub fn of_ints(shape: Vec<usize>, values: Vec<i64>) -> Self {
        Self {
            shape,
            element: Element::I64,
            values: Values::Ints(Rc::new(values)),
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn element(&self) -> Element {
        self.element
    }

    /// The same values in another shape, which has as many.
    pub fn reshaped(self, shape: Vec<usize>) -> Self {
        Self { shape, ..self }
    }

    /// The same values as another type, which holds them all and is a float if theirs is one.
    pub fn retyped(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// The values, of whatever type, as floats.
    pub fn into_floats(self, budget: &Budget) -> Result<Vec<f32>, String> {
        let count = self.count();
        match self.values {
            Values::Stored(element, bytes) => {
                let mut list = budget.allocate(count)?;
                element.decode_floats(&bytes, count, &mut list);
                Ok(list)
            }
            Values::Floats(list) => owned(list, budget),
            Values::Ints(list) => budget.collect(count, list.iter().map(|&value| value as f32)),
        }
    }

    /// The values, which have to be whole numbers.
    pub fn into_ints(self, budget: &Budget) -> Result<Vec<i64>, String> {
        let count = self.count();
        match self.values {
            Values::Stored(element, bytes) if !element.is_float() => {
                budget.collect(count, (0..count).map(|at| element.int_at(&bytes, at)))
            }
            Values::Ints(list) => owned(list, budget),
            _ => Err("it is given floats where it needs whole numbers".into()),
        }
    }

    /// A tensor of the values at some positions of this one.
    pub fn picked(
        self,
        shape: Vec<usize>,
        positions: impl Iterator<Item = usize>,
        budget: &Budget,
    ) -> Result<Self, String> {
        let count = shapes::count(&shape)?;
        let element = self.element;
        let picked = if element.is_float() {
            let old = self.into_floats(budget)?;
            Self::of_floats(shape, budget.collect(count, positions.map(|at| old[at]))?)
        } else {
            let old = self.into_ints(budget)?;
            Self::of_ints(shape, budget.collect(count, positions.map(|at| old[at]))?)
        };
        Ok(picked.retyped(element))
    }
}

/// Takes a list over, or copies it if it is shared. Either is paid for, since the caller goes on to
/// read all of it.
fn owned<T: Copy>(list: Rc<Vec<T>>, budget: &Budget) -> Result<Vec<T>, String> {
    match Rc::try_unwrap(list) {
        Ok(list) => budget.spend::<T>(list.len()).map(|()| list),
        Err(shared) => budget.collect(shared.len(), shared.iter().copied()),
    }
}
