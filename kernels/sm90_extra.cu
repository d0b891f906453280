// The kernels of the sm90 tier that only some graphs need.
#include "fused/resident_conv.cuh"
#include "fused/tiled_conv.cuh"
#include "tensor_extra.cuh"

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
