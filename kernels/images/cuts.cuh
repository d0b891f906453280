// Cuts chips and canvases from frames, one table entry for each blockIdx.y. The rules are those of
// crates/faceloc-tensor/src/image/cut.rs, and the bytes are the host's.
#pragma once
#include "images/frames.cuh"

// Samples as OpenCV's warpAffine does.
DEVICE Colour warped_pixel(u8* arena, const WarpCut& cut, int column, int row) {
    const Frame& frame = cut.image.source;
    const long long x = cut.origin[0] + column * cut.across[0] + row * cut.down[0];
    const long long y = cut.origin[1] + column * cut.across[1] + row * cut.down[1];
    const int whole = 1 << WARP_WEIGHT_BITS;
    const int right_weight = int(x >> (WARP_FRACTION_BITS - WARP_WEIGHT_BITS)) & (whole - 1);
    const int lower_weight = int(y >> (WARP_FRACTION_BITS - WARP_WEIGHT_BITS)) & (whole - 1);
    const int half = whole * whole / 2;
    Colour sums = {{half, half, half}};
    ROLLED
    for (int corner = 0; corner < 4; ++corner) {
        // A place before the frame becomes a huge number, and so is outside like one after it.
        const u64 source_x = (x >> WARP_FRACTION_BITS) + corner % 2;
        const u64 source_y = (y >> WARP_FRACTION_BITS) + corner / 2;
        if (source_x >= u64(frame.width) || source_y >= u64(frame.height)) {
            continue;
        }
        const int weight = (corner % 2 ? right_weight : whole - right_weight) *
                           (corner / 2 ? lower_weight : whole - lower_weight);
        const Colour colour = frame_pixel(arena, frame, int(source_x), int(source_y));
        UNROLL
        for (int channel = 0; channel < 3; ++channel) {
            sums.values[channel] += weight * colour.values[channel];
        }
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        sums.values[channel] >>= 2 * WARP_WEIGHT_BITS;
    }
    return sums;
}

// Filters the 5x5 pixels from twice this place on, as dlib's pyramid_down<2> does.
DEVICE Colour halved_pixel(u8* arena, const Frame& frame, int x, int y) {
    const auto binomial = [](int at) { return at == 2 ? 6 : at % 2 ? 4 : 1; };
    Colour sums = {};
    ROLLED
    for (int row = 0; row < 5; ++row) {
        UNROLL
        for (int column = 0; column < 5; ++column) {
            const Colour colour = frame_pixel(arena, frame, 2 * x + column, 2 * y + row);
            UNROLL
            for (int channel = 0; channel < 3; ++channel) {
                sums.values[channel] += binomial(row) * binomial(column) * colour.values[channel];
            }
        }
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        sums.values[channel] /= 16 * 16;
    }
    return sums;
}

// Each operation is rounded on its own, in dlib's order, since the sample is truncated.
DEVICE double mix(double first, double second, double share_of_second) {
    return __dadd_rn(__dmul_rn(1.0 - share_of_second, first), __dmul_rn(share_of_second, second));
}

// Samples as dlib's extract_image_chip does, once the frame has been halved.
DEVICE Colour sampled_pixel(u8* arena, const HalvedCut& cut, int column, int row) {
    const Frame& frame = cut.image.source;
    const auto place = [&](int axis) {
        const double steps =
            __dadd_rn(__dmul_rn(cut.across[axis], column), __dmul_rn(cut.down[axis], row));
        return __dadd_rn(steps, cut.origin[axis]);
    };
    const double x = place(0);
    const double y = place(1);
    Colour colour = {};
    if (!(x >= 0 && x < frame.width - 1 && y >= 0 && y < frame.height - 1)) {
        return colour;
    }
    const int left = int(x);
    const int top = int(y);
    Colour corners[4];
    UNROLL
    for (int corner = 0; corner < 4; ++corner) {
        corners[corner] = frame_pixel(arena, frame, left + corner % 2, top + corner / 2);
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        const double upper = mix(corners[0].values[channel], corners[1].values[channel], x - left);
        const double lower = mix(corners[2].values[channel], corners[3].values[channel], x - left);
        colour.values[channel] = int(mix(upper, lower, y - top));
    }
    return colour;
}

// Samples as OpenCV's bilinear resize does. The canvas is black beyond the resized frame.
DEVICE Colour resized_pixel(u8* arena, const ResizedCut& cut, int x, int y) {
    Colour quarters = {};
    if (x >= cut.columns || y >= cut.rows) {
        return quarters;
    }
    const Blend column = in_arena<const Blend>(arena, cut.blends)[x];
    const Blend row = in_arena<const Blend>(arena, cut.blends)[cut.columns + y];
    UNROLL
    for (int line = 0; line < 2; ++line) {
        const Frame& frame = cut.image.source;
        const Colour left = frame_pixel(arena, frame, column.sources[0], row.sources[line]);
        const Colour right = frame_pixel(arena, frame, column.sources[1], row.sources[line]);
        UNROLL
        for (int channel = 0; channel < 3; ++channel) {
            const u32 across = left.values[channel] * column.weights[0] +
                               right.values[channel] * column.weights[1];
            quarters.values[channel] += (across >> 4) * row.weights[line] >> 16;
        }
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        quarters.values[channel] = (quarters.values[channel] + 2) >> 2;
    }
    return quarters;
}

// Stores this thread's pixel of an image, which `colour_at(x, y)` gives.
template <class Painter>
DEVICE void paint(u8* arena, const Redraw& image, Painter colour_at) {
    const int y = thread_index() / image.width;
    if (y >= image.height) {
        return;
    }
    const Colour colour = colour_at(thread_index() % image.width, y);
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        in_arena<u8>(arena, image.dest)[3 * u64(thread_index()) + channel] = colour.values[channel];
    }
}

DEVICE void halve(TableArgs args) {
    const Redraw entry = table_of<Redraw>(args)[blockIdx.y];
    paint(args.arena, entry,
          [&](int x, int y) { return halved_pixel(args.arena, entry.source, x, y); });
}

template <class Cut, Colour (*PIXEL)(u8*, const Cut&, int, int)>
DEVICE void cut_by(TableArgs args) {
    const Cut entry = table_of<Cut>(args)[blockIdx.y];
    paint(args.arena, entry.image, [&](int x, int y) { return PIXEL(args.arena, entry, x, y); });
}

KERNEL(halve_u8, TableArgs, PLAIN_THREADS, 1, halve)
KERNEL(cut_warped_u8, TableArgs, PLAIN_THREADS, 1, cut_by<WarpCut, warped_pixel>)
KERNEL(cut_halved_u8, TableArgs, PLAIN_THREADS, 1, cut_by<HalvedCut, sampled_pixel>)
KERNEL(cut_resized_u8, TableArgs, PLAIN_THREADS, 1, cut_by<ResizedCut, resized_pixel>)
