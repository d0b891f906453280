// Turing's tensor cores, which multiply to a depth of 8.
#include "warp_tier.cuh"
