// The tier for f32, which runs on every card from Kepler on.
#include "every_tier.cuh"
#include "fused/between_f32.cuh"
#include "fused/depthwise_3x3.cuh"
#include "fused/row_conv.cuh"
#include "fused/unit_f32.cuh"
#include "general/conv_f32.cuh"

CANVAS_KERNELS(f32, float)
GENERAL_KERNELS(f32, float)
DEPTHWISE_3X3_KERNELS(f32, float)
KERNEL(repack_f32_f16, RepackArgs, PLAIN_THREADS, 1, repack<float, f16>)
KERNEL(repack_f32_f32, RepackArgs, PLAIN_THREADS, 1, repack<float, float>)
KERNEL(normalize_to_pixels_f32, MeanArgs, PLAIN_THREADS, 1, normalize_to_pixels<float>)
KERNEL(normalize_to_planes_f32, MeanArgs, PLAIN_THREADS, 1, normalize_to_planes)
