// Computes one square layer on the tensor cores. strip.cuh describes the method and the layout.
#pragma once
#include "fused/strip.cuh"

// Adds one input row to the window, and replaces each chunk of `pairs` by that of the next row once
// it is used.
template <class Product, int K, int STRIDE, int N, int TILES, int SUMS, int CHUNKS, int PAIRS,
          class Fetch>
DEVICE void add_row(float (&sums)[TILES][SUMS], uint4 (&pairs)[CHUNKS][TILES][PAIRS], u32 weights,
                    Fetch fetch) {
    UNROLL
    for (int chunk = 0; chunk < CHUNKS; ++chunk) {
        // Matrix rows g and g + 8 are neighbouring pixels, so all their taps come from the same few
        // pairs.
        uint4 a[TILES][K];
        UNROLL
        for (int tile = 0; tile < TILES; ++tile) {
            UNROLL
            for (int tap = 0; tap < K; ++tap) {
                const uint4 even = pairs[chunk][tile][tap / 2];
                const uint4 odd = pairs[chunk][tile][(tap + STRIDE) / 2];
                const bool first = tap % 2 == 0;
                const bool second = (tap + STRIDE) % 2 == 0;
                a[tile][tap] = uint4{first ? even.x : even.y, second ? odd.x : odd.y,
                                     first ? even.z : even.w, second ? odd.z : odd.w};
            }
        }
        fetch(chunk);
        Product::template add<N>(sums, a, weights + chunk * K * (N / 8) * WEIGHT_BLOCK);
    }
    Product::wait(sums);
}

// This is the window of a last layer with nine rows and one output. Its slots are columns of one
// narrow product: three for each of a quad's first three lanes, in that lane's first, second and
// third column.
template <int TILES>
struct Window<9, 1, TILES> {
    static constexpr int COLUMNS = 16;
    float sums[TILES][COLUMNS / 2] = {};

    DEVICE void advance(const float2* bias) {
        UNROLL
        for (int at = 0; at < 2 * TILES; ++at) {
            float* pixel = sums[at / 2] + at % 2 * 2;
            const float handed_on = __uint_as_float(
                __shfl_sync(~0u, __float_as_uint(pixel[4]), (threadIdx.x + 31) % 32));
            pixel[4] = pixel[1];
            pixel[1] = pixel[0];
            pixel[0] = threadIdx.x % 4 == 0 ? bias->x : handed_on;
        }
    }
};

// Stores the oldest row of a tile, of which this lane has the pixels at `x` and after it.
template <int SLOTS, int OUTPUTS, int TILES>
DEVICE void finish(const Window<SLOTS, OUTPUTS, TILES>& window, int tile, const ConvArgs& args,
                   const LayerMaps& maps, int row, int x, bool inside) {
    const int quad_lane = threadIdx.x % 4;
    if (OUTPUTS > 8 && inside) {
        const u64 chunk = u64(row) * (args.outputs / 16) + blockIdx.y * (OUTPUTS / 16);
        uint4* to =
            in_arena<uint4>(args.arena, maps.output) + chunk * maps.plane + x * 2 + quad_lane;
        window.store(tile, to, maps.plane, x + 1 < maps.width);
    }
    UNROLL
    for (int n = 0; n < (OUTPUTS > 8 ? 0 : 2); ++n) {
        const int channel = blockIdx.y * 8 + quad_lane * 2 + n;
        const float* values = window.oldest(tile) + n;
        float* to = in_arena<float>(args.arena, maps.output) +
                    (u64(row) * args.outputs + channel) * maps.plane + x;
        store_if(inside && channel < args.outputs, to, fmaxf(values[0], args.floor),
                 fmaxf(values[2], args.floor));
    }
}

// Stores the oldest row of a tile with one output, which the third lane of each quad holds.
template <int TILES>
DEVICE void finish(const Window<9, 1, TILES>& window, int tile, const ConvArgs& args,
                   const LayerMaps& maps, int row, int x, bool inside) {
    float* to = in_arena<float>(args.arena, maps.output) +
                (u64(row) * args.outputs + blockIdx.y) * maps.plane + x;
    store_if(inside && threadIdx.x % 4 == 2, to, fmaxf(window.sums[tile][4], args.floor),
             fmaxf(window.sums[tile][6], args.floor));
}

