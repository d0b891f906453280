// Graphs over chips, in f16 with f32 sums. A map holds all chips of a group in turn, each by row, column and channel. A
// pixel is a multiple of 32 halves, or 4 in the first map, and those past its channels are zero. The table has one entry,
// and `count` is the chips.
#pragma once
#include "halves.cuh"
#include "spot.cuh"

// Eight channels of a pixel, or zeros for what the map does not have.
DEVICE uint4 read_eight(u8* arena, const View& map, int chip, int y, int x, int channel) {
    const bool inside = u32(y) < u32(map.height) && u32(x) < u32(map.width) && channel < map.pixel_step;
    return load_if(inside, reinterpret_cast<const uint4*>(pixel_at<const f16>(arena, map, x, chip * map.height + y) + channel));
}

DEVICE void add_eight(float (&sums)[8], uint4 halves) {
    const u32 words[4] = {halves.x, halves.y, halves.z, halves.w};
    UNROLL for (int n = 0; n < 4; ++n) sums[2 * n] += low_half(words[n]), sums[2 * n + 1] += high_half(words[n]);
}

// Stores eight channels of the result, after adding the other map, which may be smaller or empty.
DEVICE void finish_eight(const ConvArgs& args, const Operands& maps, Spot spot, int channel, float (&v)[8]) {
    add_eight(v, read_eight(args.arena, maps.other, spot.chip, spot.y, spot.x, channel));
    const u32 floor = halves_floor(args.floor);
    f16* to = pixel_at<f16>(args.arena, maps.output, spot.x, spot.chip * maps.output.height + spot.y) + channel;
    const uint4 halves = {pack(v[0], v[1]), pack(v[2], v[3]), pack(v[4], v[5]), pack(v[6], v[7])};
    *reinterpret_cast<uint4*>(to) = halves_max(halves, uint4{floor, floor, floor, floor});
}

// Normalizes the pixels of one chip for each blockIdx.y. Here the table has an entry for each.
DEVICE void chip_first_halves(MeanArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.dest.width * op.dest.height) return;
    const u8* from = in_arena<const u8>(args.arena, op.source.offset) + 3 * thread_index();
    const auto value = [&](int channel) { return (from[channel] - args.mean[channel]) * args.scale; };
    in_arena<uint2>(args.arena, op.dest.offset)[thread_index()] = uint2{pack(value(0), value(1)), pack(value(2), 0.0f)};
}

// The largest value or the mean of each window, and then any sum. A thread makes eight channels of a pixel.
template <bool MEAN> DEVICE void chip_pool_halves(ConvArgs args) {
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    const int eights = maps.output.pixel_step / 8, channel = thread_index() % eights * 8;
    const Spot spot(maps.output, thread_index() / eights);
    if (spot.chip >= args.count) return;
    float sums[8] = {};
    const u32 lowest = halves_floor(-1.0f);
    uint4 largest = {lowest, lowest, lowest, lowest};
    for (int row = 0; row < args.kernel[0]; ++row) {
        for (int column = 0; column < args.kernel[1]; ++column) {
            const int y = spot.y * args.stride[0] + row, x = spot.x * args.stride[1] + column;
            const uint4 value = read_eight(args.arena, maps.input, spot.chip, y, x, channel);
            if (MEAN) add_eight(sums, value);
            else largest = halves_max(largest, value);
        }
    }
    if (!MEAN) add_eight(sums, largest);
    UNROLL for (int n = 0; n < 8; ++n) sums[n] *= MEAN ? 1.0f / (args.kernel[0] * args.kernel[1]) : 1.0f;
    finish_eight(args, maps, spot, channel, sums);
}

