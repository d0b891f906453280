// Computes square layers of a few common shapes in f32, on wide maps.
//
// Maps are stored as planes: by row, channel and column. A row of one channel is a multiple of RUN
// floats, and is zero past the map's width. A thread sums RUN neighbouring pixels in OUTPUTS
// channels, and a block shares its channels and their weights. Weights are stored by block of
// outputs, input, row, column and output.
#pragma once
#include "common/basics.cuh"

// Holds one thread's place in the output, and its sums.
template <int OUTPUTS>
struct RunOfPixels {
    LayerMaps maps;
    int first_output;
    int x;
    int y;
    float sums[OUTPUTS][RUN];
    // Whether the whole block is past the last row.
    bool is_idle;

    // Blocks with the same pixels follow each other, so that their input comes from the L2 cache.
    DEVICE explicit RunOfPixels(const ConvArgs& args)
        : maps(table_of<LayerMaps>(args)[blockIdx.y]) {
        const int blocks = (args.outputs + OUTPUTS - 1) / OUTPUTS;
        const int across = maps.plane / RUN;
        const int index = blockIdx.x / blocks * blockDim.x + threadIdx.x;
        first_output = blockIdx.x % blocks * OUTPUTS;
        x = index % across * RUN;
        y = maps.first_row + index / across;
        is_idle = maps.first_row + (index - int(threadIdx.x)) / across >= maps.end_row;
        UNROLL
        for (int output = 0; output < OUTPUTS; ++output) {
            const float bias = static_cast<const float*>(args.bias)[first_output + output];
            UNROLL
            for (int n = 0; n < RUN; ++n) {
                sums[output][n] = bias;
            }
        }
    }

    DEVICE const float* input_row(const ConvArgs& args, int row, int channel) const {
        return in_arena<const float>(args.arena, maps.input) +
               ((long long)row * args.inputs + channel) * maps.input_plane;
    }

    DEVICE void store(const ConvArgs& args) {
        UNROLL
        for (int output = 0; output < OUTPUTS; ++output) {
            if (y >= maps.end_row || first_output + output >= args.outputs) {
                break;
            }
            float* values = sums[output];
            UNROLL
            for (int n = 0; n < RUN; ++n) {
                values[n] = x + n < maps.width ? fmaxf(values[n], args.floor) : 0.0f;
            }
            float4* to = in_arena<float4>(args.arena, maps.output) +
                         ((u64(y) * args.outputs + first_output + output) * maps.plane + x) / 4;
            to[0] = float4{values[0], values[1], values[2], values[3]};
            to[1] = float4{values[4], values[5], values[6], values[7]};
        }
    }
};

// Each input row is loaded once, as aligned vectors, for all the taps along it.
template <int K, int STRIDE, int PAD, int OUTPUTS>
DEVICE void row_conv(ConvArgs args) {
    // Loads start this many pixels left of the run, which covers the padding and keeps them
    // aligned.
    constexpr int LEAD = (PAD + 3) / 4 * 4;
    constexpr int VECTORS = (LEAD - PAD + (RUN - 1) * STRIDE + K + 3) / 4;
    constexpr int FILTER = K * K * OUTPUTS;
    RunOfPixels<OUTPUTS> run(args);
    if (run.is_idle) {
        return;
    }
    float* staged = reinterpret_cast<float*>(shared_memory());
    const float* weights =
        static_cast<const float*>(args.weights) + u64(run.first_output) * args.inputs * K * K;
    const int left = run.x * STRIDE - LEAD;

    for (int first = 0; first < args.inputs; first += STAGED_INPUTS) {
        const int count = min(STAGED_INPUTS, args.inputs - first);
        __syncthreads();
        for (int at = threadIdx.x; at < count * FILTER; at += blockDim.x) {
            staged[at] = weights[first * FILTER + at];
        }
        __syncthreads();
        ROLLED
        for (int row = 0; row < K; ++row) {
            const int y = run.y * STRIDE - PAD + row;
            if (y < 0 || y >= run.maps.input_height) {
                continue;
            }
            const float* from = run.input_row(args, y, first) + left;
            // The next channel's values are on their way while this one's are used.
            float4 next[VECTORS];
            const auto fetch = [&](bool wanted) {
                UNROLL
                for (int n = 0; n < VECTORS; ++n) {
                    const bool inside = wanted && u32(left + 4 * n) < u32(run.maps.input_plane);
                    next[n] =
                        inside ? reinterpret_cast<const float4*>(from)[n] : float4{0, 0, 0, 0};
                }
                from += run.maps.input_plane;
            };
            fetch(true);
            ROLLED
            for (int input = 0; input < count; ++input) {
                float values[4 * VECTORS];
                UNROLL
                for (int n = 0; n < VECTORS; ++n) {
                    values[4 * n] = next[n].x;
                    values[4 * n + 1] = next[n].y;
                    values[4 * n + 2] = next[n].z;
                    values[4 * n + 3] = next[n].w;
                }
                fetch(input + 1 < count);
                struct alignas(OUTPUTS % 4 == 0 ? 16 : 4) Weights {
                    float of[OUTPUTS];
                };
                const Weights* taps =
                    reinterpret_cast<const Weights*>(staged) + (input * K + row) * K;
                UNROLL
                for (int column = 0; column < K; ++column) {
                    const Weights tap = taps[column];
                    UNROLL
                    for (int output = 0; output < OUTPUTS; ++output) {
                        UNROLL
                        for (int n = 0; n < RUN; ++n) {
                            float& sum = run.sums[output][n];
                            sum =
                                fmaf(values[LEAD - PAD + n * STRIDE + column], tap.of[output], sum);
                        }
                    }
                }
            }
        }
    }
    run.store(args);
}

// The name holds the whole shape. A multiprocessor holds BLOCKS blocks.
#define ROW_KERNEL(K, STRIDE, PAD, OUTPUTS, BLOCKS)                                       \
    KERNEL(rows_k##K##s##STRIDE##p##PAD##_n##OUTPUTS, ConvArgs, ROW_CONV_THREADS, BLOCKS, \
           row_conv<K, STRIDE, PAD, OUTPUTS>)

ROW_KERNEL(5, 2, 0, 8, 3)
ROW_KERNEL(5, 1, 2, 8, 4)
ROW_KERNEL(3, 1, 1, 8, 4)
ROW_KERNEL(3, 2, 1, 8, 4)
ROW_KERNEL(9, 1, 4, 1, 4)
