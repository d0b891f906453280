// Computes a unit in f32: a 1x1 convolution, a depthwise 3x3, and perhaps a 2x2 pool. Maps are
// stored as planes (see row_conv.cuh), and a map that is pooled has an even width.
//
// A block takes a patch of 64 x 16 pixels and OUTPUTS channels. Each thread sums the 1x1 for four
// pixels in registers. The sums then go through shared memory, a few channels at a time, to the
// depthwise taps, which give the 56 x 14 pixels inside the patch. The rim is four columns wide so
// that every load and store is an aligned vector.
//
// For each block of outputs, the weights are the 1x1's by input and output, its biases, and then
// for each output the nine depthwise taps, their bias and two unused floats.
#pragma once
#include "common/basics.cuh"

// A row of the patch takes this many threads.
constexpr int UNIT_ACROSS = 16;

// Computes the 1x1 at four pixels from (x, y). Outside the map it is zero, which is the padding of
// the depthwise taps.
template <int OUTPUTS>
DEVICE void pointwise(const UnitArgs& args, const LayerMaps& maps, int x, int y,
                      const float* weights, float (&sums)[OUTPUTS][4]) {
    const int inside = x >= 0 && u32(y) < u32(maps.input_height) ? maps.input_width - x : 0;
    UNROLL
    for (int output = 0; output < OUTPUTS; ++output) {
        UNROLL
        for (int n = 0; n < 4; ++n) {
            sums[output][n] = weights[args.inputs * OUTPUTS + output];
        }
    }
    if (inside > 0) {
        const float* from = in_arena<const float>(args.arena, maps.input) +
                            (long long)y * args.inputs * maps.input_plane + x;
        const auto add = [&](int input, float4 pixels) {
            const float values[4] = {pixels.x, pixels.y, pixels.z, pixels.w};
            UNROLL
            for (int first = 0; first < OUTPUTS; first += 4) {
                const float4 four =
                    *reinterpret_cast<const float4*>(weights + input * OUTPUTS + first);
                const float weight[4] = {four.x, four.y, four.z, four.w};
                UNROLL
                for (int at = 0; at < 16; ++at) {
                    float& sum = sums[first + at / 4][at % 4];
                    sum = fmaf(values[at % 4], weight[at / 4], sum);
                }
            }
        };
        const auto load = [&](int input) {
            return *reinterpret_cast<const float4*>(from + input * maps.input_plane);
        };
        // Several channels' loads are in flight together, as far as the registers allow.
        constexpr int AHEAD = OUTPUTS / 4;
        int input = 0;
        ROLLED
        for (; input + AHEAD <= args.inputs; input += AHEAD) {
            float4 pixels[AHEAD];
            UNROLL
            for (int n = 0; n < AHEAD; ++n) {
                pixels[n] = load(input + n);
            }
            UNROLL
            for (int n = 0; n < AHEAD; ++n) {
                add(input + n, pixels[n]);
            }
        }
        ROLLED
        for (; input < args.inputs; ++input) {
            add(input, load(input));
        }
    }
    UNROLL
    for (int output = 0; output < OUTPUTS; ++output) {
        UNROLL
        for (int n = 0; n < 4; ++n) {
            sums[output][n] = n < inside ? sums[output][n] : 0.0f;
        }
    }
}

// Computes the depthwise taps at two rows of four pixels. `above` is the first pixel of the row
// above them, in shared memory.
DEVICE void depthwise_pair(const float* above, const float* taps, float floor,
                           float (&results)[2][4]) {
    UNROLL
    for (int at = 0; at < 8; ++at) {
        results[at / 4][at % 4] = taps[9];
    }
    UNROLL
    for (int row = 0; row < 4; ++row, above += UNIT_ACROSS) {
        float values[6];
        values[0] = above[3 * UNIT_THREADS - 1];
        values[5] = above[1];
        UNROLL
        for (int n = 0; n < 4; ++n) {
            values[1 + n] = above[n * UNIT_THREADS];
        }
        UNROLL
        for (int at = 0; at < 8; ++at) {
            const int tap_row = row - at / 4;
            if (tap_row < 0 || tap_row > 2) {
                continue;
            }
            float& sum = results[at / 4][at % 4];
            UNROLL
            for (int column = 0; column < 3; ++column) {
                sum = fmaf(values[at % 4 + column], taps[3 * tap_row + column], sum);
            }
        }
    }
    UNROLL
    for (int at = 0; at < 8; ++at) {
        results[at / 4][at % 4] = fmaxf(results[at / 4][at % 4], floor);
    }
}

