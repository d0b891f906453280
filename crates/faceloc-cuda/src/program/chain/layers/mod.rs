//! The steps from canvases to score maps, for each family of kernels.

mod fold;
mod library;
mod plain;
mod tensor;

use std::sync::Arc;

use faceloc_tensor::Chain;

use super::piece::Layers;
use crate::driver::Module;
use crate::kernels::{Choice, Element, Tier, cudnn};
use crate::problem::Result;

/// Fails, before any PTX is compiled for it, if a tier cannot run `network`.
pub fn check(choice: &Choice, network: &Chain) -> Result<()> {
    match choice.tier {
        Tier::Sm30 => Ok(()),
        Tier::Cudnn => cudnn::check(choice.compute),
        tier => tensor::fit(tier, network).map(drop),
    }
}

pub fn load(module: &Arc<Module>, choice: &Choice, network: &Chain) -> Result<Box<dyn Layers>> {
    let element = if choice.half {
        Element::F16
    } else {
        Element::F32
    };
    Ok(match choice.tier {
        Tier::Sm30 => Box::new(plain::Plain::new(module, network)?),
        Tier::Cudnn => Box::new(library::Library::new(module, element, network)?),
        tier => Box::new(tensor::Tensor::new(module, tier, network)?),
    })
}
