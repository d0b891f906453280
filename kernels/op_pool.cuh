// The largest value of each window. There is no padding, so every window is inside the map.
#pragma once
#include "planes.cuh"

DEVICE void max_pool(ConvArgs args) {
    const Cell cell(args.arena, in_arena<const Map>(args.arena, args.items)[blockIdx.y],
                    args.outputs);
    cell.store([&] {
        float largest = args.floor;
        for (int row = 0; row < args.kernel[0]; ++row) {
            const float* from =
                cell.input_row(cell.y * args.stride[0] + row) + cell.x * args.stride[1];
            for (int column = 0; column < args.kernel[1]; ++column) {
                largest = fmaxf(largest, from[column]);
            }
        }
        return largest;
    });
}

KERNEL(max_pool_f32, ConvArgs, 256, 1, max_pool)
