// The tensor cores of Ampere and later cards, which multiply to a depth of 16. These cards also
// copy to shared memory by themselves, which the tiled convolution relies on.
#include "fused/tiled_conv.cuh"
#include "warp_tier.cuh"

// Multiplies the lines of a tiled convolution with mma.sync. Each warp takes two tiles of pixels.
template <int BLOCK_PIXELS>
struct WarpTiles {
    enum : int { THREADS = BLOCK_PIXELS, PIXELS = BLOCK_PIXELS, TILES = 2, LAG = 0 };

    static DEVICE void publish() {}

    template <int SUMS>
    static DEVICE void wait(float (&)[TILES][SUMS]) {}

    // Adds one step. `fetch` starts the copies for a later one.
    template <int OUTPUTS, class Fetch>
    static DEVICE void add(float (&sums)[TILES][OUTPUTS / 2], u32 pixels, u32 weights,
                           Fetch fetch) {
        fetch();
        const u32 lane = threadIdx.x % 32;
        const u32 pixel_line = threadIdx.x - lane + lane % 16;
        const u32 weight_line = lane / 16 * 8 + lane % 8;
        UNROLL
        for (int vector = 0; vector < 8; vector += 2) {
            uint4 a[TILES];
            UNROLL
            for (int tile = 0; tile < TILES; ++tile) {
                a[tile] = load_matrices(pixels +
                                        place_in_lines(pixel_line + 16 * tile, vector + lane / 16));
            }
            const u32 first = weights + place_in_lines(weight_line, vector + lane / 8 % 2);
            UNROLL
            for (int output = 0; output < OUTPUTS; output += 16) {
                const uint4 b = load_matrices(first + output * LINE_BYTES);
                UNROLL
                for (int tile = 0; tile < TILES; ++tile) {
                    mma(sums[tile] + output / 2, a[tile], uint2{b.x, b.y});
                    mma(sums[tile] + output / 2 + 4, a[tile], uint2{b.z, b.w});
                }
            }
        }
    }
};

TILED_KERNEL(WarpTiles, gathered, GatheredPixels, 256, 64, 2, 2)
TILED_KERNEL(WarpTiles, gathered, GatheredPixels, 256, 128, 2, 1)
