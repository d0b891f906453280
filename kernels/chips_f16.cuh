// Graphs over chips, in f16 with f32 sums. A map holds all chips of a group in turn, each by row,
// column and channel. A pixel is a multiple of 32 halves, or 4 in the first map, and those past its
// channels are zero. The table has one entry, `count` is the chips, and `inputs` the halves in a
// pixel of the input.
#pragma once
#include "halves.cuh"
#include "spot.cuh"

// Eight channels of a pixel, or zeros for what the map does not have.
DEVICE uint4 read_eight(u8* arena, const View& map, int chip, int y, int x, int channel) {
    const bool inside =
        u32(y) < u32(map.height) && u32(x) < u32(map.width) && channel < map.pixel_step;
    return load_if(inside,
                   reinterpret_cast<const uint4*>(
                       pixel_at<const f16>(arena, map, x, chip * map.height + y) + channel));
}

DEVICE void add_eight(float (&sums)[8], uint4 halves) {
    const u32 words[4] = {halves.x, halves.y, halves.z, halves.w};
    UNROLL
    for (int n = 0; n < 4; ++n) {
        sums[2 * n] += low_half(words[n]), sums[2 * n + 1] += high_half(words[n]);
    }
}

DEVICE uint4 packed_eight(const float (&v)[8], float floor) {
    const u32 least = halves_floor(floor);
    return halves_max(uint4{pack(v[0], v[1]), pack(v[2], v[3]), pack(v[4], v[5]), pack(v[6], v[7])},
                      uint4{least, least, least, least});
}

// Normalizes the pixels of one chip for each blockIdx.y, two to a thread. Here the table has an
// entry for each.
DEVICE void chip_first_halves(MeanArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (2 * thread_index() >= op.dest.width * op.dest.height) {
        return;
    }
    const unsigned short* from =
        in_arena<const unsigned short>(args.arena, op.source.offset) + 3 * thread_index();
    const auto value = [&](int at) {
        return ((from[at / 2] >> at % 2 * 8 & 0xff) - args.mean[at % 3]) * args.scale;
    };
    in_arena<uint4>(args.arena, op.dest.offset)[thread_index()] =
        uint4{pack(value(0), value(1)), pack(value(2), 0.0f), pack(value(3), value(4)),
              pack(value(5), 0.0f)};
}

// The largest value or the mean of each window, and then the sum with the other map, which may be
// smaller or empty. A thread makes eight channels of a pixel. A SIDE of 0 stands for any.
template <bool MEAN, int SIDE>
DEVICE void chip_pool_halves(ConvArgs args) {
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    const int eights = maps.output.pixel_step / 8, channel = thread_index() % eights * 8;
    const Spot spot(maps.output, thread_index() / eights);
    if (spot.chip >= args.count) {
        return;
    }
    float sums[8] = {};
    const u32 lowest = halves_floor(-1.0f);
    uint4 largest = {lowest, lowest, lowest, lowest};
    const int side = SIDE ? SIDE : args.kernel[0], top = spot.y * args.stride[0],
              left = spot.x * args.stride[1];
    const uint4 other = read_eight(args.arena, maps.other, spot.chip, spot.y, spot.x, channel);
    const f16* first =
        pixel_at<const f16>(args.arena, maps.input, left, spot.chip * maps.input.height + top) +
        channel;
    // Only a sum's larger map makes windows that lie outside the input.
    const bool inside =
        top < maps.input.height && left < maps.input.width && channel < maps.input.pixel_step;
    for (int row = 0; row < side; ++row) {
        for (int column = 0; column < side; ++column) {
            const uint4 value =
                load_if(inside, reinterpret_cast<const uint4*>(first + row * maps.input.row_step +
                                                               column * maps.input.pixel_step));
            if (MEAN) {
                add_eight(sums, value);
            } else {
                largest = halves_max(largest, value);
            }
        }
    }
    if (!MEAN) {
        add_eight(sums, largest);
    }
    UNROLL
    for (int n = 0; n < 8; ++n) {
        sums[n] *= MEAN ? 1.0f / (side * side) : 1.0f;
    }
    add_eight(sums, other);
    in_arena<uint4>(args.arena, maps.output.offset)[thread_index()] =
        packed_eight(sums, args.floor);
}

