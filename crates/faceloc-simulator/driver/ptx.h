// Takes the place of the kernels' ptx.cuh, and does in plain C++ what that does in inline PTX. That
// file says what each function is for.
#pragma once
#include "builtins.h"
#include "fibres.h"

// This is the include guard of ptx.cuh, which is thereby left out.
#define FACELOC_PTX

#define DEVICE inline
#define UNROLL
#define BY_TWOS
#define BY_FOURS
#define ROLLED

// Enters a kernel into the driver's table when the library is loaded.
#define KERNEL(name, Args, threads, blocks, ...)              \
    const Entry name##_entry = entries()[{TARGET, #name}] = { \
        TARGET, threads, sizeof(Args),                        \
        [](const void* args) { __VA_ARGS__(*static_cast<const Args*>(args)); }};

namespace {
using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;

struct f16 {
    unsigned short bits;
};

// The format of an f16. An infinity is simulated as a NaN, since either means that a kernel is
// wrong.
namespace f16_format {
constexpr u32 SIGN = 0x8000;
constexpr u32 EXPONENT = 0x7c00;
constexpr u32 MAGNITUDE = 0x7fff;
constexpr u32 NOT_A_NUMBER = 0x7e00;
constexpr int FRACTION_BITS = 10;
constexpr int LEAST_EXPONENT = -14;
// Values from this one on round to infinity.
constexpr float TOO_LARGE = 65520.0f;
}  // namespace f16_format

float widen(f16 half) {
    using namespace f16_format;
    if ((half.bits & EXPONENT) == EXPONENT) {
        return NAN;
    }
    // Moves the fields to their places in an f32, whose exponent's bias is larger by 112.
    const u32 bits = ((half.bits & SIGN) << 16) | ((half.bits & MAGNITUDE) << 13);
    return __uint_as_float(bits) * 0x1p112f;
}

f16 narrow(float value) {
    using namespace f16_format;
    const u32 sign = std::signbit(value) ? SIGN : 0;
    const float magnitude = std::fabs(value);
    if (std::isnan(value) || magnitude >= TOO_LARGE) {
        return {static_cast<unsigned short>(sign | NOT_A_NUMBER)};
    }
    const int exponent = max(std::ilogb(value), LEAST_EXPONENT);
    // The significand's leading one, which a subnormal lacks, carries into the exponent's field.
    const u32 significand = std::nearbyint(std::ldexp(magnitude, FRACTION_BITS - exponent));
    const u32 bits = ((exponent - LEAST_EXPONENT) << FRACTION_BITS) + significand;
    return {static_cast<unsigned short>(sign | bits)};
}

u32 pack(float low, float high) {
    return narrow(low).bits | (u32(narrow(high).bits) << 16);
}

u32 pack_relu(float low, float high) {
    return pack(max(low, 0.0f), max(high, 0.0f));
}

// The low half of a word if `index` is 0, and the high half if it is 1.
float half_of(u32 word, int index) {
    return widen({static_cast<unsigned short>(word >> (16 * index))});
}

u32 halves_sum(u32 a, u32 b) {
    return pack(half_of(a, 0) + half_of(b, 0), half_of(a, 1) + half_of(b, 1));
}

u32 halves_max(u32 a, u32 b) {
    return pack(fmaxf(half_of(a, 0), half_of(b, 0)), fmaxf(half_of(a, 1), half_of(b, 1)));
}

uint4* shared_memory() {
    return reinterpret_cast<uint4*>(block_memory);
}

u32 shared_address(const void* pointer) {
    return static_cast<const char*>(pointer) - block_memory;
}

uint4 load(const uint4* from) {
    return *from;
}

uint4 load_if(bool wanted, const uint4* from) {
    return wanted ? *from : uint4{};
}

// Reads the address, so that a wild one shows.
void prefetch(const void* at) {
    *static_cast<const volatile char*>(at);
}

void store_if(bool wanted, float* to, float first, float second) {
    if (wanted) {
        to[0] = first;
        to[1] = second;
    }
}

void store_if(bool wanted, uint4* to, uint4 value) {
    if (wanted) {
        *to = value;
    }
}

// A block of weights is two matrices of 8 x 8 halves, and each lane takes one word of each.
uint2 load_weights(u32 block) {
    const u32* words = reinterpret_cast<const u32*>(block_memory + block);
    const u32 lane = threadIdx.x % 32;
    return {words[lane], words[32 + lane]};
}

// Adds a (16 x 16) times b (16 x 8) to the sums, with all three spread over the warp as the
// instruction mma.m16n8k16 has them. The lanes form eight groups of four. Group g holds rows g and
// g + 8 of a and of the sums, and column g of b.
void mma(float* sums, uint4 a, uint2 b) {
    // Each lane shows its eight halves of a, and then its four of b.
    constexpr int FIRST_OF_B = 8;
    const u32 operands[6] = {a.x, a.y, a.z, a.w, b.x, b.y};
    Words mine;
    for (int half = 0; half < 12; ++half) {
        mine[half].real = half_of(operands[half / 2], half % 2);
    }
    const Words* lanes = exchange(mine);

    const u32 group = threadIdx.x % 32 / 4;
    const u32 place_in_group = threadIdx.x % 4;
    // A lane has the sums of two neighbouring columns, first in its upper row and then in its
    // lower.
    for (int sum = 0; sum < 4; ++sum) {
        const int is_lower_row = sum / 2;
        const u32 column = place_in_group * 2 + sum % 2;
        const Words* row_group = lanes + group * 4;
        const Words* column_group = lanes + column * 4;
        for (int k = 0; k < 16; ++k) {
            // The four lanes of a group hold two steps of k each, and then again from step 8 on.
            const int holder = k % 8 / 2;
            const int is_second_pair = k / 8;
            const Word from_a = row_group[holder][is_second_pair * 4 + is_lower_row * 2 + k % 2];
            const Word from_b = column_group[holder][FIRST_OF_B + is_second_pair * 2 + k % 2];
            sums[sum] += from_a.real * from_b.real;
        }
    }
}

// Each warp's share of a wgmma is one mma for each block of eight columns.
template <int N>
void wgmma(float* sums, uint4 a, u32 blocks) {
    constexpr int BLOCK_BYTES = 16 * 8 * sizeof(f16);
    for (int block = 0; block < N / 8; ++block) {
        mma(sums + block * 4, a, load_weights(blocks + block * BLOCK_BYTES));
    }
}

// The hardware exchanges the vectors of a line by the bits of the line's address.
template <int N>
void wgmma_lines(float* sums, u32 pixels, u32 weights) {
    const auto value = [](u32 first, u32 line, u32 k) {
        const u32 address = first + line * 128 + k * sizeof(f16);
        return widen(
            *reinterpret_cast<const f16*>(block_memory + (address ^ (address >> 3 & 0x70))));
    };
    for (int sum = 0; sum < N / 2; ++sum) {
        const u32 pixel = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + sum % 4 / 2 * 8;
        const u32 output = sum / 4 * 8 + threadIdx.x % 4 * 2 + sum % 2;
        for (u32 k = 0; k < 16; ++k) {
            sums[sum] += value(pixels, pixel, k) * value(weights, output, k);
        }
    }
}

uint4 load_matrices(u32 row) {
    Words mine;
    mine[0].bits = row;
    const Words* lanes = exchange(mine);
    const auto word = [&](int matrix) {
        const u32 own_row = lanes[8 * matrix + threadIdx.x % 32 / 4][0].bits;
        return reinterpret_cast<const u32*>(block_memory + own_row)[threadIdx.x % 4];
    };
    return {word(0), word(1), word(2), word(3)};
}

// A simulated copy has ended when it returns.
void copy_async_if(bool wanted, u32 to, const void* from) {
    *reinterpret_cast<uint4*>(block_memory + to) = load_if(wanted, static_cast<const uint4*>(from));
}

void commit_copies() {}

template <int GROUPS>
void wait_for_copies() {}

// The simulated wgmma has ended when it returns, so there is nothing to order or to wait for.
void wgmma_publish() {}
void wgmma_fence() {}
void wgmma_commit() {}
template <int GROUPS>
void wgmma_wait() {}

template <class Sums>
void wait_for_products(Sums&) {}

// The groups of a block meet equally often, so they may as well all meet.
void sync_group() {
    meet_block();
}

template <class T>
void pin(T&) {}
}  // namespace
