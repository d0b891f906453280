// Computes a dense convolution of any shape in f32, and adds the other map of its entry if there is
// one. That map has the shape of the result.
//
// The layer is one matrix product, whose rows are the windows of all pixels of a stack. A block
// makes OUTPUTS channels of PIXELS pixels, and each thread four channels of four pixels. Weights
// are stored by block of outputs, tap, float of a pixel and output, with zeros up to a multiple of
// CONV_F32_DEPTH floats.
#pragma once
#include "general/vectors.cuh"

template <int OUTPUTS>
DEVICE void conv_f32(GeneralArgs args) {
    constexpr int DEPTH = CONV_F32_DEPTH;
    constexpr int PIXELS = CONV_F32_RESULTS / OUTPUTS;
    constexpr int PITCH = PIXELS + 4;
    // In each step a thread loads one vector of this many windows, and perhaps one of the weights.
    constexpr int GATHERED = PIXELS / 64;
    constexpr int WEIGHT_VECTORS = DEPTH * OUTPUTS / 4;
    const Operands maps = own_operands(args);
    const int block = own_output_block(args);
    const int first_pixel = blockIdx.x * PIXELS;
    if (block >= args.output_blocks || first_pixel >= output_pixels(maps)) {
        return;
    }

    float* windows = reinterpret_cast<float*>(shared_memory());
    float4* weights = reinterpret_cast<float4*>(windows + DEPTH * PITCH);
    const int depth = args.input_depth;
    const int window = args.kernel[0] * args.kernel[1] * depth;
    const int steps = (window + DEPTH - 1) / DEPTH;
    const int part = threadIdx.x % 4 * 4;
    const float4* all_weights =
        static_cast<const float4*>(args.weights) + u64(block) * steps * WEIGHT_VECTORS;
    const bool fetches_weights = threadIdx.x < WEIGHT_VECTORS;

    int map_numbers[GATHERED];
    int tops[GATHERED];
    int lefts[GATHERED];
    UNROLL
    for (int n = 0; n < GATHERED; ++n) {
        const Spot spot(maps.output, first_pixel + 64 * n + threadIdx.x / 4);
        map_numbers[n] = min(spot.map, maps.count - 1);
        tops[n] = spot.y * args.stride[0] - args.pad[0];
        lefts[n] = spot.x * args.stride[1] - args.pad[1];
    }
    // The next step's values are on their way while this one's are used.
    uint4 next[GATHERED];
    float4 next_weights;
    const auto fetch = [&](int step) {
        const int at = step * DEPTH + part;
        const int tap = at / depth;
        const int channel = at < window ? at % depth : depth;
        UNROLL
        for (int n = 0; n < GATHERED; ++n) {
            const int y = tops[n] + tap / args.kernel[1];
            const int x = lefts[n] + tap % args.kernel[1];
            next[n] = load_vector<float>(args.arena, maps.input, map_numbers[n], y, x, channel);
        }
        if (fetches_weights) {
            next_weights = all_weights[step * WEIGHT_VECTORS + threadIdx.x];
        }
    };

    const int column = threadIdx.x % (OUTPUTS / 4);
    const int row = threadIdx.x / (OUTPUTS / 4);
    const int output = block * OUTPUTS + 4 * column;
    const Vector<float> bias = load_floats<float>(args.bias, output);
    Vector<float> sums[4] = {bias, bias, bias, bias};
    fetch(0);
    for (int step = 0; step < steps; ++step) {
        __syncthreads();
        UNROLL
        for (int n = 0; n < GATHERED; ++n) {
            Vector<float> gathered;
            unpack(next[n], gathered);
            float* to = windows + part * PITCH + 64 * n + threadIdx.x / 4;
            UNROLL
            for (int at = 0; at < 4; ++at) {
                to[at * PITCH] = gathered.values[at];
            }
        }
        if (fetches_weights) {
            weights[threadIdx.x] = next_weights;
        }
        __syncthreads();
        if (step + 1 < steps) {
            fetch(step + 1);
        }
        UNROLL
        for (int at = 0; at < DEPTH; ++at) {
            const float4 four = reinterpret_cast<const float4*>(windows + at * PITCH)[row];
            const float4 weight = weights[at * (OUTPUTS / 4) + column];
            const float values[4] = {four.x, four.y, four.z, four.w};
            UNROLL
            for (int n = 0; n < 4; ++n) {
                float* own = sums[n].values;
                own[0] = fmaf(values[n], weight.x, own[0]);
                own[1] = fmaf(values[n], weight.y, own[1]);
                own[2] = fmaf(values[n], weight.z, own[2]);
                own[3] = fmaf(values[n], weight.w, own[3]);
            }
        }
    }

    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int pixel = first_pixel + 4 * row + n;
        if (pixel >= output_pixels(maps) || output >= maps.output.pixel_step) {
            return;
        }
        const int index = (pixel * maps.output.pixel_step + output) / 4;
        if (maps.other.width > 0) {
            add_stored(sums[n], in_arena<const uint4>(args.arena, maps.other.offset)[index]);
        }
        apply_slopes(args, output, sums[n]);
        store_floats(args, maps.output, index, sums[n]);
    }
}

KERNEL(conv_n32_f32, GeneralArgs, CONV_F32_THREADS, 3, conv_f32<32>)
KERNEL(conv_n64_f32, GeneralArgs, CONV_F32_THREADS, 3, conv_f32<64>)
