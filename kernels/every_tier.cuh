// Lists the kernels that every tier has. The tier for f32 needs those in f16 too, because cuDNN's
// tier takes everything but its convolutions from there.
#pragma once
#include "general/all.cuh"
#include "images/canvas.cuh"
#include "images/cascade.cuh"
#include "images/cuts.cuh"
#include "images/jpeg_pixels.cuh"
#include "images/jpeg_walk.cuh"
#include "images/quarter.cuh"
#include "images/upsample.cuh"
#include "maps/convert.cuh"
#include "maps/scan.cuh"

CANVAS_KERNELS(f16, f16)
GENERAL_KERNELS(f16, f16)
