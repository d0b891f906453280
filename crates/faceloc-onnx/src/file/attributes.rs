//! A node's attributes. Each is taken by the code that understands it, and any that is left over
//! refuses the node.

use crate::wire::{self, Field, damaged, each_field, push_within, quoted};

/// The numbers of an `AttributeProto`'s fields in `onnx.proto`.
const NAME: u64 = 1;
const FLOAT: u64 = 2;
const INT: u64 = 3;
const TEXT: u64 = 4;
const TENSOR: u64 = 5;
const FLOATS: u64 = 7;
const INTS: u64 = 8;

const MOST_ATTRIBUTES: usize = 32;
const LONGEST_LIST: usize = 4096;

/// The attributes that have not been taken yet, each with its name and its encoded message.
#[derive(Clone, Default)]
pub struct Attributes<'a>(Vec<(&'a str, &'a [u8])>);

impl<'a> Attributes<'a> {
    pub fn add(&mut self, message: &'a [u8]) -> Result<(), String> {
        let name = wire::find(message, NAME)?.ok_or_else(damaged)?.text()?;
        let what = "attributes on one node";
        push_within(&mut self.0, (name, message), MOST_ATTRIBUTES, what)
    }

    fn take(&mut self, name: &str) -> Option<&'a [u8]> {
        let place = self.0.iter().position(|&(own, _)| own == name)?;
        Some(self.0.remove(place).1)
    }

    /// Takes an attribute that has one value. A writer may leave out a value that is `zero`.
    fn single(
        &mut self,
        name: &str,
        number: u64,
        zero: Field<'a>,
    ) -> Result<Option<Field<'a>>, String> {
        let Some(message) = self.take(name) else {
            return Ok(None);
        };
        Ok(Some(wire::find(message, number)?.unwrap_or(zero)))
    }

    /// Drops attributes that have no bearing on the result.
    pub fn ignore(&mut self, names: &[&str]) {
        self.0.retain(|(name, _)| !names.contains(name));
    }

    pub fn int(&mut self, name: &str) -> Result<Option<i64>, String> {
        let field = self.single(name, INT, Field::Number(0))?;
        field.map(Field::int).transpose()
    }

    /// Whether a switch is there and on.
    pub fn is_on(&mut self, name: &str) -> Result<bool, String> {
        Ok(self.int(name)?.unwrap_or(0) != 0)
    }

    pub fn float(&mut self, name: &str) -> Result<Option<f32>, String> {
        let Some(field) = self.single(name, FLOAT, Field::Bytes(&[0; 4]))? else {
            return Ok(None);
        };
        let bytes = field.bytes()?.try_into().map_err(|_| damaged())?;
        Ok(Some(f32::from_le_bytes(bytes)))
    }

    pub fn text(&mut self, name: &str) -> Result<Option<&'a str>, String> {
        let field = self.single(name, TEXT, Field::Bytes(&[]))?;
        field.map(Field::text).transpose()
    }

    /// An encoded `TensorProto`.
    pub fn tensor(&mut self, name: &str) -> Result<Option<&'a [u8]>, String> {
        let field = self.single(name, TENSOR, Field::Bytes(&[]))?;
        field.map(Field::bytes).transpose()
    }

    pub fn ints(&mut self, name: &str) -> Result<Option<Vec<i64>>, String> {
        let Some(message) = self.take(name) else {
            return Ok(None);
        };
        let mut list = Vec::new();
        each_field(message, |number, field| match number {
            INTS => field.each_int(|value| push_to_list(&mut list, value)),
            _ => Ok(()),
        })?;
        Ok(Some(list))
    }

    pub fn floats(&mut self, name: &str) -> Result<Option<Vec<f32>>, String> {
        let Some(message) = self.take(name) else {
            return Ok(None);
        };
        let mut list = Vec::new();
        each_field(message, |number, field| {
            if number == FLOATS {
                for &bytes in field.bytes()?.as_chunks().0 {
                    push_to_list(&mut list, f32::from_le_bytes(bytes))?;
                }
            }
            Ok(())
        })?;
        Ok(Some(list))
    }

    /// Refuses the node if any attribute has not been taken.
    pub fn finish(&self) -> Result<(), String> {
        match self.0.first() {
            Some((name, _)) => Err(format!(
                "faceloc does not know its attribute {}",
                quoted(name)
            )),
            None => Ok(()),
        }
    }
}

fn push_to_list<T>(list: &mut Vec<T>, value: T) -> Result<(), String> {
    push_within(list, value, LONGEST_LIST, "values in one attribute")
}
