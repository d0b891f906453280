// Computes a 3x3 layer of at most TILED_DEPTH inputs that keeps the size of its map, with wgmma. It
// adds the other map of its entry if there is one.
//
// Such a layer has only nine steps, which are too few to hide a block's start and end. So a block
// keeps the weights of 64 outputs in shared memory, and lasts for many tiles. Each group of four
// warps takes tiles of its own, and multiplies while the other groups copy and store. Weights,
// lines and positions are those of the tiled convolution with shifted pixels.
#pragma once
#include "fused/tiled_conv.cuh"

// The table has an entry for each blockIdx.y.
DEVICE void resident_conv(GeneralArgs args) {
    constexpr int GROUPS = RESIDENT_THREADS / 128;
    constexpr int OUTPUTS = 64;
    constexpr int TAP_BYTES = OUTPUTS * LINE_BYTES;
    const Operands maps = table_of<Operands>(args)[blockIdx.y];
    const View positions = padded_positions(maps);
    const int first_output = blockIdx.x % args.output_blocks * OUTPUTS;
    const int group = threadIdx.x / 128;
    const int member = threadIdx.x % 128;

    const u32 weight_lines = shared_address(shared_memory());
    const uint4* weights = static_cast<const uint4*>(args.weights) + first_output * 8;
    ROLLED
    for (int at = threadIdx.x; at < 9 * OUTPUTS * 8; at += RESIDENT_THREADS) {
        const int tap = at / (OUTPUTS * 8);
        const uint4* from = weights + tap * (args.output_blocks - 1) * OUTPUTS * 8 + at;
        copy_async_if(true, weight_lines + at * VECTOR_BYTES, from);
    }
    const int count = shifted_lines(RESIDENT_PIXELS, positions);
    const u32 lines = weight_lines + 9 * TAP_BYTES + group * count * LINE_BYTES;
    const auto fetch = [&](int first) {
        copy_shifted_lines<128>(args, maps, first, 0, count, member, lines);
        commit_copies();
    };

    // All groups of a block take equally many tiles, and the last may have no pixels.
    const int stride = gridDim.x / args.output_blocks * GROUPS * RESIDENT_PIXELS;
    const int end = maps.count * positions.width * positions.height + group * RESIDENT_PIXELS;
    int first = (blockIdx.x / args.output_blocks * GROUPS + group) * RESIDENT_PIXELS;
    fetch(first);
    wait_for_copies<0>();
    wgmma_publish();
    __syncthreads();

    ROLLED
    for (; first < end; first += stride) {
        LaneSums<2, OUTPUTS> own;
        own.first_output = first_output;
        UNROLL
        for (int n = 0; n < 4; ++n) {
            const int in_tile = n / 2 * 64 + member / 32 * 16 + n % 2 * 8 + member % 32 / 4;
            own.places[n] = place_at(args, maps, positions, first + in_tile);
        }

        own.start(args, maps);
        wait_for_copies<0>();
        wgmma_publish();
        sync_group();

        wait_for_products(own.sums);
        wgmma_fence();
        UNROLL
        for (int tap = 0; tap < 9; ++tap) {
            const u32 shifted = lines + (tap / 3 * positions.width + tap % 3) * LINE_BYTES;
            UNROLL
            for (int at = 0; at < 8; ++at) {
                const int tile = at % 2;
                const int bytes = at / 2 * 2 * VECTOR_BYTES;
                wgmma_lines<OUTPUTS>(own.sums[tile], shifted + tile * 64 * LINE_BYTES + bytes,
                                     weight_lines + tap * TAP_BYTES + bytes);
            }
        }
        wgmma_commit();
        wait_for_products(own.sums);
        sync_group();

        if (first + stride < end) {
            fetch(first + stride);
        }
        own.store(args, maps);
    }
}

KERNEL(resident_conv_f16, GeneralArgs, RESIDENT_THREADS, 1, resident_conv)