// A block computes OUTPUTS channels, chosen by blockIdx.y. With 8 or 1, the layer is the last, and
// writes f32 planes. Weights are stored by block of outputs, row phase, chunk, column, slot and
// output.
template <class Product, int K, int STRIDE, int PAD, int CHUNKS, int OUTPUTS, int TILES>
DEVICE void strip_conv(ConvArgs args) {
    static_assert(PAD % 2 == 0 && K % 2 == 1 && STRIDE <= 2, "taps must start on a pair");
    constexpr int SLOTS = (K + STRIDE - 1) / STRIDE;
    constexpr int PAIRS = (K + STRIDE + 1) / 2;
    // The product for an even input row has EVEN columns, and that for an odd one has ODD.
    constexpr int EVEN = Window<SLOTS, OUTPUTS, TILES>::COLUMNS;
    constexpr int ODD = EVEN - (STRIDE - 1) * OUTPUTS;
    constexpr int COLUMN_BYTES = CHUNKS * K * WEIGHT_BLOCK / 8;
    constexpr int BYTES = (EVEN + (STRIDE - 1) * ODD) * COLUMN_BYTES;
    const int quad = threadIdx.x % 32 / 4;
    const int quad_lane = threadIdx.x % 4;
    float* biases = reinterpret_cast<float*>(shared_memory() + BYTES / 16);
    if (threadIdx.x < OUTPUTS) {
        biases[threadIdx.x] =
            static_cast<const float*>(args.bias)[blockIdx.y * OUTPUTS + threadIdx.x];
    }
    const u32 weights = stage_weights<Product>(
        static_cast<const uint4*>(args.weights) + blockIdx.y * (BYTES / 16), BYTES);

    for_each_task(args, [&](const Task task) {
        const LayerMaps& maps = task.maps;
        const int pair = task.strip * TILES * 8 + quad;
        const int first_pair = pair * STRIDE - PAD / 2;
        const u32 input_pairs = (maps.input_width + 1) / 2;
        int y = task.first_row * STRIDE - PAD;
        const uint4* from = in_arena<const uint4>(args.arena, maps.input) +
                            (long long)y * CHUNKS * maps.input_plane + first_pair * 4 + quad_lane;
        uint4 pairs[CHUNKS][TILES][PAIRS];
        const auto fetch = [&](int chunk) {
            UNROLL
            for (int tile = 0; tile < TILES; ++tile) {
                UNROLL
                for (int n = 0; n < PAIRS; ++n) {
                    const int offset = tile * 8 * STRIDE + n;
                    const bool inside =
                        u32(y) < u32(maps.input_height) && u32(first_pair + offset) < input_pairs;
                    pairs[chunk][tile][n] = load_if(inside, from + offset * 4);
                }
            }
            from += maps.input_plane;
            if (chunk == CHUNKS - 1) {
                ++y;
            }
        };
        UNROLL
        for (int chunk = 0; chunk < CHUNKS; ++chunk) {
            fetch(chunk);
        }

        Window<SLOTS, OUTPUTS, TILES> window;
        ROLLED
        for (int step = 1 - SLOTS; step < args.rows; ++step) {
            window.advance(reinterpret_cast<const float2*>(biases) + quad_lane);
            add_row<Product, K, STRIDE, EVEN>(window.sums, pairs, weights, fetch);
            if (STRIDE == 2) {
                add_row<Product, K, STRIDE, ODD>(window.sums, pairs, weights + EVEN * COLUMN_BYTES,
                                                 fetch);
            }
            const int row = task.first_row + step;
            UNROLL
            for (int tile = 0; tile < TILES; ++tile) {
                const int x = (pair + tile * 8) * 2;
                finish(window, tile, args, maps, row, x,
                       step >= 0 && row < maps.end_row && x < maps.width);
            }
        }
    });
}

// The name holds the whole shape, so the host finds a kernel only if it agrees on all of it.
#define STRIP_KERNEL(Product, K, STRIDE, PAD, CHUNKS, OUTPUTS, TILES, THREADS)            \
    KERNEL(strip_k##K##s##STRIDE##p##PAD##_c##CHUNKS##_n##OUTPUTS##_t##TILES##_##THREADS, \
           ConvArgs, THREADS, 1, strip_conv<Product, K, STRIDE, PAD, CHUNKS, OUTPUTS, TILES>)
