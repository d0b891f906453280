// Computes a depthwise 3x3 layer and the 1x1 layer after it in f16, and adds the other map of its
// entry if there is one.
//
// A block filters `block_patches` patches in all their channels, and leaves the results in shared
// memory, `shared_depth` halves apart. They lie there like an image in which the patches stand side
// by side. After them comes each pixel's number in the output. The warps then multiply those pixels
// by the 1x1 layer's weights, which are stored as the general convolution has them for 32 outputs.
#pragma once
#include "fused/depthwise_3x3.cuh"
#include "general/warp_tile.cuh"

template <int STRIDE>
DEVICE void separable(GeneralArgs args) {
    const Operands maps = table_of<Operands>(args)[blockIdx.y];
    const int first_patch = blockIdx.x * args.block_patches;
    if (PatchSpot(maps.output, first_patch).map >= maps.count) {
        return;
    }
    const int row_pixels = args.block_patches * PATCH_WIDTH;
    const int pixels = row_pixels * PATCH_HEIGHT;
    f16* filtered = reinterpret_cast<f16*>(shared_memory());
    int* numbers = reinterpret_cast<int*>(filtered + pixels * args.shared_depth);

    const u32 quads = args.input_depth / 4;
    ROLLED
    for (u32 task = threadIdx.x; task < args.block_patches * quads; task += PATCH_THREADS) {
        const int own_patch = task / quads;
        const int channel = (task - own_patch * quads) * 4;
        PatchSpot patch(maps.output, first_patch + own_patch);
        // A patch past the last map is computed on that map, and its results are dropped.
        const bool exists = patch.map < maps.count;
        patch.map = min(patch.map, maps.count - 1);
        const auto store = [&](int row, int column, Quad<f16> results) {
            const int pixel = row * row_pixels + own_patch * PATCH_WIDTH + column;
            *reinterpret_cast<Quad<f16>*>(filtered + pixel * args.shared_depth + channel) = results;
        };
        filter_patch<f16, STRIDE, 1>(args, maps.input, patch, channel, store);
        ROLLED
        for (int at = channel / 4; at < PATCH_HEIGHT * PATCH_WIDTH; at += quads) {
            const int row = at / PATCH_WIDTH;
            const int column = at % PATCH_WIDTH;
            const bool is_stored = exists && patch.has(maps.output, row, column);
            numbers[row * row_pixels + own_patch * PATCH_WIDTH + column] =
                is_stored ? patch.pixel(maps.output, row, column) : NO_PIXEL;
        }
    }
    __syncthreads();

    const int lane = threadIdx.x % 32;
    const int steps = (args.input_depth + CONV_F16_DEPTH - 1) / CONV_F16_DEPTH;
    const u32 groups = pixels / 32;
    ROLLED
    for (u32 task = threadIdx.x / 32; task < groups * args.output_blocks;
         task += PATCH_THREADS / 32) {
        const int output_block = task / groups;
        const int first_pixel = (task - output_block * groups) * 32 + lane / 4;
        LaneSums<2, 32> own;
        own.first_output = 32 * output_block;
        UNROLL
        for (int n = 0; n < 4; ++n) {
            own.places[n] = Place{numbers[first_pixel + 8 * n], 0};
        }
        own.start(args, maps);
        const uint4* weights =
            static_cast<const uint4*>(args.weights) + output_block * steps * 4 * 32 + lane;
        BY_TWOS
        for (int done = 0; done < steps; ++done) {
            ConvStep<4> step;
            step.load_weights(weights + done * 4 * 32);
            const int channel = done * CONV_F16_DEPTH + lane % 4 * 8;
            UNROLL
            for (int n = 0; n < 4; ++n) {
                const f16* from = filtered + (first_pixel + 8 * n) * args.shared_depth + channel;
                step.pixels[n] = channel < args.input_depth ? *reinterpret_cast<const uint4*>(from)
                                                            : uint4{0, 0, 0, 0};
            }
            step.multiply(own.sums);
        }
        own.store(args, maps);
    }
}

KERNEL(separable_s1_f16, GeneralArgs, PATCH_THREADS, 4, separable<1>)
KERNEL(separable_s2_f16, GeneralArgs, PATCH_THREADS, 4, separable<2>)
