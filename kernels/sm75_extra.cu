// The kernels of the sm75 tier that only some graphs need.
#include "tensor_extra.cuh"
