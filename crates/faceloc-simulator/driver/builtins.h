// The types and functions that CUDA has built in, as far as the kernels use them.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstring>

#include "fibres.h"

namespace {
using std::max;
using std::min;

struct uint2 {
    unsigned x, y;
};

struct uint4 {
    unsigned x, y, z, w;
};

struct float2 {
    float x, y;
};

struct float4 {
    float x, y, z, w;
};

// The build turns contraction off, so plain arithmetic rounds as these have to.
float __fadd_rn(float a, float b) {
    return a + b;
}

float __fmul_rn(float a, float b) {
    return a * b;
}

double __dadd_rn(double a, double b) {
    return a + b;
}

double __dmul_rn(double a, double b) {
    return a * b;
}

unsigned __float_as_uint(float value) {
    Word word;
    word.real = value;
    return word.bits;
}

float __uint_as_float(unsigned bits) {
    Word word;
    word.bits = bits;
    return word.real;
}

int __ffs(unsigned bits) {
    return __builtin_ffs(bits);
}

// Each of the four low nibbles of `selectors` picks one of the eight bytes of `high` and `low`.
unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    const unsigned long long bytes = (static_cast<unsigned long long>(high) << 32) | low;
    unsigned word = 0;
    for (int place = 0; place < 4; ++place) {
        const unsigned selector = (selectors >> (4 * place)) & 7;
        const unsigned byte = (bytes >> (8 * selector)) & 0xff;
        word |= byte << (8 * place);
    }
    return word;
}

// Only one fibre runs at a time, so this needs no lock.
unsigned atomicAdd(unsigned* total, unsigned value) {
    const unsigned before = *total;
    *total += value;
    return before;
}

void __syncthreads() {
    meet_block();
}

void __syncwarp() {
    meet_warp();
}

// The kernels always name the whole warp, so the masks of the next three functions are ignored.
unsigned __shfl_sync(unsigned, unsigned value, int from_lane) {
    Words mine;
    mine[0].bits = value;
    return exchange(mine)[from_lane][0].bits;
}

unsigned __shfl_down_sync(unsigned mask, unsigned value, int distance) {
    const int lane = threadIdx.x % 32;
    const int from_lane = lane + distance < 32 ? lane + distance : lane;
    return __shfl_sync(mask, value, from_lane);
}

unsigned __ballot_sync(unsigned, bool vote) {
    Words mine;
    mine[0].bits = vote;
    const Words* lanes = exchange(mine);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; ++lane) {
        votes |= lanes[lane][0].bits << lane;
    }
    return votes;
}
}  // namespace
