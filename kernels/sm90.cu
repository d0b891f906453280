// Hopper's own tensor instructions. This code loads on compute capability 9.0 and on nothing else.
#include "fused/resident_conv.cuh"
#include "fused/tiled_conv.cuh"
#include "tensor_tier.cuh"

// Multiplies with wgmma, which reads the weights from shared memory once for four warps, and runs
// while they go on.
struct GroupProduct {
    static DEVICE void publish() {
        wgmma_publish();
    }

    template <int SUMS>
    static DEVICE void wait(float (&sums)[1][SUMS]) {
        wait_for_products(sums);
    }

    template <int N, int TAPS, int SUMS>
    static DEVICE void add(float (&sums)[1][SUMS], uint4 (&a)[1][TAPS], u32 weights) {
        UNROLL
        for (int at = 0; at < N / 2; ++at) {
            pin(sums[0][at]);
        }
        UNROLL
        for (int tap = 0; tap < TAPS; ++tap) {
            pin(a[0][tap].x);
            pin(a[0][tap].y);
            pin(a[0][tap].z);
            pin(a[0][tap].w);
        }
        wgmma_fence();
        UNROLL
        for (int tap = 0; tap < TAPS; ++tap) {
            wgmma<N>(sums[0], a[0][tap], weights + tap * (N / 8) * WEIGHT_BLOCK);
        }
        wgmma_commit();
    }
};

KERNEL(strip_stem_f16, ConvArgs, STEM_THREADS, 1, strip_stem<GroupProduct>)
STRIP_KERNEL(GroupProduct, 5, 2, 0, 2, 32, 1, 384)
STRIP_KERNEL(GroupProduct, 5, 1, 2, 2, 48, 1, 256)
STRIP_KERNEL(GroupProduct, 5, 1, 2, 3, 48, 1, 256)
STRIP_KERNEL(GroupProduct, 5, 1, 2, 2, 32, 1, 256)
STRIP_KERNEL(GroupProduct, 5, 1, 2, 4, 32, 1, 256)
STRIP_KERNEL(GroupProduct, 9, 1, 4, 3, 1, 1, 384)
STRIP_KERNEL(GroupProduct, 9, 1, 4, 3, 8, 1, 256)
STRIP_KERNEL(GroupProduct, 9, 1, 4, 4, 8, 1, 256)

// Multiplies the lines of a tiled convolution with wgmma. Each four warps take 64 pixels, and one
// step's products run while the next step is got ready.
template <int BLOCK_PIXELS>
struct GroupTiles {
    enum : int { THREADS = 2 * BLOCK_PIXELS, PIXELS = BLOCK_PIXELS, TILES = 1, LAG = 1 };

    static DEVICE void publish() {
        wgmma_publish();
    }

    template <int SUMS>
    static DEVICE void wait(float (&sums)[1][SUMS]) {
        wait_for_products(sums);
    }

    // Adds one step. `fetch` starts the copies for a later one.
    template <int OUTPUTS, class Fetch>
    static DEVICE void add(float (&sums)[1][OUTPUTS / 2], u32 pixels, u32 weights, Fetch fetch) {
        const u32 own_pixels = pixels + threadIdx.x / 128 * 64 * LINE_BYTES;
        wgmma_fence();
        UNROLL
        for (int bytes = 0; bytes < LINE_BYTES; bytes += 2 * VECTOR_BYTES) {
            wgmma_lines<OUTPUTS>(sums[0], own_pixels + bytes, weights + bytes);
        }
        wgmma_commit();
        fetch();
        wgmma_wait<LAG>();
    }
};

TILED_KERNEL(GroupTiles, gathered, GatheredPixels, 128, 64, 8, 1)
TILED_KERNEL(GroupTiles, gathered, GatheredPixels, 128, 64, 3, 3)
TILED_KERNEL(GroupTiles, gathered, GatheredPixels, 192, 128, 5, 1)
TILED_KERNEL(GroupTiles, gathered, GatheredPixels, 192, 256, 4, 1)
TILED_KERNEL(GroupTiles, shifted, ShiftedPixels, 128, 128, 4, 2)
