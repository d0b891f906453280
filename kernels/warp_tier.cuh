// Lists the kernels of the two mma.sync tiers. A block takes so few output channels that their
// weights fit in Turing's 64 KB of shared memory, and a warp takes two tiles where the registers
// allow, to halve its reads of them.
#pragma once
#include "tensor_tier.cuh"

KERNEL(strip_stem_f16, ConvArgs, STEM_THREADS, 1, strip_stem<WarpProduct>)
STRIP_KERNEL(WarpProduct, 5, 2, 0, 2, 32, 1, 384)
STRIP_KERNEL(WarpProduct, 5, 1, 2, 2, 16, 2, 256)
STRIP_KERNEL(WarpProduct, 5, 1, 2, 3, 16, 2, 256)
STRIP_KERNEL(WarpProduct, 5, 1, 2, 4, 16, 2, 256)
STRIP_KERNEL(WarpProduct, 9, 1, 4, 3, 1, 1, 384)
STRIP_KERNEL(WarpProduct, 9, 1, 4, 3, 8, 1, 256)
STRIP_KERNEL(WarpProduct, 9, 1, 4, 4, 8, 1, 256)
