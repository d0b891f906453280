// Copies maps in f16 between pixels and pairs (see common/halves.cuh), one table entry for each
// blockIdx.y. A thread makes one vector of the destination, in the order in which they are stored.
//
// In the View of a map that is stored as pairs, `channel_step` leads from one chunk to the next.
#pragma once
#include "common/basics.cuh"

// Every pixel and channel that the source does not have becomes zero.
DEVICE void pixels_to_pairs(RepackArgs args) {
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    const u32 half = u32(thread_index()) * 8;
    const int y = half / entry.dest.row_step;
    if (y >= entry.dest.height) {
        return;
    }
    const int chunk = half % entry.dest.row_step / entry.dest.channel_step;
    const int pair = half % entry.dest.channel_step / (2 * CHUNK);
    u32 words[4];
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int x = 2 * pair + n % 2;
        const int channel = chunk * CHUNK + n / 2 * 8 + threadIdx.x % 4 * 2;
        const bool inside = x < entry.source.width && channel < entry.source.channels;
        const f16* from = pixel_at<const f16>(args.arena, entry.source, x, y) + channel;
        words[n] = inside ? *reinterpret_cast<const u32*>(from) : 0;
    }
    in_arena<uint4>(args.arena, entry.dest.offset)[thread_index()] =
        uint4{words[0], words[1], words[2], words[3]};
}

// The source has at least the channels of the destination.
DEVICE void pairs_to_pixels(RepackArgs args) {
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    const u32 half = u32(thread_index()) * 8;
    const int y = half / entry.dest.row_step;
    if (y >= entry.dest.height) {
        return;
    }
    const int x = half % entry.dest.row_step / entry.dest.pixel_step;
    const int channel = half % entry.dest.pixel_step;
    const f16* chunk = pixel_at<const f16>(args.arena, entry.source, x - x % 2, y) +
                       channel / CHUNK * entry.source.channel_step;
    // Each lane of the pair's quad has one word of these eight channels.
    const u32* words = reinterpret_cast<const u32*>(chunk) + channel % CHUNK / 8 * 2 + x % 2;
    in_arena<uint4>(args.arena, entry.dest.offset)[thread_index()] =
        uint4{words[0], words[4], words[8], words[12]};
}

KERNEL(pixels_to_pairs_f16, RepackArgs, PLAIN_THREADS, 1, pixels_to_pairs)
KERNEL(pairs_to_pixels_f16, RepackArgs, PLAIN_THREADS, 1, pairs_to_pixels)
