// Convolutions in f32, on maps stored by row, channel and column. A plane is a multiple of 8
// floats, zero past the map's width. A thread sums 8 neighbouring pixels in OUTPUTS channels; a
// block shares its channels and their weights. Weights are stored by block of outputs, input, row,
// column and output.
#pragma once
#include "args.cuh"

constexpr int RUN = 8;

// Input channels whose weights are in shared memory at a time.
constexpr int STAGED_INPUTS = 16;

template <int OUTPUTS>
struct RunOfPixels {
    Map map;
    int first_output, x, y;
    float sums[OUTPUTS][RUN];

    // Blocks with the same pixels follow each other, so that their input comes from the L2 cache.
    DEVICE explicit RunOfPixels(const ConvArgs& args)
        : map(in_arena<const Map>(args.arena, args.items)[blockIdx.y]) {
        const int blocks = (args.outputs + OUTPUTS - 1) / OUTPUTS, across = map.plane / RUN;
        const int index = blockIdx.x / blocks * blockDim.x + threadIdx.x;
        first_output = blockIdx.x % blocks * OUTPUTS, x = index % across * RUN, y = index / across;
        idle = (index - int(threadIdx.x)) / across >= map.height;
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
        return in_arena<const float>(args.arena, map.input) +
               ((long long)row * args.inputs + channel) * map.input_plane;
    }

    DEVICE void store(const ConvArgs& args) {
        UNROLL
        for (int output = 0; output < OUTPUTS; ++output) {
            if (y >= map.height || first_output + output >= args.outputs) {
                break;
            }
            float* v = sums[output];
            UNROLL
            for (int n = 0; n < RUN; ++n) {
                v[n] = x + n < map.width ? fmaxf(v[n], args.floor) : 0.0f;
            }
            float4* to = in_arena<float4>(args.arena, map.output) +
                         ((u64(y) * args.outputs + first_output + output) * map.plane + x) / 4;
            to[0] = float4{v[0], v[1], v[2], v[3]}, to[1] = float4{v[4], v[5], v[6], v[7]};
        }
    }

    // The whole block is past the end of the map.
    bool idle;
};

// A square layer. Each input row is loaded once, as aligned vectors, for all the taps along it.
template <int K, int STRIDE, int PAD, int OUTPUTS>
DEVICE void conv_square(ConvArgs args) {
    constexpr int LEAD = (PAD + 3) / 4 * 4, VECTORS = (LEAD - PAD + (RUN - 1) * STRIDE + K + 3) / 4;
    constexpr int FILTER = K * K * OUTPUTS;
    RunOfPixels<OUTPUTS> run(args);
    if (run.idle) {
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
            if (y < 0 || y >= run.map.input_height) {
                continue;
            }
            const float* from = run.input_row(args, y, first) + left;
            // The next channel's values are on their way while this one's are used.
            float4 next[VECTORS];
            const auto fetch = [&](bool wanted) {
                UNROLL
                for (int n = 0; n < VECTORS; ++n) {
                    const bool inside = wanted && u32(left + 4 * n) < u32(run.map.input_plane);
                    next[n] =
                        inside ? reinterpret_cast<const float4*>(from)[n] : float4{0, 0, 0, 0};
                }
                from += run.map.input_plane;
            };
            fetch(true);
            ROLLED
            for (int input = 0; input < count; ++input) {
                float values[4 * VECTORS];
                UNROLL
                for (int n = 0; n < VECTORS; ++n) {
                    values[4 * n] = next[n].x, values[4 * n + 1] = next[n].y;
                    values[4 * n + 2] = next[n].z, values[4 * n + 3] = next[n].w;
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

// A layer of any shape.
DEVICE void conv_any(ConvArgs args) {
    RunOfPixels<8> run(args);
    if (run.y >= run.map.height) {
        return;
    }
    const int taps = args.kernel[0] * args.kernel[1];
    const float4* weights =
        static_cast<const float4*>(args.weights) + u64(run.first_output / 4) * args.inputs * taps;
    for (int input = 0; input < args.inputs; ++input) {
        for (int row = 0; row < args.kernel[0]; ++row) {
            const int y = run.y * args.stride[0] - args.pad[0] + row;
            const int width = y >= 0 && y < run.map.input_height ? run.map.input_width : 0;
            const float* from = run.input_row(args, y, input);
            for (int column = 0; column < args.kernel[1]; ++column, weights += 2) {
                const float4 low = weights[0], high = weights[1];
                const float tap[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
                UNROLL
                for (int n = 0; n < RUN; ++n) {
                    const int x = (run.x + n) * args.stride[1] - args.pad[1] + column;
                    const float value = u32(x) < u32(width) ? from[x] : 0.0f;
                    UNROLL
                    for (int output = 0; output < 8; ++output) {
                        run.sums[output][n] = fmaf(value, tap[output], run.sums[output][n]);
                    }
                }
            }
        }
    }
    run.store(args);
}
