// The kernels of the two mma.sync tiers. A block takes so few output channels that their weights
// fit in Turing's 64 KB of shared memory, and a warp takes two tiles where the registers allow, to
// halve its reads of them.
#pragma once
#include "cascade_f16.cuh"
#include "conv_f16.cuh"
#include "graphs_f16.cuh"
#include "jpeg_pixels.cuh"
#include "jpeg_walk.cuh"
#include "maps.cuh"
#include "pyramid.cuh"
#include "stem_f16.cuh"

PYRAMID_KERNELS(f16, f16)
KERNEL(stem_f16, ConvArgs, 384, 1, stem<WarpProduct>)
CONV_KERNEL(WarpProduct, 5, 2, 0, 2, 32, 1, 384)
CONV_KERNEL(WarpProduct, 5, 1, 2, 2, 16, 2, 256)
CONV_KERNEL(WarpProduct, 5, 1, 2, 3, 16, 2, 256)
CONV_KERNEL(WarpProduct, 5, 1, 2, 4, 16, 2, 256)
CONV_KERNEL(WarpProduct, 9, 1, 4, 3, 1, 1, 384)
CONV_KERNEL(WarpProduct, 9, 1, 4, 3, 8, 1, 256)
CONV_KERNEL(WarpProduct, 9, 1, 4, 4, 8, 1, 256)
