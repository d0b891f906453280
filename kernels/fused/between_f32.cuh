// Computes the pools and sums that lie between units in f32, so that their maps can stay stored as
// planes (see row_conv.cuh). A thread makes four pixels of one channel.
#pragma once
#include "common/basics.cuh"

// Holds one thread's place in the output.
struct PlanePlace {
    int x;
    int channel;
    int y;

    DEVICE PlanePlace(const LayerMaps& maps, int channels)
        : x(thread_index() % (maps.plane / 4) * 4),
          channel(thread_index() / (maps.plane / 4) % channels),
          y(thread_index() / (maps.plane / 4) / channels) {}

    // Points to this thread's channel in a row of the input.
    DEVICE const float* input_row(const SumArgs& args, const LayerMaps& maps, int row) const {
        return in_arena<const float>(args.arena, maps.input) +
               ((long long)row * args.channels + channel) * maps.input_plane;
    }

    // Stores the four pixels, with zeros for those past the map's width.
    DEVICE void store(const SumArgs& args, const LayerMaps& maps, float4 values) const {
        const auto kept = [&](int n, float value) {
            return x + n < maps.width ? fmaxf(value, args.floor) : 0.0f;
        };
        in_arena<float4>(args.arena, maps.output)[thread_index()] =
            float4{kept(0, values.x), kept(1, values.y), kept(2, values.z), kept(3, values.w)};
    }
};

// Takes the largest value of each block of 2x2.
DEVICE void halve_planes(SumArgs args) {
    const LayerMaps maps = table_of<SumMaps>(args)[blockIdx.y].maps;
    const PlanePlace own(maps, args.channels);
    if (own.y >= maps.height) {
        return;
    }
    float largest[4] = {};
    if (own.x < maps.width) {
        const float4* upper =
            reinterpret_cast<const float4*>(own.input_row(args, maps, 2 * own.y) + 2 * own.x);
        const float4* lower =
            reinterpret_cast<const float4*>(own.input_row(args, maps, 2 * own.y + 1) + 2 * own.x);
        UNROLL
        for (int n = 0; n < 2; ++n) {
            const float4 above = upper[n];
            const float4 below = lower[n];
            largest[2 * n] = fmaxf(fmaxf(above.x, above.y), fmaxf(below.x, below.y));
            largest[2 * n + 1] = fmaxf(fmaxf(above.z, above.w), fmaxf(below.z, below.w));
        }
    }
    own.store(args, maps, float4{largest[0], largest[1], largest[2], largest[3]});
}

// Doubles the first map, and adds the other, which has the shape of the result.
DEVICE void doubled_sum_of_planes(SumArgs args) {
    const SumMaps entry = table_of<SumMaps>(args)[blockIdx.y];
    const PlanePlace own(entry.maps, args.channels);
    if (own.y >= entry.maps.height) {
        return;
    }
    const float2 small =
        *reinterpret_cast<const float2*>(own.input_row(args, entry.maps, own.y / 2) + own.x / 2);
    const float4 other = in_arena<const float4>(args.arena, entry.other)[thread_index()];
    own.store(args, entry.maps,
              float4{small.x + other.x, small.x + other.y, small.y + other.z, small.y + other.w});
}

KERNEL(halve_f32, SumArgs, PLAIN_THREADS, 1, halve_planes)
KERNEL(doubled_sum_f32, SumArgs, PLAIN_THREADS, 1, doubled_sum_of_planes)
