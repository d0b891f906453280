//! What all programs on a card share.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use faceloc_tensor::DeviceImage;

use super::copiers::Copiers;
use super::keeping::Keeper;
use super::slots::Slots;
use crate::driver::{Context, Module};
use crate::kernels::Tier;
use crate::memory::{ForeignFrame, JpegDecoder, KeptImage, PinnedPool};
use crate::problem::Problem;
use crate::program::Origin;

pub struct Shared {
    pub context: Arc<Context>,
    pub slots: Arc<Slots>,
    pub modules: Mutex<HashMap<Tier, Arc<Module>>>,
    pub keeper: Keeper,
    pub copiers: Copiers,
    pub pinned: PinnedPool,
    pub least_split_bytes: usize,
    /// This is there if the user has asked for nvJPEG, and comes to hold `None` if that is missing.
    pub nvjpeg: Option<OnceLock<Option<JpegDecoder>>>,
}

impl Shared {
    /// A tier's kernels, which are compiled once for all the programs.
    pub fn module(&self, tier: Tier) -> Arc<Module> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules
            .entry(tier)
            .or_insert_with(|| Module::new(&self.context, tier.ptx()))
            .clone()
    }

    /// Where an image is, unless it is not on this card.
    pub fn origin_of<'a>(&self, image: &'a dyn DeviceImage) -> Option<Origin<'a>> {
        let image: &dyn Any = image;
        if let Some(kept) = image.downcast_ref::<KeptImage>() {
            return Some(Origin::Card(kept.frame_in(&self.keeper.pool)?, None));
        }
        let foreign = image.downcast_ref::<ForeignFrame>()?;
        let (frame, written) = foreign.on_card_of(&self.context)?;
        Some(Origin::Card(frame, written))
    }

    pub fn nvjpeg(&self) -> Option<&JpegDecoder> {
        let warn = |problem: &Problem| log::warn!("decoding on the CPU: {}", problem.with_fix());
        let load = || JpegDecoder::new(&self.context).inspect_err(warn).ok();
        self.nvjpeg.as_ref()?.get_or_init(load).as_ref()
    }
}
