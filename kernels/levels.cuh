// From 8-bit pixels to the first maps of a graph over a padded input, one table entry for each
// blockIdx.y.
#pragma once
#include "maps.cuh"

// The side of the block that becomes one pixel of the next level.
constexpr int QUARTER = 4;

// Makes a level from the one before it. A thread takes the means of one block, rounded half up.
DEVICE void quarter(Items args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.dest.width * op.dest.height) {
        return;
    }
    const int x = thread_index() % op.dest.width, y = thread_index() / op.dest.width,
              half = QUARTER * QUARTER / 2;
    int sums[3] = {half, half, half};
    UNROLL
    for (int row = 0; row < QUARTER; ++row) {
        const u8* from = pixel_at<const u8>(args.arena, op.source, x * QUARTER, y * QUARTER + row);
        if (op.source.row_step % 4 == 0) {
            UNROLL
            for (int at = 0; at < 3 * QUARTER; ++at) {
                sums[at % 3] += reinterpret_cast<const u32*>(from)[at / 4] >> at % 4 * 8 & 0xff;
            }
        } else {
            UNROLL
            for (int at = 0; at < 3 * QUARTER; ++at) {
                sums[at % 3] += from[at];
            }
        }
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        pixel_at<u8>(args.arena, op.dest, x, y)[channel] = u8(sums[channel] / (QUARTER * QUARTER));
    }
}

// Normalizes rows of a level into planes, four pixels to a thread. What the level does not reach
// becomes zero.
DEVICE void first_map(MeanArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    const int across = op.dest.width / 4, x = thread_index() % across * 4,
              y = thread_index() / across;
    if (y >= op.dest.height) {
        return;
    }
    const int inside = y < op.source.height ? op.source.width - x : 0;
    const u8* from = pixel_at<const u8>(args.arena, op.source, x, y);
    float* to = pixel_at<float>(args.arena, op.dest, x, y);
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        float v[4];
        UNROLL
        for (int n = 0; n < 4; ++n) {
            v[n] = n < inside ? (from[3 * n + channel] - args.mean[channel]) * args.scale : 0.0f;
        }
        *reinterpret_cast<float4*>(to + channel * op.dest.channel_step) =
            float4{v[0], v[1], v[2], v[3]};
    }
}

KERNEL(quarter_u8, Items, 256, 1, quarter)
