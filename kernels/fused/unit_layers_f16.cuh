// Computes a unit in f16, all in registers: a 1x1 convolution on the tensor cores, and a depthwise
// 3x3.
//
// Maps are stored as pairs (see common/halves.cuh). A warp makes one chunk of 16 channels, and
// walks down a strip 32 pixels wide, of which the inner 28 are results. A quad has four pixels side
// by side, and each of its lanes four channels of them. So the 1x1's sums are where the depthwise
// taps need them, but for one pixel on each side, which a shuffle brings.
//
// Weights are stored by chunk of outputs, word and lane. The words are the source's own; then the
// 1x1's, two for each chunk of inputs and block of 8 outputs; for each block the nine taps and
// their bias, each for two channels; and the 1x1's four biases, negated. Biases and taps are f32,
// since sums of nine in f16 would double the error of the whole network.
//
// The 1x1 is computed without its biases, which are part of the taps' biases instead. So its
// padding is not zero but those negated biases.
#pragma once
#include "common/halves.cuh"

// Reads a lane's words of the weights in turn.
struct WeightReader {
    const u32* next;

    DEVICE u32 word() {
        const u32 value = *next;
        next += 32;
        return value;
    }

    DEVICE float real() {
        return __uint_as_float(word());
    }

    DEVICE uint2 pair() {
        const u32 first = word();
        return uint2{first, word()};
    }
};

// Holds two channels of a pixel.
struct TwoChannels {
    float first;
    float second;

    static DEVICE TwoChannels read(WeightReader& weights) {
        return {weights.real(), weights.real()};
    }

    // Adds the product of `a` and `b`.
    DEVICE TwoChannels plus(TwoChannels a, TwoChannels b) const {
        return {fmaf(a.first, b.first, first), fmaf(a.second, b.second, second)};
    }

    // Applies a ReLU too.
    DEVICE u32 packed() const {
        return pack_relu(first, second);
    }

    DEVICE TwoChannels from_lane(int lane) const {
        const auto shuffled = [=](float value) {
            return __uint_as_float(__shfl_sync(~0u, __float_as_uint(value), lane));
        };
        return {shuffled(first), shuffled(second)};
    }
};

// Holds the depthwise taps of one block of outputs, and its two unfinished rows.
struct Taps {
    TwoChannels taps[9];
    TwoChannels bias;
    TwoChannels above[4];
    TwoChannels level[4];

    DEVICE Taps(WeightReader& weights) : above{}, level{} {
        UNROLL
        for (int tap = 0; tap < 9; ++tap) {
            taps[tap] = TwoChannels::read(weights);
        }
        bias = TwoChannels::read(weights);
    }

    // Takes a row of the 1x1, and gives the finished row above it.
    DEVICE void step(const TwoChannels (&row)[4], TwoChannels (&finished)[4]) {
        const int lane = threadIdx.x % 32;
        const TwoChannels wide[6] = {
            row[3].from_lane((lane + 28) % 32), row[0], row[1], row[2], row[3],
            row[0].from_lane((lane + 4) % 32)};
        const auto added = [&](TwoChannels sum, int tap_row, int n) {
            UNROLL
            for (int column = 0; column < 3; ++column) {
                sum = sum.plus(wide[n + column], taps[3 * tap_row + column]);
            }
            return sum;
        };
        UNROLL
        for (int n = 0; n < 4; ++n) {
            finished[n] = added(above[n], 2, n);
            above[n] = added(level[n], 1, n);
            level[n] = added(bias, 0, n);
        }
    }
};

// Locates a warp's part of a map.
struct UnitStrip {
    int width;
    int height;
    // The strip gives the rows from `top` up to `end`.
    int top;
    int end;
    // The first of the lane's four pixels.
    int x;
    bool is_at_side;

    // In the table, `input_width` and `input_height` are those of the 1x1, also after a stem.
    DEVICE UnitStrip(const LayerMaps& maps, int strip, int top, int end)
        : width(maps.input_width),
          height(maps.input_height),
          top(top),
          end(min(end, maps.end_row)) {
        const int left = strip * HALF_UNIT_WIDTH - 2;
        x = left + threadIdx.x % 32 / 4 * 4;
        is_at_side = left < 0 || left + 32 > width;
    }
};

// Holds a warp's weights of a unit that has CHUNKS chunks of inputs.
template <int CHUNKS>
struct UnitLayers {
    struct Matrix {
        uint2 blocks[CHUNKS][2];

        DEVICE Matrix(WeightReader& weights) {
            UNROLL
            for (int at = 0; at < 2 * CHUNKS; ++at) {
                blocks[at / 2][at % 2] = weights.pair();
            }
        }
    };

    // The members are read in this order.
    Matrix matrix;
    Taps taps[2];
    // Registers are short and few rows have padding, so it is read where it is needed.
    WeightReader padding;

    DEVICE UnitLayers(WeightReader& weights)
        : matrix(weights), taps{weights, weights}, padding(weights) {}

    // Computes a row of the 1x1. `fragment(pair, chunk)` gives the lane's part of its input.
    template <class Fragment>
    DEVICE void pointwise(Fragment fragment, TwoChannels (&row)[2][4]) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            float sums[2][4] = {};
            UNROLL
            for (int input = 0; input < CHUNKS; ++input) {
                const uint4 pixels = fragment(pair, input);
                mma(sums[0], pixels, matrix.blocks[input][0]);
                mma(sums[1], pixels, matrix.blocks[input][1]);
            }
            UNROLL
            for (int at = 0; at < 4; ++at) {
                row[at / 2][2 * pair + at % 2] = {sums[at / 2][at % 2 * 2],
                                                  sums[at / 2][at % 2 * 2 + 1]};
            }
        }
    }

    // Pads what row `y` of the 1x1 has outside the map.
    DEVICE void pad(const UnitStrip& strip, int y, TwoChannels (&row)[2][4]) const {
        const bool is_outside = u32(y) >= u32(strip.height);
        if (!strip.is_at_side && !is_outside) {
            return;
        }
        WeightReader reader = padding;
        UNROLL
        for (int block = 0; block < 2; ++block) {
            const TwoChannels value = TwoChannels::read(reader);
            UNROLL
            for (int n = 0; n < 4; ++n) {
                if (is_outside || u32(strip.x + n) >= u32(strip.width)) {
                    row[block][n] = value;
                }
            }
        }
    }

    // Takes a row of the 1x1, and gives the unit's finished row above it.
    DEVICE void depthwise(const TwoChannels (&row)[2][4], TwoChannels (&finished)[2][4]) {
        UNROLL
        for (int block = 0; block < 2; ++block) {
            taps[block].step(row[block], finished[block]);
        }
    }
};

// Applies a ReLU to one of a lane's two pairs of pixels, and packs it.
DEVICE uint4 packed_pair(const TwoChannels (&results)[2][4], int pair) {
    return uint4{results[0][2 * pair].packed(), results[0][2 * pair + 1].packed(),
                 results[1][2 * pair].packed(), results[1][2 * pair + 1].packed()};
}
