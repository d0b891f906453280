// Graphs over chips, in f32. A map holds all chips of a group in turn, each by row, column and
// channel. A pixel is a multiple of 4 floats, and those past its channels are zero. The table has
// one entry, and `count` is the chips.
#pragma once
#include "spot.cuh"

// Four channels of a pixel, or zeros for what the map does not have.
DEVICE float4 read_four(u8* arena, const View& map, int chip, int y, int x, int channel) {
    const bool inside =
        u32(y) < u32(map.height) && u32(x) < u32(map.width) && channel < map.pixel_step;
    if (!inside) {
        return float4{0, 0, 0, 0};
    }
    return *reinterpret_cast<const float4*>(
        pixel_at<const float>(arena, map, x, chip * map.height + y) + channel);
}

DEVICE float4 plus(float4 a, float4 b) {
    return float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
DEVICE float4 larger(float4 a, float4 b) {
    return float4{fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w)};
}

// Stores four channels of the result, after adding the other map, which may be smaller or empty.
DEVICE void finish(const ConvArgs& args, const Operands& maps, Spot spot, int channel,
                   float4 value) {
    value = plus(value, read_four(args.arena, maps.other, spot.chip, spot.y, spot.x, channel));
    float* to =
        pixel_at<float>(args.arena, maps.output, spot.x, spot.chip * maps.output.height + spot.y) +
        channel;
    *reinterpret_cast<float4*>(to) =
        larger(value, float4{args.floor, args.floor, args.floor, args.floor});
}

// Normalizes the pixels of one chip for each blockIdx.y. Here the table has an entry for each.
DEVICE void chip_first_map(MeanArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.dest.width * op.dest.height) {
        return;
    }
    const u8* from = in_arena<const u8>(args.arena, op.source.offset) + 3 * thread_index();
    const auto value = [&](int channel) {
        return (from[channel] - args.mean[channel]) * args.scale;
    };
    in_arena<float4>(args.arena, op.dest.offset)[thread_index()] =
        float4{value(0), value(1), value(2), 0};
}

// The largest value or the mean of each window, and then any sum. A thread makes four channels of a
// pixel.
template <bool MEAN>
DEVICE void chip_pool(ConvArgs args) {
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    const int fours = maps.output.pixel_step / 4, channel = thread_index() % fours * 4;
    const Spot spot(maps.output, thread_index() / fours);
    if (spot.chip >= args.count) {
        return;
    }
    float4 result;
    for (int tap = 0; tap < args.kernel[0] * args.kernel[1]; ++tap) {
        const int y = spot.y * args.stride[0] + tap / args.kernel[1],
                  x = spot.x * args.stride[1] + tap % args.kernel[1];
        const float4 value = read_four(args.arena, maps.input, spot.chip, y, x, channel);
        result = tap == 0 ? value : MEAN ? plus(result, value) : larger(result, value);
    }
    const float share = MEAN ? 1.0f / (args.kernel[0] * args.kernel[1]) : 1.0f;
    finish(args, maps, spot, channel,
           float4{result.x * share, result.y * share, result.z * share, result.w * share});
}

// Floats of each window that a block has in shared memory at a time.
constexpr int DEPTH = 16;