// A dense layer as one matrix product, and then any sum with a map of the result's shape. A warp
// makes 8 * BLOCKS channels of 32 pixels, and takes both sides straight from the caches into
// registers, one step ahead.
//
// A row of a window lies in one piece, and a step takes 32 halves of it, eight for each lane of a
// quad. Weights are stored in that order, by a warp's outputs, step, block of 8 outputs and lane.
// Their columns are shuffled so that a lane's sums in four blocks are eight channels in a row.
template <int BLOCKS>
DEVICE void chip_conv_halves(ConvArgs args) {
    const int lane = threadIdx.x % 32, output = blockIdx.y * 8 * BLOCKS + lane % 4 * 8;
    const int run = (args.kernel[1] * args.inputs + 31) / 32 * 32,
              steps = args.kernel[0] * run / 32;
    const uint4* weights =
        static_cast<const uint4*>(args.weights) + u64(blockIdx.y) * steps * BLOCKS * 32;
    // All warps want each step's weights at about the same time, and would all wait for the memory.
    for (int line = thread_index(); line < steps * BLOCKS * 4; line += gridDim.x * blockDim.x) {
        prefetch(weights + 8 * line);
    }
    weights += lane;

    // For each of a lane's four pixels: its window's first row, this lane's first half in that row,
    // and that in the map.
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    const View& input = maps.input;
    const Spot spot(maps.output, thread_index());
    const int top = spot.y * args.stride[0] - args.pad[0],
              left = (spot.x * args.stride[1] - args.pad[1]) * input.pixel_step;
    const int start = (min(spot.chip, args.count - 1) * input.height + top) * input.row_step + left;
    int tops[4], lefts[4], starts[4];
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const auto of_pixel = [=](int value) {
            return int(__shfl_sync(~0u, u32(value), lane / 4 + 8 * n));
        };
        tops[n] = of_pixel(top), lefts[n] = of_pixel(left) + lane % 4 * 8,
        starts[n] = of_pixel(start) + lane % 4 * 8;
    }
    struct Step {
        uint4 pixels[4], weights[BLOCKS];
    } ahead[2];
    int row = 0, along = 0;
    const auto fetch = [&](Step& step) {
        if (row == args.kernel[0]) {
            return;
        }
        const f16* from =
            in_arena<const f16>(args.arena, input.offset) + row * input.row_step + along;
        UNROLL
        for (int n = 0; n < 4; ++n) {
            const bool inside = u32(tops[n] + row) < u32(input.height) &&
                                u32(lefts[n] + along) < u32(input.row_step);
            step.pixels[n] = load_if(inside, reinterpret_cast<const uint4*>(from + starts[n]));
        }
        UNROLL
        for (int block = 0; block < BLOCKS; ++block) {
            step.weights[block] = load(weights + 32 * block);
        }
        weights += 32 * BLOCKS, along += 32;
        if (along == run) {
            along = 0, ++row;
        }
    };
    fetch(ahead[0]);

    // Where eight channels of one of the lane's pixels are in the result, if they are.
    const int first_pixel = thread_index() - lane + lane / 4,
              pixels = args.count * maps.output.width * maps.output.height;
    const auto place = [&](int n, int block) {
        return ((first_pixel + 8 * n) * maps.output.pixel_step + output) / 8 + block;
    };
    float sums[2][BLOCKS][4];
    UNROLL
    for (int at = 0; at < BLOCKS; ++at) {
        const int n = at % 4, first = at - n;
        const float4* bias = static_cast<const float4*>(args.bias) + output / 4 + 2 * first;
        float v[8] = {bias[0].x, bias[0].y, bias[0].z, bias[0].w,
                      bias[1].x, bias[1].y, bias[1].z, bias[1].w};
        const bool has_other = maps.other.width > 0 && first_pixel + 8 * n < pixels;
        add_eight(v, load_if(has_other, in_arena<const uint4>(args.arena, maps.other.offset) +
                                            place(n, first)));
        UNROLL
        for (int value = 0; value < 8; ++value) {
            sums[n / 2][first + value / 2][n % 2 * 2 + value % 2] = v[value];
        }
    }

    ROLLED
    for (int done = 0; done < steps; done += 2) {
        UNROLL
        for (int stage = 0; stage < 2; ++stage) {
            if (done + stage >= steps) {
                break;
            }
            fetch(ahead[1 - stage]);
            UNROLL
            for (int at = 0; at < 4 * BLOCKS; ++at) {
                const int tile = at / BLOCKS % 2, block = at % BLOCKS;
                const uint4 upper = ahead[stage].pixels[2 * tile],
                            lower = ahead[stage].pixels[2 * tile + 1],
                            w = ahead[stage].weights[block];
                if (at < 2 * BLOCKS) {
                    mma(sums[tile][block], uint4{upper.x, lower.x, upper.y, lower.y},
                        uint2{w.x, w.y});
                } else {
                    mma(sums[tile][block], uint4{upper.z, lower.z, upper.w, lower.w},
                        uint2{w.z, w.w});
                }
            }
        }
    }

    UNROLL
    for (int at = 0; at < BLOCKS; ++at) {
        const int n = at % 4, first = at - n;
        float v[8];
        UNROLL
        for (int value = 0; value < 8; ++value) {
            v[value] = sums[n / 2][first + value / 2][n % 2 * 2 + value % 2];
        }
        if (first_pixel + 8 * n < pixels) {
            in_arena<uint4>(args.arena, maps.output.offset)[place(n, first)] =
                packed_eight(v, args.floor);
        }
    }
}

KERNEL(chip_first_map_f16, MeanArgs, 256, 1, chip_first_halves)
KERNEL(chip_max_pool_f16, ConvArgs, 256, 1, chip_pool_halves<false, 0>)
KERNEL(chip_mean_pool_f16, ConvArgs, 256, 1, chip_pool_halves<true, 0>)
KERNEL(chip_max_pool_3_f16, ConvArgs, 256, 1, chip_pool_halves<false, 3>)
KERNEL(chip_conv_n32_f16, ConvArgs, 128, 4, chip_conv_halves<4>)
KERNEL(chip_conv_n64_f16, ConvArgs, 128, 2, chip_conv_halves<8>)
KERNEL(repack_f16_f32, RepackArgs, 256, 1, repack<f16, float>)
