// Doubles both sides of a map, by repeating each cell.
#pragma once
#include "planes.cuh"

DEVICE void doubling(ConvArgs args) {
    const Cell cell(args.arena, in_arena<const Map>(args.arena, args.items)[blockIdx.y],
                    args.outputs);
    cell.store([&] { return cell.input_row(cell.y / 2)[cell.x / 2]; });
}

KERNEL(doubling_f32, ConvArgs, 256, 1, doubling)
