// Stores the results of a unit in f16. Each but a head's goes through a ReLU.
#pragma once
#include "fused/unit_layers_f16.cuh"

// A sink takes a row of results: for each block of outputs, a lane's four pixels from `x` on. This
// sink stores them as they are.
struct StoredSink {
    uint4* first;
    int row_step;
    bool has_pair[2];

    DEVICE StoredSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int chunk)
        : first(in_arena<uint4>(args.arena, maps.output) + chunk * 2 * maps.plane + 2 * x +
                threadIdx.x % 4),
          row_step(args.chunks * 2 * maps.plane),
          has_pair{threadIdx.x % 32 >= 4 && x < maps.width,
                   threadIdx.x % 32 < 28 && x + 2 < maps.width} {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            store_if(has_pair[pair], first + (long long)y * row_step + 4 * pair,
                     packed_pair(results, pair));
        }
    }
};

// This sink pools. A lane's second pair pools to an even pixel, and the first pair of the next quad
// to the odd one beside it.
struct PooledSink {
    uint4* first;
    int row_step;
    u32 upper[2][2];
    bool has_pair;

    DEVICE PooledSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int chunk)
        : first(in_arena<uint4>(args.arena, maps.output) + chunk * 2 * maps.plane + x + 2 +
                threadIdx.x % 4),
          row_step(args.chunks * 2 * maps.plane),
          upper{},
          has_pair(threadIdx.x % 32 < 28 && x + 2 < 2 * maps.width) {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) {
        UNROLL
        for (int at = 0; at < 4; ++at) {
            u32& largest = upper[at / 2][at % 2];
            largest = halves_max(y % 2 ? largest : 0,
                                 halves_max(results[at / 2][at % 2 * 2].packed(),
                                            results[at / 2][at % 2 * 2 + 1].packed()));
        }
        if (y % 2 == 0) {
            return;
        }
        const uint4 pair = {upper[0][1], __shfl_down_sync(~0u, upper[0][0], 4), upper[1][1],
                            __shfl_down_sync(~0u, upper[1][0], 4)};
        if (has_pair) {
            first[(long long)(y / 2) * row_step] = pair;
        }
    }
};

// This sink writes a head's results as 16 planes of f32.
struct HeadSink {
    float* first;
    int plane;
    bool has_pair[2];

    DEVICE HeadSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int)
        : first(in_arena<float>(args.arena, maps.output) + int(threadIdx.x % 4) * 2 * maps.plane +
                x),
          plane(maps.plane),
          has_pair{threadIdx.x % 32 >= 4 && x < maps.width,
                   threadIdx.x % 32 < 28 && x + 2 < maps.width} {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) const {
        UNROLL
        for (int at = 0; at < 4; ++at) {
            const int block = at / 2;
            const int pair = at % 2;
            float* to = first + ((long long)y * 16 + 8 * block) * plane + 2 * pair;
            store_if(has_pair[pair], to, results[block][2 * pair].first,
                     results[block][2 * pair + 1].first);
            store_if(has_pair[pair], to + plane, results[block][2 * pair].second,
                     results[block][2 * pair + 1].second);
        }
    }
};