// A dense layer as one matrix product, whose rows are the windows of all chips' pixels, and then
// any sum. A block of 256 threads makes OUTPUTS channels of PIXELS pixels, and each thread 4 of 4.
// Weights are stored by block of outputs, tap, float of a pixel and output, with zeros up to a
// multiple of DEPTH floats.
template <int OUTPUTS>
DEVICE void chip_conv(ConvArgs args) {
    constexpr int PIXELS = 4096 / OUTPUTS, PITCH = PIXELS + 4, GATHERED = PIXELS / 64;
    const Operands maps = *in_arena<const Operands>(args.arena, args.items);
    float* windows = reinterpret_cast<float*>(shared_memory());
    float4* weights = reinterpret_cast<float4*>(windows + DEPTH * PITCH);
    const int pixel_step = maps.input.pixel_step,
              window = args.kernel[0] * args.kernel[1] * pixel_step;
    const int steps = (window + DEPTH - 1) / DEPTH, first_pixel = blockIdx.x * PIXELS,
              part = threadIdx.x % 4 * 4;
    const float4* all_weights =
        static_cast<const float4*>(args.weights) + u64(blockIdx.y) * steps * (DEPTH * OUTPUTS / 4);
    const bool fetches_weights = threadIdx.x < DEPTH * OUTPUTS / 4;

    int chips[GATHERED], tops[GATHERED], lefts[GATHERED];
    UNROLL
    for (int n = 0; n < GATHERED; ++n) {
        const Spot spot(maps.output, first_pixel + 64 * n + threadIdx.x / 4);
        chips[n] = min(spot.chip, args.count - 1);
        tops[n] = spot.y * args.stride[0] - args.pad[0],
        lefts[n] = spot.x * args.stride[1] - args.pad[1];
    }
    // The next step's values are on their way while this one's are used.
    float4 next[GATHERED], next_weights;
    const auto fetch = [&](int step) {
        const int at = step * DEPTH + part, tap = at / pixel_step,
                  channel = at < window ? at % pixel_step : pixel_step;
        UNROLL
        for (int n = 0; n < GATHERED; ++n) {
            next[n] = read_four(args.arena, maps.input, chips[n], tops[n] + tap / args.kernel[1],
                                lefts[n] + tap % args.kernel[1], channel);
        }
        if (fetches_weights) {
            next_weights = all_weights[step * (DEPTH * OUTPUTS / 4) + threadIdx.x];
        }
    };

    const int column = threadIdx.x % (OUTPUTS / 4), row = threadIdx.x / (OUTPUTS / 4),
              output = blockIdx.y * OUTPUTS + 4 * column;
    const float4 bias = static_cast<const float4*>(args.bias)[output / 4];
    float4 sums[4] = {bias, bias, bias, bias};
    fetch(0);
    for (int step = 0; step < steps; ++step) {
        __syncthreads();
        UNROLL
        for (int n = 0; n < GATHERED; ++n) {
            float* to = windows + part * PITCH + 64 * n + threadIdx.x / 4;
            to[0] = next[n].x, to[PITCH] = next[n].y, to[2 * PITCH] = next[n].z,
            to[3 * PITCH] = next[n].w;
        }
        if (fetches_weights) {
            weights[threadIdx.x] = next_weights;
        }
        __syncthreads();
        if (step + 1 < steps) {
            fetch(step + 1);
        }
        UNROLL
        for (int at = 0; at < DEPTH; ++at) {
            const float4 four = reinterpret_cast<const float4*>(windows + at * PITCH)[row],
                         w = weights[at * (OUTPUTS / 4) + column];
            const float values[4] = {four.x, four.y, four.z, four.w};
            UNROLL
            for (int n = 0; n < 4; ++n) {
                float4& sum = sums[n];
                const float v = values[n];
                sum = float4{fmaf(v, w.x, sum.x), fmaf(v, w.y, sum.y), fmaf(v, w.z, sum.z),
                             fmaf(v, w.w, sum.w)};
            }
        }
    }
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const Spot spot(maps.output, first_pixel + 4 * row + n);
        if (spot.chip < args.count && output < maps.output.pixel_step) {
            finish(args, maps, spot, output, sums[n]);
        }
    }
}

KERNEL(chip_first_map_f32, MeanArgs, 256, 1, chip_first_map)
KERNEL(chip_max_pool_f32, ConvArgs, 256, 1, chip_pool<false>)
KERNEL(chip_mean_pool_f32, ConvArgs, 256, 1, chip_pool<true>)
KERNEL(chip_conv_n32_f32, ConvArgs, 256, 3, chip_conv<32>)
KERNEL(chip_conv_n64_f32, ConvArgs, 256, 3, chip_conv<64>)
