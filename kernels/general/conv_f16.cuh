// Computes a dense convolution of any shape on the tensor cores, and adds the other map of its
// entry if there is one. That map has the shape of the result.
//
// The layer is one matrix product. A warp makes 8 * BLOCKS channels of 32 pixels, and takes both
// sides straight from the caches into registers, one step ahead. A row of a window lies in one
// piece, and a step takes 32 halves of it, eight for each lane of a quad. So an input may also have
// only four halves in a pixel, if every window and every row starts on an even pixel.
//
// Weights are stored in the order of their use: by a warp's outputs, step, block of 8 outputs and
// lane. Their columns are shuffled so that a lane's sums in four blocks are eight channels in a
// row.
#pragma once
#include "common/halves.cuh"
#include "general/vectors.cuh"

// Holds what a lane gives the tensor cores in one step.
template <int BLOCKS>
struct ConvStep {
    uint4 pixels[4];
    uint4 weights[BLOCKS];

    // Adds the step's products to the sums of two tiles of 16 pixels, as two halves of its depth.
    DEVICE void multiply(float (&sums)[2][BLOCKS][4]) const {
        UNROLL
        for (int at = 0; at < 4 * BLOCKS; ++at) {
            const int tile = at / BLOCKS % 2;
            const int block = at % BLOCKS;
            const uint4 upper = pixels[2 * tile];
            const uint4 lower = pixels[2 * tile + 1];
            const uint4 weight = weights[block];
            if (at < 2 * BLOCKS) {
                mma(sums[tile][block], uint4{upper.x, lower.x, upper.y, lower.y},
                    uint2{weight.x, weight.y});
            } else {
                mma(sums[tile][block], uint4{upper.z, lower.z, upper.w, lower.w},
                    uint2{weight.z, weight.w});
            }
        }
    }
};

template <int BLOCKS>
DEVICE void conv_f16(GeneralArgs args) {
    constexpr int DEPTH = CONV_F16_DEPTH;
    const int output_block = own_output_block(args);
    if (output_block >= args.output_blocks) {
        return;
    }
    const int lane = threadIdx.x % 32;
    const int output = output_block * 8 * BLOCKS + lane % 4 * 8;
    const int window_row = (args.kernel[1] * args.input_depth + DEPTH - 1) / DEPTH * DEPTH;
    const int steps = args.kernel[0] * window_row / DEPTH;
    const uint4* weights =
        static_cast<const uint4*>(args.weights) + u64(output_block) * steps * BLOCKS * 32;
    // All warps want each step's weights at about the same time, and would all wait for the memory.
    ROLLED
    for (int line = thread_index(); line < steps * BLOCKS * 4; line += gridDim.x * blockDim.x) {
        prefetch(weights + 8 * line);
    }
    weights += lane;

    const Operands maps = own_operands(args);
    const int pixels = output_pixels(maps);
    if (int(blockIdx.x) * CONV_F16_THREADS >= pixels) {
        return;
    }

    // Each lane locates the window of one of the warp's pixels. It then takes from the others the
    // four that it loads: the window's first row, its own first half in that row, and that half's
    // place in the stack.
    const View& input = maps.input;
    const Spot spot(maps.output, thread_index());
    const int top = spot.y * args.stride[0] - args.pad[0];
    const int left = (spot.x * args.stride[1] - args.pad[1]) * input.pixel_step;
    const int start = (min(spot.map, maps.count - 1) * input.height + top) * input.row_step + left;
    int tops[4];
    int lefts[4];
    int starts[4];
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const auto of_pixel = [=](int value) {
            return int(__shfl_sync(~0u, u32(value), lane / 4 + 8 * n));
        };
        tops[n] = of_pixel(top);
        lefts[n] = of_pixel(left) + lane % 4 * 8;
        starts[n] = of_pixel(start) + lane % 4 * 8;
    }
    ConvStep<BLOCKS> ahead[2];
    int row = 0;
    int along = 0;
    const auto fetch = [&](ConvStep<BLOCKS>& step) {
        if (row == args.kernel[0]) {
            return;
        }
        const f16* from =
            in_arena<const f16>(args.arena, input.offset) + row * input.row_step + along;
        UNROLL
        for (int n = 0; n < 4; ++n) {
            const bool inside = u32(tops[n] + row) < u32(input.height) &&
                                u32(lefts[n] + along) < u32(input.row_step);
            step.pixels[n] = load_if(inside, reinterpret_cast<const uint4*>(from + starts[n]));
        }
        UNROLL
        for (int block = 0; block < BLOCKS; ++block) {
            step.weights[block] = load(weights + 32 * block);
        }
        weights += 32 * BLOCKS;
        along += DEPTH;
        if (along == window_row) {
            along = 0;
            ++row;
        }
    };
    fetch(ahead[0]);

    // The lane makes one vector of its pixel `n` for each four blocks, which start at `first`.
    const int first_pixel = thread_index() - lane + lane / 4;
    const auto exists = [&](int n, int first) {
        return first_pixel + 8 * n < pixels && output + 8 * first < maps.output.pixel_step;
    };
    const auto index_of = [&](int n, int first) {
        return ((first_pixel + 8 * n) * maps.output.pixel_step + output) / 8 + first;
    };
    float sums[2][BLOCKS][4];
    const auto sum_of = [&](int n, int first, int value) -> float& {
        return sums[n / 2][first + value / 2][n % 2 * 2 + value % 2];
    };
    UNROLL
    for (int at = 0; at < BLOCKS; ++at) {
        const int n = at % 4;
        const int first = at - n;
        Vector<f16> initial = load_floats<f16>(args.bias, output + 8 * first);
        const uint4* other =
            in_arena<const uint4>(args.arena, maps.other.offset) + index_of(n, first);
        add_stored(initial, load_if(maps.other.width > 0 && exists(n, first), other));
        UNROLL
        for (int value = 0; value < 8; ++value) {
            sum_of(n, first, value) = initial.values[value];
        }
    }

    ROLLED
    for (int done = 0; done < steps; done += 2) {
        UNROLL
        for (int stage = 0; stage < 2; ++stage) {
            if (done + stage >= steps) {
                break;
            }
            fetch(ahead[1 - stage]);
            ahead[stage].multiply(sums);
        }
    }

    // Calls `store` with the index and the values of each of the lane's vectors.
    const auto for_each_result = [&](auto store) {
        UNROLL
        for (int at = 0; at < BLOCKS; ++at) {
            const int n = at % 4;
            const int first = at - n;
            Vector<f16> result;
            UNROLL
            for (int value = 0; value < 8; ++value) {
                result.values[value] = sum_of(n, first, value);
            }
            if (exists(n, first)) {
                store(index_of(n, first), result);
            }
        }
    };
    if (args.writes_f32) {
        for_each_result([&](int index, const Vector<f16>& result) {
            store_floats(args, maps.output, index, result);
        });
        return;
    }
    const u32 floor = halves_floor(args.floor);
    for_each_result([&](int index, const Vector<f16>& result) {
        in_arena<uint4>(args.arena, maps.output.offset)[index] =
            halves_max(packed(result), uint4{floor, floor, floor, floor});
    });
}

KERNEL(conv_n32_f16, GeneralArgs, CONV_F16_THREADS, 4, conv_f16<4>)
KERNEL(conv_n64_f16, GeneralArgs, CONV_F16_THREADS, 2, conv_f16<8>)
