//! Tensors whose values do not depend on the image.

mod element;
mod stored;
mod tensor;

pub use element::Element;
pub use stored::{name_of, read};
pub use tensor::Constant;
