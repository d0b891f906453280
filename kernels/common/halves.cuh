// Arithmetic on words that hold two f16 values, for the tiers with tensor cores.
//
// The fused kernels of those tiers store maps as pairs: by row, chunk of 16 channels, and pair of
// pixels. A pair is four uint4, one for each lane of a quad. Lane q has the even and then the odd
// pixel of channels 2q and 2q + 1, then the same of channels 2q + 8 and 2q + 9. That is how the
// tensor cores take their operand and leave their sums.
#pragma once
#include "common/basics.cuh"

// Returns a layer's floor in both halves. The lowest f16 stands for none.
DEVICE u32 halves_floor(float floor) {
    return floor < 0.0f ? 0xfbfffbffu : 0u;
}

DEVICE uint4 halves_max(uint4 a, uint4 b) {
    return uint4{halves_max(a.x, b.x), halves_max(a.y, b.y), halves_max(a.z, b.z),
                 halves_max(a.w, b.w)};
}

DEVICE uint4 halves_sum(uint4 a, uint4 b) {
    return uint4{halves_sum(a.x, b.x), halves_sum(a.y, b.y), halves_sum(a.z, b.z),
                 halves_sum(a.w, b.w)};
}
