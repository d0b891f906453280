// Lists the kernels that the three tiers with tensor cores share. The units and the general
// convolution wait for memory, so wgmma would not help them.
#pragma once
#include "every_tier.cuh"
#include "fused/between_f16.cuh"
#include "fused/first_conv.cuh"
#include "fused/separable.cuh"
#include "fused/strip_conv.cuh"
#include "fused/strip_stem.cuh"
#include "fused/unit_chain_f16.cuh"
#include "fused/unit_stem_f16.cuh"
#include "fused/whole_map.cuh"
#include "general/conv_f16.cuh"
#include "maps/convert_pairs.cuh"

DEPTHWISE_3X3_KERNELS(f16, f16)