// Stores two rows of four pixels from (x, y), or the two pixels that they pool to.
DEVICE void store_pair(const UnitArgs& args, const LayerMaps& maps, int x, int y, int channel,
                       float (&results)[2][4]) {
    UNROLL
    for (int at = 0; at < 8; ++at) {
        if (x + at % 4 >= maps.input_width) {
            results[at / 4][at % 4] = 0.0f;
        }
    }
    x >>= args.pooled;
    y >>= args.pooled;
    if (x >= maps.plane || y >= maps.height) {
        return;
    }
    float* to = in_arena<float>(args.arena, maps.output) +
                ((long long)y * args.outputs + channel) * maps.plane + x;
    const float* upper = results[0];
    const float* lower = results[1];
    if (args.pooled) {
        const auto largest = [&](int n) {
            return fmaxf(fmaxf(upper[n], upper[n + 1]), fmaxf(lower[n], lower[n + 1]));
        };
        *reinterpret_cast<float2*>(to) = float2{largest(0), largest(2)};
        return;
    }
    *reinterpret_cast<float4*>(to) = float4{upper[0], upper[1], upper[2], upper[3]};
    if (y + 1 == maps.end_row) {
        return;
    }
    *reinterpret_cast<float4*>(to + args.outputs * maps.plane) =
        float4{lower[0], lower[1], lower[2], lower[3]};
}

template <int OUTPUTS>
DEVICE void unit_f32(UnitArgs args) {
    // Blocks with the same pixels follow each other, so that their input comes from the L2 cache.
    const int blocks = (args.outputs + OUTPUTS - 1) / OUTPUTS;
    const int block = blockIdx.x % blocks;
    const LayerMaps maps =
        entry_of_task(table_of<LayerMaps>(args), args.count, blockIdx.x / blocks);
    const int tile = blockIdx.x / blocks - maps.first_task;
    const int thread = threadIdx.x;
    const int column = thread % UNIT_ACROSS;
    const int x = tile % maps.strips * UNIT_WIDTH + 4 * (column - 1);
    const int top = maps.first_row + tile / maps.strips * UNIT_HEIGHT;

    float* patch = reinterpret_cast<float*>(shared_memory());
    float* weights = patch + UNIT_ROUND * UNIT_CHANNEL;
    const int count = (args.inputs + 1 + UNIT_TAPS) * OUTPUTS;
    for (int at = thread; at < count; at += UNIT_THREADS) {
        weights[at] = static_cast<const float*>(args.weights)[block * count + at];
    }
    __syncthreads();

    float sums[OUTPUTS][4];
    pointwise(args, maps, x, top - 1 + thread / UNIT_ACROSS, weights, sums);

    // From here on a warp has two rows, and each half of it every other channel.
    const int row = thread / 32 * 2;
    const int warp_half = thread / UNIT_ACROSS % 2;
    const bool has_results =
        row < UNIT_HEIGHT && top + row < maps.end_row && column > 0 && column < UNIT_ACROSS - 1;
    UNROLL
    for (int first = 0; first < OUTPUTS; first += UNIT_ROUND) {
        if (first > 0) {
            __syncthreads();
        }
        UNROLL
        for (int at = 0; at < 4 * UNIT_ROUND; ++at) {
            patch[at / 4 * UNIT_CHANNEL + at % 4 * UNIT_THREADS + thread] =
                sums[first + at / 4][at % 4];
        }
        __syncthreads();
        ROLLED
        for (int n = warp_half; n < UNIT_ROUND; n += 2) {
            const int channel = block * OUTPUTS + first + n;
            if (!has_results || channel >= args.outputs) {
                break;
            }
            const float* taps = weights + (args.inputs + 1) * OUTPUTS + (first + n) * UNIT_TAPS;
            float results[2][4];
            depthwise_pair(patch + n * UNIT_CHANNEL + row * UNIT_ACROSS + column, taps, args.floor,
                           results);
            store_pair(args, maps, x, top + row, channel, results);
        }
    }
}

KERNEL(unit_n8, UnitArgs, UNIT_THREADS, 3, unit_f32<8>)
KERNEL(unit_n16, UnitArgs, UNIT_THREADS, 2, unit_f32<16>)
