// The f32 tier, for every card from Kepler on. cuDNN's tier takes its pyramid and its changes of
// layout from here too.
#include "cascade_f16.cuh"
#include "chips.cuh"
#include "conv_f32.cuh"
#include "jpeg_pixels.cuh"
#include "jpeg_walk.cuh"
#include "levels.cuh"
#include "maps.cuh"
#include "op_depthwise.cuh"
#include "op_doubling.cuh"
#include "op_pool.cuh"
#include "op_sum.cuh"
#include "op_unit.cuh"
#include "pyramid.cuh"

PYRAMID_KERNELS(f32, float)
PYRAMID_KERNELS(f16, f16)
KERNEL(first_map_f32, MeanArgs, 256, 1, first_map)
KERNEL(repack_f32_f32, RepackArgs, 256, 1, repack<float, float>)
KERNEL(repack_f16_f16, RepackArgs, 256, 1, repack<f16, f16>)
KERNEL(repack_f16_f32, RepackArgs, 256, 1, repack<f16, float>)

KERNEL(conv_k5s2p0_n8, ConvArgs, 128, 3, conv_square<5, 2, 0, 8>)
KERNEL(conv_k5s1p2_n8, ConvArgs, 128, 4, conv_square<5, 1, 2, 8>)
KERNEL(conv_k3s1p1_n8, ConvArgs, 128, 4, conv_square<3, 1, 1, 8>)
KERNEL(conv_k3s2p1_n8, ConvArgs, 128, 4, conv_square<3, 2, 1, 8>)
KERNEL(conv_k9s1p4_n1, ConvArgs, 128, 4, conv_square<9, 1, 4, 1>)
KERNEL(conv_any_n8, ConvArgs, 128, 4, conv_any)
