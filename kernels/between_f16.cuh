// What lies between the units of a graph in f16, on maps stored as strip.cuh says. A thread makes one lane's part of a pair
// of pixels, and `channels` counts chunks.
#pragma once
#include "halves.cuh"

struct PairPlace {
    int pair, lane, chunk, y;

    DEVICE PairPlace(const Map& map, int chunks)
        : pair(thread_index() % (2 * map.plane) / 4),
          lane(thread_index() % 4),
          chunk(thread_index() / (2 * map.plane) % chunks),
          y(thread_index() / (2 * map.plane) / chunks) {}

    // The place of this lane and chunk at another pair, in a map whose rows have `plane` pixels.
    DEVICE long long at(int chunks, int plane, int y, int pair) const { return ((long long)y * chunks + chunk) * 2 * plane + 4 * pair + lane; }
};

DEVICE void halve_pairs(SumArgs args) {
    const Map map = in_arena<const Sum>(args.arena, args.items)[blockIdx.y].map;
    const PairPlace own(map, args.channels);
    if (own.y >= map.height || 2 * own.pair >= map.width) return;
    uint4 columns[2];
    UNROLL for (int n = 0; n < 2; ++n) {
        const uint4* from = in_arena<const uint4>(args.arena, map.input);
        const auto row = [&](int y) { return load_if(true, from + own.at(args.channels, map.input_plane, y, 2 * own.pair + n)); };
        columns[n] = halves_max(row(2 * own.y), row(2 * own.y + 1));
    }
    const uint4 even = columns[0], odd = columns[1];
    in_arena<uint4>(args.arena, map.output)[own.at(args.channels, map.plane, own.y, own.pair)] =
        halves_max(uint4{even.x, odd.x, even.z, odd.z}, uint4{even.y, odd.y, even.w, odd.w});
}

// Doubles the first map, and adds the other.
DEVICE void doubled_sum_of_pairs(SumArgs args) {
    const Sum op = in_arena<const Sum>(args.arena, args.items)[blockIdx.y];
    const PairPlace own(op.map, args.channels);
    if (own.y >= op.map.height || 2 * own.pair >= op.map.width) return;
    const long long place = own.at(args.channels, op.map.plane, own.y, own.pair);
    const uint4 small = in_arena<const uint4>(args.arena, op.map.input)[own.at(args.channels, op.map.input_plane, own.y / 2, own.pair / 2)];
    const u32 low = own.pair % 2 ? small.y : small.x, high = own.pair % 2 ? small.w : small.z, floor = halves_floor(args.floor);
    const uint4 sum = halves_sum(uint4{low, low, high, high}, in_arena<const uint4>(args.arena, op.other)[place]);
    in_arena<uint4>(args.arena, op.map.output)[place] = halves_max(sum, uint4{floor, floor, floor, floor});
}

KERNEL(halve_f16, SumArgs, 256, 1, halve_pairs)
KERNEL(doubled_sum_f16, SumArgs, 256, 1, doubled_sum_of_pairs)
