//! A node's attributes. Each is taken by the code that understands it, and one that is left over refuses the node.

use super::proto::{AttributeProto, NodeProto, TensorProto, decode_all};

const MOST_ATTRIBUTES: usize = 16;

pub struct Attributes(Vec<AttributeProto>);

impl Attributes {
    pub fn of(node: &NodeProto) -> Result<Self, String> {
        decode_all(&node.attributes, "attributes", MOST_ATTRIBUTES).map(Self)
    }

    fn take(&mut self, name: &str) -> Option<AttributeProto> {
        let at = self.0.iter().position(|attribute| attribute.name == name)?;
        Some(self.0.remove(at))
    }

    /// For one that has no bearing on what faceloc accepts.
    pub fn ignore(&mut self, name: &str) {
        self.take(name);
    }

    pub fn int(&mut self, name: &str, default: i64) -> i64 {
        self.take(name).map_or(default, |attribute| attribute.int)
    }

    pub fn ints<const N: usize>(
        &mut self,
        name: &str,
        default: [i64; N],
    ) -> Result<[i64; N], String> {
        let Some(attribute) = self.take(name) else {
            return Ok(default);
        };
        attribute
            .ints
            .try_into()
            .map_err(|_| format!("its {name} does not have {N} values"))
    }

    pub fn text(&mut self, name: &str, default: &str) -> String {
        self.take(name).map_or(default.into(), |attribute| {
            String::from_utf8_lossy(&attribute.text).into()
        })
    }

    pub fn tensor(&mut self, name: &str) -> Option<TensorProto> {
        self.take(name)?.tensor
    }

    /// Refuses a list that is there and is not `only`.
    pub fn require<const N: usize>(&mut self, name: &str, only: [i64; N]) -> Result<(), String> {
        match self.ints(name, only)? {
            values if values == only => Ok(()),
            values => Err(format!(
                "its {name} is {values:?}, and faceloc runs only {only:?}"
            )),
        }
    }

    pub fn finish(self) -> Result<(), String> {
        self.0.first().map_or(Ok(()), |unknown| {
            Err(format!(
                "faceloc does not know its attribute {:?}",
                unknown.name
            ))
        })
    }
}