// A dense layer as one matrix product, and then any sum. A warp makes 8 * BLOCKS channels of 16 * TILES pixels, and takes
// both sides straight from the caches into registers, one step ahead.
//
// A row of a window lies in one piece, and a step takes 32 halves of it, eight for each lane of a quad. Weights are stored
// in that order, by a warp's outputs, step, block of 8 outputs and lane. Their columns are shuffled so that a lane's sums in
// four blocks are eight channels in a row.
template <int TILES, int BLOCKS> DEVICE void chip_conv_halves(ConvArgs args) {
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    const View& input = maps.input;
    const int lane = threadIdx.x % 32, first_pixel = thread_index() / 32 * 16 * TILES + lane / 4;
    const int run = (args.kernel[1] * input.pixel_step + 31) / 32 * 32, steps = args.kernel[0] * run / 32;
    const uint4* weights = static_cast<const uint4*>(args.weights) + u64(blockIdx.y) * steps * BLOCKS * 32 + lane;

    // For each of the lane's pixels: its window's first row, this lane's first half in that row, and that in the map.
    int tops[2 * TILES], lefts[2 * TILES], starts[2 * TILES];
    UNROLL for (int n = 0; n < 2 * TILES; ++n) {
        const Spot spot(maps.output, first_pixel + 8 * n);
        tops[n] = spot.y * args.stride[0] - args.pad[0];
        lefts[n] = (spot.x * args.stride[1] - args.pad[1]) * input.pixel_step + lane % 4 * 8;
        starts[n] = (min(spot.chip, args.count - 1) * input.height + tops[n]) * input.row_step + lefts[n];
    }
    struct Step { uint4 pixels[2 * TILES], weights[BLOCKS]; };
    int row = 0, along = 0;
    const auto fetch = [&](Step& step) {
        const f16* from = in_arena<const f16>(args.arena, input.offset) + row * input.row_step + along;
        const bool is_left = row < args.kernel[0];
        UNROLL for (int n = 0; n < 2 * TILES; ++n) {
            const bool inside = is_left && u32(tops[n] + row) < u32(input.height) && u32(lefts[n] + along) < u32(input.row_step);
            step.pixels[n] = load_if(inside, reinterpret_cast<const uint4*>(from + starts[n]));
        }
        UNROLL for (int block = 0; block < BLOCKS; ++block) step.weights[block] = load_if(is_left, weights + 32 * block);
        weights += 32 * BLOCKS, along += 32;
        if (along == run) along = 0, ++row;
    };

    const int output = blockIdx.y * 8 * BLOCKS + lane % 4 * 8;
    float sums[TILES][BLOCKS][4];
    UNROLL for (int block = 0; block < BLOCKS; ++block) {
        const float2 bias = static_cast<const float2*>(args.bias)[(output + block / 4 * 32) / 2 + block % 4];
        UNROLL for (int at = 0; at < 4 * TILES; ++at) sums[at / 4][block][at % 4] = at % 2 ? bias.y : bias.x;
    }
    const auto multiply = [&](const Step& step) {
        UNROLL for (int at = 0; at < 2 * TILES * BLOCKS; ++at) {
            const int tile = at / BLOCKS % TILES, block = at % BLOCKS;
            const uint4 upper = step.pixels[2 * tile], lower = step.pixels[2 * tile + 1], w = step.weights[block];
            if (at < TILES * BLOCKS) mma(sums[tile][block], uint4{upper.x, lower.x, upper.y, lower.y}, uint2{w.x, w.y});
            else mma(sums[tile][block], uint4{upper.z, lower.z, upper.w, lower.w}, uint2{w.z, w.w});
        }
    };
    Step even, odd;
    fetch(even);
    ROLLED for (int step = 0; step < steps; step += 2) {
        fetch(odd), multiply(even);
        if (step + 1 < steps) fetch(even), multiply(odd);
    }

    UNROLL for (int n = 0; n < 2 * TILES; ++n) {
        const Spot spot(maps.output, first_pixel + 8 * n);
        UNROLL for (int first = 0; first < BLOCKS; first += 4) {
            float v[8];
            UNROLL for (int at = 0; at < 8; ++at) v[at] = sums[n / 2][first + at / 2][n % 2 * 2 + at % 2];
            if (spot.chip < args.count) finish_eight(args, maps, spot, output + 8 * first, v);
        }
    }
}

KERNEL(chip_first_map_f16, MeanArgs, 256, 1, chip_first_halves)
KERNEL(chip_max_pool_f16, ConvArgs, 256, 1, chip_pool_halves<false>)
KERNEL(chip_mean_pool_f16, ConvArgs, 256, 1, chip_pool_halves<true>)
KERNEL(chip_conv_n32_f16, ConvArgs, 128, 3, chip_conv_halves<2, 4>)
KERNEL(chip_conv_n64_f16, ConvArgs, 128, 2, chip_conv_halves<2, 8>)
KERNEL(repack_f16_f32, RepackArgs, 256, 1, repack<f16, float>)
