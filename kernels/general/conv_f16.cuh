// Computes a dense convolution of any shape on the tensor cores, and adds the other map of its
// entry if there is one. That map has the shape of the result.
//
// The layer is one matrix product. A warp makes 8 * BLOCKS channels of 32 pixels, and takes both
// sides straight from the caches into registers, one step ahead. A row of a window lies in one
// piece, and a step takes 32 halves of it, eight for each lane of a quad. So an input may also have
// only four halves in a pixel, if every window and every row starts on an even pixel.
//
// Weights are stored in the order of their use: by a warp's outputs, step, block of 8 outputs and
// lane.
#pragma once
#include "general/warp_tile.cuh"

template <int BLOCKS>
DEVICE void conv_f16(GeneralArgs args) {
    constexpr int DEPTH = CONV_F16_DEPTH;
    const int output_block = own_output_block(args);
    if (output_block >= args.output_blocks) {
        return;
    }
    const int lane = threadIdx.x % 32;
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
        step.load_weights(weights);
        weights += 32 * BLOCKS;
        along += DEPTH;
        if (along == window_row) {
            along = 0;
            ++row;
        }
    };
    fetch(ahead[0]);

    LaneSums<2, 8 * BLOCKS> own;
    own.first_output = output_block * 8 * BLOCKS;
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int pixel = thread_index() - lane + lane / 4 + 8 * n;
        own.places[n] = Place{pixel < pixels ? pixel : NO_PIXEL, 0};
    }
    own.start(args, maps);

    ROLLED
    for (int done = 0; done < steps; done += 2) {
        UNROLL
        for (int stage = 0; stage < 2; ++stage) {
            if (done + stage >= steps) {
                break;
            }
            fetch(ahead[1 - stage]);
            ahead[stage].multiply(own.sums);
        }
    }

    own.template store<true>(args, maps);
}

KERNEL(conv_n32_f16, GeneralArgs, CONV_F16_THREADS, 4, conv_f16<4>)
KERNEL(conv_n64_f16, GeneralArgs, CONV_F16_THREADS, 2, conv_f16<8>)
