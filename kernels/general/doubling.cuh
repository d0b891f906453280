// Doubles both sides of a map, by repeating each cell.
#pragma once
#include "general/vectors.cuh"

// Vectors are copied whole, so one kernel serves both precisions. The host describes a map in f16
// as one in f32 with half as many channels.
DEVICE void doubling(GeneralArgs args) {
    const OwnVector<float> own(args);
    if (!own.exists()) {
        return;
    }
    const uint4 values = own.load(args, own.maps.input, own.spot.y / 2, own.spot.x / 2);
    in_arena<uint4>(args.arena, own.maps.output.offset)[thread_index()] = values;
}

KERNEL(doubling_any, GeneralArgs, PLAIN_THREADS, 1, doubling)
