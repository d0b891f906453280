// The tensor cores of Ampere and later cards, which multiply to a depth of 16.
#include "warp_tier.cuh"
