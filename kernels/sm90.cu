// Hopper's own tensor instructions. This code loads on compute capability 9.0 and on nothing else.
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
