// The two ways in which the tiled convolution brings its pixels into shared memory.
//
// There, TILED_DEPTH channels of a pixel, or the weights of an output for them, are a *line* of 128
// bytes. The place of a vector within line `n` is its number XOR `n % 8`, so that the same vector
// of eight lines lies on different banks.
//
// The blocks of a launch share out *positions*, which are the pixels of a stack of maps.
#pragma once
#include "general/warp_tile.cuh"

constexpr int LINE_BYTES = 2 * TILED_DEPTH;

DEVICE u32 place_in_lines(u32 line, u32 vector) {
    return line * LINE_BYTES + (vector ^ line % 8) * VECTOR_BYTES;
}

// Counts through the steps, and through the stages of shared memory that hold them in turn.
struct TiledStep {
    int channel = 0;
    int row = 0;
    int column = 0;
    int stage = 0;

    DEVICE void advance(const GeneralArgs& args, int stages) {
        stage = stage == stages - 1 ? 0 : stage + 1;
        if (++column < args.kernel[1]) {
            return;
        }
        column = 0;
        if (++row < args.kernel[0]) {
            return;
        }
        row = 0;
        channel += TILED_DEPTH;
    }
};

// Copies each step's pixels anew, which serves any window of at most 32 taps.
template <class Product>
struct GatheredPixels {
    enum : int { AT_ONCE = Product::THREADS / 8, COPIES = Product::PIXELS / AT_ONCE };
    enum : int { STAGE_BYTES = Product::PIXELS * LINE_BYTES };

    const f16* input;
    u32 lines;
    // For each pixel that this thread copies: where its window starts, and a bit for each tap that
    // lies inside the map.
    int starts[COPIES];
    u32 taps[COPIES];

    static DEVICE View positions(const Operands& maps) {
        return maps.output;
    }

    DEVICE GatheredPixels(const GeneralArgs& args, const Operands& maps, int first, u32 lines)
        : input(in_arena<const f16>(args.arena, maps.input.offset)), lines(lines) {
        const View& view = maps.input;
        UNROLL
        for (int n = 0; n < COPIES; ++n) {
            const Spot spot(maps.output, first + threadIdx.x / 8 + n * AT_ONCE);
            const int map = min(spot.map, maps.count - 1);
            const int top = spot.y * args.stride[0] - args.pad[0];
            const int left = spot.x * args.stride[1] - args.pad[1];
            starts[n] = (map * view.height + top) * view.row_step + left * view.pixel_step;
            u32 columns = 0;
            ROLLED
            for (int column = 0; column < args.kernel[1]; ++column) {
                columns |= u32(u32(left + column) < u32(view.width)) << column;
            }
            taps[n] = 0;
            ROLLED
            for (int row = 0; row < args.kernel[0]; ++row) {
                taps[n] |= u32(top + row) < u32(view.height) ? columns << row * args.kernel[1] : 0;
            }
        }
    }

    DEVICE void fetch(const GeneralArgs& args, const View& view, const TiledStep& step) const {
        const int channel = step.channel + threadIdx.x % 8 * 8;
        const int offset = step.row * view.row_step + step.column * view.pixel_step + channel;
        const u32 tap =
            channel < view.pixel_step ? 1u << (step.row * args.kernel[1] + step.column) : 0;
        const u32 to =
            lines + step.stage * STAGE_BYTES + place_in_lines(threadIdx.x / 8, threadIdx.x % 8);
        UNROLL
        for (int n = 0; n < COPIES; ++n) {
            copy_async_if(taps[n] & tap, to + n * AT_ONCE * LINE_BYTES,
                          input + (starts[n] + offset));
        }
    }

    DEVICE u32 lines_of(const TiledStep& step) const {
        return lines + step.stage * STAGE_BYTES;
    }
};

// The output's maps with one more row and column. Where the input is zero at those, a tap of a 3x3
// layer reads the same positions as any other tap, shifted by some number.
DEVICE View padded_positions(const Operands& maps) {
    View view = maps.output;
    ++view.width;
    ++view.height;
    return view;
}

// The lines that so many padded positions read in all taps, rounded up to a multiple of 8.
DEVICE int shifted_lines(int count, const View& positions) {
    return (count + 2 * positions.width + 2 + 7) / 8 * 8;
}

// Copies the `count` lines that the positions from `first` on read, for the TILED_DEPTH channels
// from `first_channel` on. This thread is the one numbered `member` of THREADS. A row has at least
// 16 positions.
template <int THREADS>
DEVICE void copy_shifted_lines(const GeneralArgs& args, const Operands& maps, int first,
                               int first_channel, int count, int member, u32 lines) {
    constexpr int AT_ONCE = THREADS / 8;
    const View& view = maps.input;
    const View positions = padded_positions(maps);
    const int channel = first_channel + member % 8 * 8;
    const f16* input = in_arena<const f16>(args.arena, view.offset) + channel;
    const u32 pixels = channel < view.pixel_step ? maps.count * view.height * view.width : 0;
    // The first line may come before the first map, so maps are counted from the one before that.
    const int before = positions.width * positions.height;
    Spot spot(positions, before + first + member / 8 - positions.width - 1);
    int pixel = ((spot.map - 1) * view.height + spot.y) * view.width + spot.x;
    u32 to = lines + place_in_lines(member / 8, member % 8);
    BY_FOURS
    for (int line = member / 8; line < count; line += AT_ONCE) {
        const bool inside = u32(pixel) < pixels && spot.y < view.height && spot.x < view.width;
        copy_async_if(inside, to, input + (long long)pixel * view.pixel_step);
        to += AT_ONCE * LINE_BYTES;
        pixel += AT_ONCE;
        spot.x += AT_ONCE;
        UNROLL
        for (int step = 0; step < AT_ONCE; step += 16) {
            // The position that ends a row, and the row that ends a map, have no pixels.
            const bool ends_row = spot.x >= positions.width;
            const bool ends_map = ends_row && spot.y == view.height;
            pixel -= ends_map ? positions.width : ends_row;
            spot.x -= ends_row ? positions.width : 0;
            spot.y = ends_map ? 0 : spot.y + ends_row;
        }
    }
}

// Copies all pixels that a block reads once, for a 3x3 layer that keeps the size of its map.
template <class Product>
struct ShiftedPixels {
    u32 lines;
    int width;
    // The lines for TILED_DEPTH channels.
    int count;

    static DEVICE View positions(const Operands& maps) {
        return padded_positions(maps);
    }

    DEVICE ShiftedPixels(const GeneralArgs& args, const Operands& maps, int first, u32 lines)
        : lines(lines),
          width(positions(maps).width),
          count(shifted_lines(Product::PIXELS, positions(maps))) {
        ROLLED
        for (int channel = 0; channel < args.input_depth; channel += TILED_DEPTH) {
            const u32 to = lines + channel / TILED_DEPTH * count * LINE_BYTES;
            copy_shifted_lines<Product::THREADS>(args, maps, first, channel, count, threadIdx.x,
                                                 to);
        }
    }

    DEVICE void fetch(const GeneralArgs&, const View&, const TiledStep&) const {}

    DEVICE u32 lines_of(const TiledStep& step) const {
        const int line = step.channel / TILED_DEPTH * count + step.row * width + step.column;
        return lines + line * LINE_BYTES;
    }
};
