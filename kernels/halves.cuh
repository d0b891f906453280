// Words that hold two f16 values.
#pragma once
#include "args.cuh"

DEVICE float low_half(u32 word) {
    return widen(f16{static_cast<unsigned short>(word)});
}
DEVICE float high_half(u32 word) {
    return widen(f16{static_cast<unsigned short>(word >> 16)});
}

// A layer's floor in both halves. The lowest f16 stands for none.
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
