//! A node's attributes. Each is taken by the code that understands it, and any that is left over
//! refuses the node.

use super::proto::{AttributeProto, NodeProto, TensorProto, decode_all};

const MOST_ATTRIBUTES: usize = 16;

/// The attributes of a node that have not been taken yet.
pub struct Attributes(Vec<AttributeProto>);

impl Attributes {
    pub fn of(node: &NodeProto) -> Result<Self, String> {
        decode_all(&node.attributes, "attributes", MOST_ATTRIBUTES).map(Self)
    }

    fn take(&mut self, name: &str) -> Option<AttributeProto> {
        let at = self.0.iter().position(|attribute| attribute.name == name)?;
        Some(self.0.remove(at))
    }

    /// Drops an attribute that has no bearing on what faceloc accepts.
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
        let Some(AttributeProto { ints, .. }) = self.take(name) else {
            return Ok(default);
        };
        ints.try_into()
            .map_err(|_| format!("its {name} does not have {N} values"))
    }

    pub fn text(&mut self, name: &str, default: &str) -> String {
        match self.take(name) {
            Some(attribute) => String::from_utf8_lossy(&attribute.text).into(),
            None => default.into(),
        }
    }

    pub fn tensor(&mut self, name: &str) -> Option<TensorProto> {
        self.take(name)?.tensor
    }

    /// Takes a list that has to be either missing or equal to `only`.
    pub fn require<const N: usize>(&mut self, name: &str, only: [i64; N]) -> Result<(), String> {
        let values = self.ints(name, only)?;
        if values != only {
            return Err(format!(
                "its {name} is {values:?}, and faceloc runs only {only:?}"
            ));
        }
        Ok(())
    }

    /// Refuses the node if any attribute has not been taken.
    pub fn finish(self) -> Result<(), String> {
        match self.0.first() {
            Some(AttributeProto { name, .. }) => {
                Err(format!("faceloc does not know its attribute {name:?}"))
            }
            None => Ok(()),
        }
    }
}
