//! Lists every kernel that computes layers, in the order in which they are tried.

use faceloc_tensor::KernelChoice::{self, Fastest, General};

use super::cudnn;
use super::fused::{
    between, first_conv, half_unit, patches, row_conv, strip, tiled, unit, unit_chain, whole_map,
};
use super::general::{conv, depthwise, doubling, pool, sum};
use super::site::{Match, Site};
use crate::kernels::Tier::{self, Cudnn, Sm30, Sm75, Sm80, Sm90};

/// Offers to compute the first layers of a site, or declines them.
type Entry = for<'a> fn(&Site<'a>) -> Option<Match<'a>>;

const TENSOR_TIERS: &[Tier] = &[Sm90, Sm80, Sm75];
const OWN_TIERS: &[Tier] = &[Sm90, Sm80, Sm75, Sm30];
const ALL_TIERS: &[Tier] = &[Sm90, Sm80, Sm75, Sm30, Cudnn];

/// Each entry stands with the tiers that have it. One that is marked `Fastest` is only an
/// optimisation, and is left out when the caller asks for the general kernels.
const TABLE: &[(Entry, &[Tier], KernelChoice)] = &[
    (cudnn::entry, &[Cudnn], General),
    (strip::stem, TENSOR_TIERS, Fastest),
    (strip::layer, TENSOR_TIERS, Fastest),
    (half_unit::with_stem, TENSOR_TIERS, Fastest),
    (unit_chain::entry, TENSOR_TIERS, Fastest),
    (half_unit::entry, TENSOR_TIERS, Fastest),
    (unit::entry, &[Sm30], Fastest),
    (between::halving, OWN_TIERS, Fastest),
    (between::doubled_sum, OWN_TIERS, Fastest),
    (row_conv::entry, &[Sm30, Cudnn], Fastest),
    (first_conv::entry, TENSOR_TIERS, Fastest),
    (whole_map::entry, TENSOR_TIERS, Fastest),
    (tiled::entry, &[Sm90, Sm80], Fastest),
    (patches::separable, TENSOR_TIERS, Fastest),
    (patches::depthwise, OWN_TIERS, Fastest),
    (conv::with_sum, OWN_TIERS, Fastest),
    (conv::after_mean, TENSOR_TIERS, Fastest),
    (conv::entry, ALL_TIERS, General),
    (depthwise::entry, ALL_TIERS, General),
    (pool::entry, ALL_TIERS, General),
    (doubling::entry, ALL_TIERS, General),
    (sum::entry, ALL_TIERS, General),
];

/// The offer of the first entry that takes the site's first layer.
pub fn first_match<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    for &(entry, tiers, needs) in TABLE {
        let is_allowed = needs == General || site.target.kernels == Fastest;
        if is_allowed
            && tiers.contains(&site.target.tier)
            && let Some(found) = entry(site)
        {
            return Some(found);
        }
    }
    None
}
