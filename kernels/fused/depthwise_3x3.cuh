// Computes a 3x3 layer with a padding of 1, at a stride of 1 or 2. Its groups have GROUP channels:
// 1 in a depthwise layer, or 2.
//
// A thread makes four channels of a *patch* of PATCH_WIDTH x PATCH_HEIGHT pixels. It walks down the
// patch with its weights in registers, so it loads and widens each value once. The filters are f32,
// and are stored by channel within each of these: the nine taps for each input of a group, the
// bias, and the slope for negative sums.
#pragma once
#include "general/vectors.cuh"

// Four channels of a pixel, as they are stored.
template <class T>
struct Quad;

template <>
struct Quad<float> {
    float4 bits;

    DEVICE Vector<float> widened() const {
        return {{bits.x, bits.y, bits.z, bits.w}};
    }

    static DEVICE Quad of(const Vector<float>& four) {
        return {float4{four.values[0], four.values[1], four.values[2], four.values[3]}};
    }
};

template <>
struct Quad<f16> {
    uint2 bits;

    DEVICE Vector<float> widened() const {
        const auto half = [](u32 word) { return widen(f16{static_cast<unsigned short>(word)}); };
        return {{half(bits.x), half(bits.x >> 16), half(bits.y), half(bits.y >> 16)}};
    }

    static DEVICE Quad of(const Vector<float>& four) {
        return {uint2{pack(four.values[0], four.values[1]), pack(four.values[2], four.values[3])}};
    }
};

// Locates a patch by its number among those of all outputs of a stack.
struct PatchSpot {
    int map;
    int top;
    int left;

    DEVICE PatchSpot(const View& output, u32 number) {
        const u32 across = (output.width + PATCH_WIDTH - 1) / PATCH_WIDTH;
        const u32 down = (output.height + PATCH_HEIGHT - 1) / PATCH_HEIGHT;
        const u32 row = number / across;
        map = row / down;
        top = (row - map * down) * PATCH_HEIGHT;
        left = (number - row * across) * PATCH_WIDTH;
    }

    DEVICE bool has(const View& output, int row, int column) const {
        return top + row < output.height && left + column < output.width;
    }

    // Returns a pixel's number among those of all outputs of the stack.
    DEVICE int pixel(const View& output, int row, int column) const {
        return (map * output.height + top + row) * output.width + left + column;
    }
};

// Calls `store` with the row, the column and the results of each pixel of a patch, also where that
// lies outside the map.
template <class T, int STRIDE, int GROUP, class Store>
DEVICE void filter_patch(const GeneralArgs& args, const View& input, PatchSpot patch, int channel,
                         Store store) {
    constexpr int COLUMNS = (PATCH_WIDTH - 1) * STRIDE + 3;
    constexpr int ROWS = (PATCH_HEIGHT - 1) * STRIDE + 3;
    // The loads of this many rows are in flight together.
    constexpr int AHEAD = sizeof(T) == sizeof(float) ? 2 : 4;
    const int top = patch.top * STRIDE - 1;
    const int left = patch.left * STRIDE - 1;
    const T* corner =
        in_arena<const T>(args.arena, input.offset) +
        ((patch.map * input.height + top) * input.row_step + left * input.pixel_step + channel);
    Quad<T> loaded[AHEAD][COLUMNS];
    const auto fetch = [&](int row) {
        const bool has_row = u32(top + row) < u32(input.height);
        UNROLL
        for (int column = 0; column < COLUMNS; ++column) {
            const T* from = corner + (row * input.row_step + column * input.pixel_step);
            const bool inside = has_row && u32(left + column) < u32(input.width);
            loaded[row % AHEAD][column] =
                inside ? *reinterpret_cast<const Quad<T>*>(from) : Quad<T>{};
        }
    };
    UNROLL
    for (int row = 0; row < AHEAD; ++row) {
        fetch(row);
    }
    Vector<float> filter[9 * GROUP + 2];
    UNROLL
    for (int part = 0; part < 9 * GROUP + 2; ++part) {
        filter[part] = load_floats<float>(args.filters, part * args.input_depth + channel);
    }
    const Vector<float>& bias = filter[9 * GROUP];
    const Vector<float>& slopes = filter[9 * GROUP + 1];

    Vector<float> sums[PATCH_HEIGHT][PATCH_WIDTH];
    UNROLL
    for (int row = 0; row < ROWS; ++row) {
        Vector<float> values[COLUMNS];
        UNROLL
        for (int column = 0; column < COLUMNS; ++column) {
            values[column] = loaded[row % AHEAD][column].widened();
        }
        if (row + AHEAD < ROWS) {
            fetch(row + AHEAD);
        }
        UNROLL
        for (int at = 0; at < PATCH_HEIGHT * PATCH_WIDTH; ++at) {
            const int y = at / PATCH_WIDTH;
            const int x = at % PATCH_WIDTH;
            const int tap_row = row - y * STRIDE;
            if (tap_row < 0 || tap_row > 2) {
                continue;
            }
            if (tap_row == 0) {
                sums[y][x] = bias;
            }
            UNROLL
            for (int tap = 0; tap < 3 * GROUP; ++tap) {
                const Vector<float> inputs =
                    group_inputs<GROUP>(values[x * STRIDE + tap / GROUP], tap % GROUP);
                add_products(sums[y][x], inputs, filter[3 * GROUP * tap_row + tap]);
            }
            if (tap_row == 2) {
                scale_negatives(sums[y][x], slopes);
                store(y, x, Quad<T>::of(sums[y][x]));
            }
        }
    }
}

// The table has an entry for each blockIdx.y.
template <class T, int STRIDE, int GROUP>
DEVICE void depthwise_3x3(GeneralArgs args) {
    const Operands maps = table_of<Operands>(args)[blockIdx.y];
    const u32 quads = args.input_depth / 4;
    const PatchSpot patch(maps.output, thread_index() / quads);
    if (patch.map >= maps.count) {
        return;
    }
    const int quad = thread_index() % quads;
    Quad<T>* output = in_arena<Quad<T>>(args.arena, maps.output.offset) + quad;
    const auto store = [&](int row, int column, Quad<T> results) {
        if (patch.has(maps.output, row, column)) {
            output[patch.pixel(maps.output, row, column) * quads] = results;
        }
    };
    filter_patch<T, STRIDE, GROUP>(args, maps.input, patch, 4 * quad, store);
}

#define DEPTHWISE_3X3_KERNELS(name, T)                                                     \
    KERNEL(depthwise_3x3_s1_##name, GeneralArgs, PATCH_THREADS, 4, depthwise_3x3<T, 1, 1>) \
    KERNEL(paired_3x3_s1_##name, GeneralArgs, PATCH_THREADS, 3, depthwise_3x3<T, 1, 2>)    \
    KERNEL(depthwise_3x3_s2_##name, GeneralArgs, PATCH_THREADS, 4, depthwise_3x3<T, 2, 1>)
