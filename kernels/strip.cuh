// What the tensor-core kernels share.
//
// A warp walks down a strip of the map. One input row meets every row of the filter, so it is
// multiplied by all of them at once, as one wide matrix, into a window of unfinished output rows
// that stays in registers. After each step the oldest row is finished and the window moves on.
// Weights stay in shared memory for the whole launch.
//
// Maps are stored as the tensor cores want them, so activations go from global memory straight to
// registers: by row, chunk of 16 channels, and pair of pixels. A pair is four uint4, one for each
// lane of a quad, holding {even pixel, odd pixel} of channels 2q and 2q + 1, then the same of
// channels 2q + 8 and 2q + 9.
#pragma once
#include "args.cuh"

// Bytes of weights for 16 inputs and 8 outputs: two 8 x 8 matrices, each by output and input.
constexpr int WEIGHT_BLOCK = 256;

// A warp's task: `args.rows` rows of one strip. Neighbouring warps take neighbouring strips, which
// share their edges.
struct Unit {
    Map map;
    int strip, first_row;

    DEVICE Unit(const ConvArgs& args, int index) {
        const Map* maps = in_arena<const Map>(args.arena, args.items);
        int low = 0;
        for (int high = args.count; high - low > 1;) {
            const int middle = (low + high) / 2;
            if (maps[middle].first_unit <= index) {
                low = middle;
            } else {
                high = middle;
            }
        }
        // A unit past the last lies below the last map, so it stores nothing.
        map = maps[low];
        strip = (index - map.first_unit) % map.strips,
        first_row = (index - map.first_unit) / map.strips * args.rows;
    }
};

// Calls `work` for this warp's units. Four warps always go on together, since wgmma needs them all.
template <class Work>
DEVICE void for_each_unit(const ConvArgs& args, Work work) {
    // The shuffle tells the compiler that a warp agrees on this loop; otherwise it serialises
    // wgmma.
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), groups = gridDim.x * blockDim.x / 128;
    for (int group = warp / 4 * gridDim.x + blockIdx.x; group * 4 < args.units; group += groups) {
        work(Unit(args, group * 4 + warp % 4));
    }
}

// Copies weights to the start of shared memory, and returns their address there.
template <class Product>
DEVICE u32 stage_weights(const uint4* from, int bytes) {
    for (int at = threadIdx.x; at < bytes / 16; at += blockDim.x) {
        shared_memory()[at] = load_if(true, from + at);
    }
    Product::publish();
    __syncthreads();
    return shared_address(shared_memory());
}

// The unfinished rows of TILES tiles of 16 pixels: slot `s` is `s` rows above the newest.
template <int SLOTS, int OUTPUTS, int TILES>
struct Window {
    static constexpr int SLOT = OUTPUTS / 2, COLUMNS = SLOTS * OUTPUTS;
    float sums[TILES][SLOTS * SLOT];

    DEVICE Window() {
        UNROLL
        for (int tile = 0; tile < TILES; ++tile) {
            UNROLL
            for (int at = 0; at < SLOTS * SLOT; ++at) {
                sums[tile][at] = 0.0f;
            }
        }
    }

    // Retires the oldest row, and starts a new one from the biases of this lane's channels.
    DEVICE void advance(const float2* bias) {
        UNROLL
        for (int tile = 0; tile < TILES; ++tile) {
            UNROLL
            for (int at = SLOTS * SLOT - 1; at >= SLOT; --at) {
                sums[tile][at] = sums[tile][at - SLOT];
            }
            UNROLL
            for (int block = 0; block < OUTPUTS / 8; ++block) {
                const float2 pair = bias[block * 4];
                float* to = sums[tile] + block * 4;
                to[0] = to[2] = pair.x, to[1] = to[3] = pair.y;
            }
        }
    }

    DEVICE const float* oldest(int tile) const {
        return sums[tile] + (SLOTS - 1) * SLOT;
    }

    // Stores the oldest row of a tile through a ReLU. `to` is this lane's place in the first chunk.
    DEVICE void store(int tile, uint4* to, int plane, bool odd_pixel) const {
        UNROLL
        for (int chunk = 0; chunk < OUTPUTS / 16; ++chunk) {
            const float* v = oldest(tile) + chunk * 8;
            const u32 keep = odd_pixel ? ~0u : 0u;
            to[chunk * plane] = uint4{pack_relu(v[0], v[1]), pack_relu(v[2], v[3]) & keep,
                                      pack_relu(v[4], v[5]), pack_relu(v[6], v[7]) & keep};
        }
    }
};

// Products by mma.sync, which every card from Turing on has. A block of weights is loaded once for
// all tiles.
struct WarpProduct {
    static DEVICE void publish() {}
    template <int TILES, int SUMS>
    static DEVICE void wait(float (&)[TILES][SUMS]) {}

    // Adds TAPS fragments of each tile, times consecutive 16 x N matrices of weights, to the first
    // N columns.
    template <int N, int TAPS, int TILES, int SUMS>
    static DEVICE void add(float (&sums)[TILES][SUMS], uint4 (&a)[TILES][TAPS], u32 weights) {
        UNROLL
        for (int tap = 0; tap < TAPS; ++tap) {
            UNROLL
            for (int block = 0; block < N / 8; ++block) {
                const uint2 b = load_weights(weights + (tap * (N / 8) + block) * WEIGHT_BLOCK);
                UNROLL
                for (int tile = 0; tile < TILES; ++tile) {
                    mma(sums[tile] + block * 4, a[tile][tap], b);
                }
            }
        }
    }
};
