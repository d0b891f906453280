// Computes the pools and sums that lie between units in f16, so that their maps can stay stored as
// pairs (see common/halves.cuh). A thread makes one lane's part of a pair of pixels in every chunk,
// and `args.channels` counts the chunks.
#pragma once
#include "common/halves.cuh"

// Holds one thread's place in the output.
struct PairPlace {
    int pair;
    int lane;
    int y;
    int chunks;

    DEVICE PairPlace(const LayerMaps& maps, int chunks)
        : pair(thread_index() % (2 * maps.plane) / 4),
          lane(thread_index() % 4),
          y(thread_index() / (2 * maps.plane)),
          chunks(chunks) {}

    // Returns this lane's place at any pair, in a map whose rows have `plane` pixels.
    DEVICE long long at(int plane, int y, int chunk, int pair) const {
        return ((long long)y * chunks + chunk) * 2 * plane + 4 * pair + lane;
    }
};

// Takes the largest value of each block of 2x2.
DEVICE void halve_pairs(SumArgs args) {
    const LayerMaps maps = table_of<SumMaps>(args)[blockIdx.y].maps;
    const PairPlace own(maps, args.channels);
    if (own.y >= maps.height || 2 * own.pair >= maps.width) {
        return;
    }
    for (int chunk = 0; chunk < own.chunks; ++chunk) {
        const auto read = [&](int down, int right) {
            const long long place =
                own.at(maps.input_plane, 2 * own.y + down, chunk, 2 * own.pair + right);
            return load(in_arena<const uint4>(args.arena, maps.input) + place);
        };
        const uint4 even = halves_max(read(0, 0), read(1, 0));
        const uint4 odd = halves_max(read(0, 1), read(1, 1));
        in_arena<uint4>(args.arena, maps.output)[own.at(maps.plane, own.y, chunk, own.pair)] =
            halves_max(uint4{even.x, odd.x, even.z, odd.z}, uint4{even.y, odd.y, even.w, odd.w});
    }
}

// Doubles the first map, and adds the other, which has the shape of the result.
DEVICE void doubled_sum_of_pairs(SumArgs args) {
    const SumMaps entry = table_of<SumMaps>(args)[blockIdx.y];
    const PairPlace own(entry.maps, args.channels);
    if (own.y >= entry.maps.height || 2 * own.pair >= entry.maps.width) {
        return;
    }
    const uint4* small_map = in_arena<const uint4>(args.arena, entry.maps.input);
    const uint4* other_map = in_arena<const uint4>(args.arena, entry.other);
    const u32 floor = halves_floor(args.floor);
    for (int chunk = 0; chunk < own.chunks; ++chunk) {
        const long long place = own.at(entry.maps.plane, own.y, chunk, own.pair);
        const uint4 small =
            load(small_map + own.at(entry.maps.input_plane, own.y / 2, chunk, own.pair / 2));
        const u32 low = own.pair % 2 ? small.y : small.x;
        const u32 high = own.pair % 2 ? small.w : small.z;
        const uint4 sum = halves_sum(uint4{low, low, high, high}, load(other_map + place));
        in_arena<uint4>(args.arena, entry.maps.output)[place] =
            halves_max(sum, uint4{floor, floor, floor, floor});
    }
}

KERNEL(halve_f16, SumArgs, PLAIN_THREADS, 1, halve_pairs)
KERNEL(doubled_sum_f16, SumArgs, PLAIN_THREADS, 1, doubled_sum_of_pairs)
