// What lies between the units of a graph in f16, on maps stored as strip.cuh says. A thread makes
// one lane's part of a pair of pixels in every chunk, and `channels` counts those.
#pragma once
#include "halves.cuh"

struct PairPlace {
    int pair, lane, y, chunks;

    DEVICE PairPlace(const Map& map, int chunks)
        : pair(thread_index() % (2 * map.plane) / 4),
          lane(thread_index() % 4),
          y(thread_index() / (2 * map.plane)),
          chunks(chunks) {}

    // This lane's place at any pair, in a map whose rows have `plane` pixels.
    DEVICE long long at(int plane, int y, int chunk, int pair) const {
        return ((long long)y * chunks + chunk) * 2 * plane + 4 * pair + lane;
    }
};

DEVICE void halve_pairs(SumArgs args) {
    const Map map = in_arena<const Sum>(args.arena, args.items)[blockIdx.y].map;
    const PairPlace own(map, args.channels);
    if (own.y >= map.height || 2 * own.pair >= map.width) {
        return;
    }
    for (int chunk = 0; chunk < own.chunks; ++chunk) {
        const auto read = [&](int down, int right) {
            const long long place =
                own.at(map.input_plane, 2 * own.y + down, chunk, 2 * own.pair + right);
            return load(in_arena<const uint4>(args.arena, map.input) + place);
        };
        const uint4 even = halves_max(read(0, 0), read(1, 0)),
                    odd = halves_max(read(0, 1), read(1, 1));
        in_arena<uint4>(args.arena, map.output)[own.at(map.plane, own.y, chunk, own.pair)] =
            halves_max(uint4{even.x, odd.x, even.z, odd.z}, uint4{even.y, odd.y, even.w, odd.w});
    }
}

// Doubles the first map, and adds the other.
DEVICE void doubled_sum_of_pairs(SumArgs args) {
    const Sum op = in_arena<const Sum>(args.arena, args.items)[blockIdx.y];
    const PairPlace own(op.map, args.channels);
    if (own.y >= op.map.height || 2 * own.pair >= op.map.width) {
        return;
    }
    const uint4 *smalls = in_arena<const uint4>(args.arena, op.map.input),
                *others = in_arena<const uint4>(args.arena, op.other);
    const u32 floor = halves_floor(args.floor);
    for (int chunk = 0; chunk < own.chunks; ++chunk) {
        const long long place = own.at(op.map.plane, own.y, chunk, own.pair);
        const uint4 small =
            load(smalls + own.at(op.map.input_plane, own.y / 2, chunk, own.pair / 2));
        const u32 low = own.pair % 2 ? small.y : small.x, high = own.pair % 2 ? small.w : small.z;
        const uint4 sum = halves_sum(uint4{low, low, high, high}, load(others + place));
        in_arena<uint4>(args.arena, op.map.output)[place] =
            halves_max(sum, uint4{floor, floor, floor, floor});
    }
}

KERNEL(halve_f16, SumArgs, 256, 1, halve_pairs)
KERNEL(doubled_sum_f16, SumArgs, 256, 1, doubled_sum_of_pairs)
