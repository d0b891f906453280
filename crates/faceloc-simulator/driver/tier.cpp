// One tier's kernels as C++: this file takes the place of kernels/ptx.cuh, then includes SOURCE.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "fibres.h"

#define FACELOC_PTX
#define DEVICE inline
#define UNROLL
#define BY_FOURS
#define ROLLED
#define KERNEL(name, Args, threads, blocks, ...) \
    const Entry name##_entry = entries()[{TARGET, #name}] = {TARGET, threads, [](const void* args) { __VA_ARGS__(*static_cast<const Args*>(args)); }};

namespace {
using std::max;
using std::min;
using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;
struct uint2 { u32 x, y; };
struct uint4 { u32 x, y, z, w; };
struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
struct f16 { unsigned short bits; };

float widen(f16 half) {
    if ((half.bits & 0x7c00) == 0x7c00) return NAN;
    Word word;
    word.bits = u32(half.bits & 0x8000) << 16 | u32(half.bits & 0x7fff) << 13;
    return word.real * 0x1p112f;
}

f16 narrow(float value) {
    const u32 sign = std::signbit(value) << 15;
    if (!(std::fabs(value) < 65520.0f)) return {static_cast<unsigned short>(sign | 0x7e00)};
    const int exponent = max(std::ilogb(value), -14);
    const u32 steps = std::nearbyint(std::ldexp(std::fabs(value), 10 - exponent));
    return {static_cast<unsigned short>(sign | (((exponent + 14) << 10) + steps))};
}

float __fadd_rn(float a, float b) { return a + b; }
float __fmul_rn(float a, float b) { return a * b; }
double __dadd_rn(double a, double b) { return a + b; }
double __dmul_rn(double a, double b) { return a * b; }
u32 atomicAdd(u32* to, u32 value) { return (*to += value) - value; }
void __syncthreads() { meet_block(); }
void __syncwarp() { meet_warp(); }

u32 __shfl_sync(u32, u32 value, int lane) {
    Words mine;
    mine[0].bits = value;
    return exchange(mine)[lane][0].bits;
}

u32 __shfl_down_sync(u32 mask, u32 value, int by) {
    const int lane = threadIdx.x % 32;
    return __shfl_sync(mask, value, lane + by < 32 ? lane + by : lane);
}

u32 __ballot_sync(u32, bool vote) {
    Words mine;
    mine[0].bits = vote;
    const Words* lanes = exchange(mine);
    u32 votes = 0;
    for (int lane = 0; lane < 32; ++lane) votes |= lanes[lane][0].bits << lane;
    return votes;
}

int __ffs(u32 bits) { return __builtin_ffs(bits); }

u32 __byte_perm(u32 low, u32 high, u32 places) {
    u32 word = 0;
    for (int n = 0; n < 4; ++n) word |= u32((u64(high) << 32 | low) >> 8 * (places >> 4 * n & 7) & 0xff) << 8 * n;
    return word;
}

u32 __float_as_uint(float value) { return Word{value}.bits; }

float __uint_as_float(u32 bits) {
    Word word;
    word.bits = bits;
    return word.real;
}

u32 pack(float low, float high) { return narrow(low).bits | u32(narrow(high).bits) << 16; }
float half_of(u32 word, int n) { return widen({static_cast<unsigned short>(word >> 16 * n)}); }
template <class Op> u32 on_halves(Op op) { return pack(op(0), op(1)); }
u32 halves_sum(u32 a, u32 b) { return on_halves([=](int n) { return half_of(a, n) + half_of(b, n); }); }
u32 halves_max(u32 a, u32 b) { return on_halves([=](int n) { return fmaxf(half_of(a, n), half_of(b, n)); }); }

uint4* shared_memory() { return reinterpret_cast<uint4*>(block_memory); }
u32 shared_address(const void* pointer) { return static_cast<const char*>(pointer) - block_memory; }
u32 pack_relu(float low, float high) { return narrow(max(low, 0.0f)).bits | u32(narrow(max(high, 0.0f)).bits) << 16; }
uint4 load(const uint4* from) { return *from; }
uint4 load_if(bool wanted, const uint4* from) { return wanted ? *from : uint4{}; }

void prefetch(const void* at) { *static_cast<const volatile char*>(at); }

void store_if(bool wanted, float* to, float first, float second) {
    if (wanted) to[0] = first, to[1] = second;
}

uint2 load_weights(u32 block) {
    const u32* words = reinterpret_cast<const u32*>(block_memory + block) + threadIdx.x % 32;
    return {words[0], words[32]};
}

void mma(float* sums, uint4 a, uint2 b) {
    const u32 packed[6] = {a.x, a.y, a.z, a.w, b.x, b.y};
    Words mine;
    for (int n = 0; n < 12; ++n) mine[n].real = widen({static_cast<unsigned short>(packed[n / 2] >> n % 2 * 16)});
    const Words* lanes = exchange(mine);
    for (int n = 0; n < 4; ++n) {
        const Words *row = lanes + threadIdx.x % 32 / 4 * 4, *column = lanes + (threadIdx.x % 4 * 2 + n % 2) * 4;
        for (int k = 0; k < 16; ++k) {
            sums[n] += row[k % 8 / 2][k / 8 * 4 + n / 2 * 2 + k % 2].real * column[k % 8 / 2][8 + k / 8 * 2 + k % 2].real;
        }
    }
}

template <int N> void wgmma(float* sums, uint4 a, u32 blocks) {
    for (int block = 0; block < N / 8; ++block) mma(sums + block * 4, a, load_weights(blocks + block * 256));
}

void wgmma_publish() {}
void wgmma_fence() {}
void wgmma_commit() {}
void wgmma_wait() {}
template <class T> void pin(T&) {}

#include SOURCE
}  // namespace
