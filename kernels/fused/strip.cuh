// What the strip kernels share. They run the large square layers of dlib's MMOD on the tensor
// cores.
//
// A warp walks down a strip of the map. One input row meets every row of the filter, so it is
// multiplied by all of them at once, as one wide matrix. The sums go into a window of unfinished
// output rows, which stays in registers. After each step the oldest row is finished and the window
// moves on. Weights stay in shared memory for the whole launch.
//
// Maps are stored as pairs (see common/halves.cuh), so values go from global memory straight into
// the registers that the tensor cores read. Where a map's width is odd, the pixel past it is zero.
// In the table, `input_plane` and `plane` count uint4.
#pragma once
#include "common/basics.cuh"

// The weights for 16 inputs and 8 outputs take this many bytes. They are two 8 x 8 matrices, each
// by output and input.
constexpr int WEIGHT_BLOCK = 256;

// A warp's task is `args.rows` rows of one strip. Neighbouring warps take neighbouring strips,
// which share their edges.
struct Task {
    LayerMaps maps;
    int strip;
    int first_row;

    DEVICE Task(const ConvArgs& args, int index) {
        // A task past the last one lies below the last entry's rows, so it stores nothing.
        maps = entry_of_task(table_of<LayerMaps>(args), args.count, index);
        strip = (index - maps.first_task) % maps.strips;
        first_row = maps.first_row + (index - maps.first_task) / maps.strips * args.rows;
    }
};

// Calls `work` for each of this warp's tasks. Four warps always go on together, since wgmma needs
// them all.
template <class Work>
DEVICE void for_each_task(const ConvArgs& args, Work work) {
    // The shuffle tells the compiler that a warp agrees on this loop; otherwise it serialises
    // wgmma.
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    const int groups = gridDim.x * blockDim.x / 128;
    for (int group = warp / 4 * gridDim.x + blockIdx.x; group * 4 < args.tasks; group += groups) {
        work(Task(args, group * 4 + warp % 4));
    }
}

// Copies weights to the start of shared memory, and returns their address there.
template <class Product>
DEVICE u32 stage_weights(const uint4* from, int bytes) {
#if __CUDA_ARCH__ >= 800
    // All the copies are in flight together.
    for (int at = threadIdx.x; at < bytes / 16; at += blockDim.x) {
        copy_async_if(true, shared_address(shared_memory() + at), from + at);
    }
    commit_copies();
    wait_for_copies<0>();
#else
    constexpr int AT_ONCE = 4;
    for (int first = threadIdx.x; first < bytes / 16; first += AT_ONCE * blockDim.x) {
        uint4 vectors[AT_ONCE];
        UNROLL
        for (int n = 0; n < AT_ONCE; ++n) {
            const int at = first + n * blockDim.x;
            vectors[n] = load_if(at < bytes / 16, from + at);
        }
        UNROLL
        for (int n = 0; n < AT_ONCE && first + n * blockDim.x < bytes / 16; ++n) {
            shared_memory()[first + n * blockDim.x] = vectors[n];
        }
    }
#endif
    Product::publish();
    __syncthreads();
    return shared_address(shared_memory());
}

// Holds the unfinished rows of TILES tiles of 16 pixels. Slot `s` is `s` rows above the newest.
template <int SLOTS, int OUTPUTS, int TILES>
struct Window {
    static constexpr int SLOT = OUTPUTS / 2;
    static constexpr int COLUMNS = SLOTS * OUTPUTS;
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
                to[0] = to[2] = pair.x;
                to[1] = to[3] = pair.y;
            }
        }
    }

    DEVICE const float* oldest(int tile) const {
        return sums[tile] + (SLOTS - 1) * SLOT;
    }

    // Stores the oldest row of a tile through a ReLU. `to` is this lane's place in the first chunk.
    DEVICE void store(int tile, uint4* to, int plane, bool has_odd_pixel) const {
        UNROLL
        for (int chunk = 0; chunk < OUTPUTS / 16; ++chunk) {
            const float* values = oldest(tile) + chunk * 8;
            const u32 keep = has_odd_pixel ? ~0u : 0u;
            to[chunk * plane] =
                uint4{pack_relu(values[0], values[1]), pack_relu(values[2], values[3]) & keep,
                      pack_relu(values[4], values[5]), pack_relu(values[6], values[7]) & keep};
        }
    }
};

// Multiplies with mma.sync, which every card from Turing on has. A block of weights is loaded once
// for all tiles.
struct WarpProduct {
    // Makes staged weights visible to the products. Here a barrier is enough.
    static DEVICE void publish() {}

    // Waits for the products that were started. Here they end at once.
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
