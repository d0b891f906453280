// Computes a 3x3 first layer in f16 straight from the 8-bit pixels, with a table entry for each
// image. The first map is zero wherever the image does not reach.
//
// A block makes a square of FIRST_CONV_SIDE pixels. It normalizes the pixels that those read into
// shared memory, with four halves in each. A row of a window is then one product of the tensor
// cores, for which the first three lanes of a quad each give a pixel, and the last gives zeros.
//
// Weights are stored by 32 outputs, row of the window, block of 8 outputs and lane.
#pragma once
#include "general/warp_tile.cuh"

template <int STRIDE>
DEVICE void first_conv(GeneralArgs args) {
    constexpr int SIDE = FIRST_CONV_SIDE;
    constexpr int INPUT_SIDE = (SIDE - 1) * STRIDE + 3;
    constexpr int WARP_ROWS = SIDE / (CONV_F16_THREADS / 32);
    const Operands maps = table_of<Operands>(args)[blockIdx.y];
    const View& image = maps.input;
    const View& output = maps.output;
    const u32 across = (output.width + SIDE - 1) / SIDE;
    const int top = blockIdx.x / across * SIDE;
    const int left = blockIdx.x % across * SIDE;
    if (top >= output.height) {
        return;
    }

    uint2* staged = reinterpret_cast<uint2*>(shared_memory());
    const u8* bytes = in_arena<const u8>(args.arena, image.offset);
    constexpr int ROUNDS = (INPUT_SIDE * INPUT_SIDE + CONV_F16_THREADS - 1) / CONV_F16_THREADS;
    uint2 normalized[ROUNDS];
    UNROLL
    for (int round = 0; round < ROUNDS; ++round) {
        const u32 at = round * CONV_F16_THREADS + threadIdx.x;
        const u32 y = top * STRIDE - args.pad[0] + at / INPUT_SIDE;
        const u32 x = left * STRIDE - args.pad[1] + at % INPUT_SIDE;
        const bool inside = y < u32(image.height) && x < u32(image.width);
        // The arena's first bytes stand in for a pixel outside the image.
        const u8* pixel = inside ? bytes + (u64(y) * image.row_step + 3 * x) : args.arena;
        const float scale = inside ? args.scale : 0.0f;
        const auto value = [&](int channel) {
            return (pixel[channel] - args.mean[channel]) * scale;
        };
        normalized[round] = uint2{pack(value(0), value(1)), pack(value(2), 0.0f)};
    }
    UNROLL
    for (int round = 0; round < ROUNDS; ++round) {
        const int at = round * CONV_F16_THREADS + threadIdx.x;
        if (at < INPUT_SIDE * INPUT_SIDE) {
            staged[at] = normalized[round];
        }
    }
    __syncthreads();

    const int lane = threadIdx.x % 32;
    const int first_row = threadIdx.x / 32 * WARP_ROWS;
    ROLLED
    for (int output_block = 0; output_block < args.output_blocks; ++output_block) {
        const uint2* own_weights =
            static_cast<const uint2*>(args.weights) + output_block * 3 * 4 * 32 + lane;
        uint2 weights[3 * 4];
        UNROLL
        for (int at = 0; at < 3 * 4; ++at) {
            weights[at] = own_weights[32 * at];
        }
        BY_TWOS
        for (int row = first_row; row < first_row + WARP_ROWS; ++row) {
            LaneSums<1, 32> own;
            own.first_output = 32 * output_block;
            UNROLL
            for (int n = 0; n < 2; ++n) {
                const int y = top + row;
                const int x = left + lane / 4 + 8 * n;
                const bool exists = y < output.height && x < output.width;
                own.places[n] = Place{exists ? y * output.width + x : NO_PIXEL, 0};
            }
            own.start_at_biases(args);
            UNROLL
            for (int tap_row = 0; tap_row < 3; ++tap_row) {
                const uint2* window =
                    staged + (row * STRIDE + tap_row) * INPUT_SIDE + lane / 4 * STRIDE + lane % 4;
                const uint2 upper = lane % 4 < 3 ? window[0] : uint2{0, 0};
                const uint2 lower = lane % 4 < 3 ? window[8 * STRIDE] : uint2{0, 0};
                UNROLL
                for (int block = 0; block < 4; ++block) {
                    mma(own.sums[0] + 4 * block, uint4{upper.x, lower.x, upper.y, lower.y},
                        weights[4 * tap_row + block]);
                }
            }
            own.store(args, maps);
        }
    }
}

KERNEL(first_conv_s1_f16, GeneralArgs, CONV_F16_THREADS, 6, first_conv<1>)
KERNEL(first_conv_s2_f16, GeneralArgs, CONV_F16_THREADS, 6, first_conv<2>)
