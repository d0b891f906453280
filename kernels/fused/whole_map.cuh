// Computes in f16 a dense layer whose one window is its whole input, as an encoder's last is.
//
// Such a layer has few results and very long sums. So a block makes only 32 outputs of 32 maps, its
// warps take the steps in turn, and their sums are then added in a fixed order. The weights are
// stored as the general convolution has them for 32 outputs, and a map is a whole number of steps.
#pragma once
#include "general/warp_tile.cuh"

DEVICE void whole_map(GeneralArgs args) {
    constexpr int WARPS = WHOLE_MAP_THREADS / 32;
    constexpr int AT_ONCE = 4;
    const int output_block = own_output_block(args);
    const Operands maps = own_operands(args);
    if (output_block >= args.output_blocks || 32 * int(blockIdx.x) >= maps.count) {
        return;
    }
    const int warp = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    const int first_map = 32 * blockIdx.x + lane / 4;
    const int map_vectors = maps.input.height * maps.input.row_step / 8;
    const int steps = map_vectors / 4;
    const uint4* input = in_arena<const uint4>(args.arena, maps.input.offset) + lane % 4;
    const uint4* weights =
        static_cast<const uint4*>(args.weights) + u64(output_block) * steps * 4 * 32 + lane;

    LaneSums<2, 32> own = {};
    own.first_output = 32 * output_block;
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int map = first_map + 8 * n;
        own.places[n] = Place{map < maps.count ? map : NO_PIXEL, 0};
    }
    if (warp == 0) {
        own.start(args, maps);
    }
    ROLLED
    for (int first = warp * AT_ONCE; first < steps; first += WARPS * AT_ONCE) {
        ConvStep<4> ahead[AT_ONCE];
        UNROLL
        for (int at = 0; at < AT_ONCE; ++at) {
            // Past the last step, its weights are multiplied by zeros.
            const int step = min(first + at, steps - 1);
            ahead[at].load_weights(weights + step * 4 * 32);
            UNROLL
            for (int n = 0; n < 4; ++n) {
                const int map = first_map + 8 * n;
                const bool wanted = map < maps.count && first + at < steps;
                ahead[at].pixels[n] = load_if(wanted, input + map * map_vectors + 4 * step);
            }
        }
        UNROLL
        for (int at = 0; at < AT_ONCE; ++at) {
            ahead[at].multiply(own.sums);
        }
    }

    // Shared memory has the sums by warp, number and lane.
    float* shared = reinterpret_cast<float*>(shared_memory()) + lane;
    UNROLL
    for (int at = 0; at < 32; ++at) {
        shared[(warp * 32 + at) * 32] = own.sums[at / 16][at % 16];
    }
    __syncthreads();
    if (warp > 0) {
        return;
    }
    ROLLED
    for (int other = 1; other < WARPS; ++other) {
        UNROLL
        for (int at = 0; at < 32; ++at) {
            own.sums[at / 16][at % 16] += shared[(other * 32 + at) * 32];
        }
    }
    own.store<true>(args, maps);
}

KERNEL(whole_map_f16, GeneralArgs, WHOLE_MAP_THREADS, 1, whole_map)
