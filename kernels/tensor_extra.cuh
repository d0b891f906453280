// Lists the kernels for the blocks of SFace, ArcFace and SCRFD that all tiers with tensor cores
// have. They are in a file of their own, so that the driver compiles them only for a graph that
// needs them.
#pragma once
#include "fused/first_conv.cuh"
#include "fused/separable.cuh"
#include "fused/whole_map.cuh"

DEPTHWISE_3X3_KERNELS(f16, f16)
