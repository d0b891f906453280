// A depthwise convolution of any shape. Weights are stored by channel, row and column.
#pragma once
#include "planes.cuh"

DEVICE void depthwise(ConvArgs args) {
    const Cell cell(args.arena, in_arena<const Map>(args.arena, args.items)[blockIdx.y],
                    args.outputs);
    cell.store([&] {
        const float* weight = static_cast<const float*>(args.weights) +
                              cell.channel * args.kernel[0] * args.kernel[1];
        float sum = static_cast<const float*>(args.bias)[cell.channel];
        for (int row = 0; row < args.kernel[0]; ++row) {
            const int y = cell.y * args.stride[0] - args.pad[0] + row;
            for (int column = 0; column < args.kernel[1]; ++column, ++weight) {
                const int x = cell.x * args.stride[1] - args.pad[1] + column;
                const bool inside =
                    u32(y) < u32(cell.map.input_height) && u32(x) < u32(cell.map.input_width);
                sum = fmaf(inside ? cell.input_row(y)[x] : 0.0f, *weight, sum);
            }
        }
        return fmaxf(sum, args.floor);
    });
}

KERNEL(depthwise_f32, ConvArgs, 256, 1, depthwise)
