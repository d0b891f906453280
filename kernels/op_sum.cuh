// The sum of two maps. The first may be doubled on the way, and the other has the shape of the
// result.
#pragma once
#include "planes.cuh"

DEVICE void add_maps(SumArgs args) {
    const Sum op = in_arena<const Sum>(args.arena, args.items)[blockIdx.y];
    const Cell cell(args.arena, op.map, args.channels);
    cell.store([&] {
        const float first = cell.input_row(cell.y >> args.doubled)[cell.x >> args.doubled];
        return fmaxf(first + in_arena<const float>(args.arena, op.other)[thread_index()],
                     args.floor);
    });
}

KERNEL(sum_f32, SumArgs, 256, 1, add_maps)
