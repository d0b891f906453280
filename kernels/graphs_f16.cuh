// YuNet's and the encoder's kernels, which all three tensor tiers share. They wait for memory, so
// wgmma would not help.
#pragma once
#include "between_f16.cuh"
#include "chips_f16.cuh"
#include "levels.cuh"
#include "unit_stem_f16.cuh"
