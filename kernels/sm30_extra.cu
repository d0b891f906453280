// The kernels of the sm30 tier that only some graphs need.
#include "fused/depthwise_3x3.cuh"

DEPTHWISE_3X3_KERNELS(f32, float)
