// The kernels' parameters and tables. crates/faceloc-cuda/src/args.rs has the same structures, with their meanings.
#pragma once
#include "ptx.cuh"

struct Items { u8* arena; u64 items; int count, unused; };
struct MeanArgs { u8* arena; u64 items; float mean[3]; int unused; };
struct RepackArgs { u8* arena; u64 items; u8* foreign; };
struct ScanArgs { u8* arena; u64 items, found; float threshold; int channels; };
struct ConvArgs {
    u8* arena;
    u64 items;
    const void *weights, *bias;
    int count, units, rows, inputs, outputs;
    float floor;
    int kernel[2], stride[2], pad[2];
};

struct Tap { int near; float fraction; };
struct Level { int x, y, width, height; };
struct Clear { u64 canvas, levels; int count, first_row, rows, pitch; };
struct Draw { u64 source, dest, columns, rows; int source_pitch, dest_pitch, width, height; };
struct Upsample { u64 source, dest, columns, rows; int source_width, source_height, width, height, first_precise, unused; };
struct View { u64 offset; int width, height, channels, pixel_step, row_step, channel_step; };
struct Repack { View source, dest; };
struct Scan { View scores; int first_row, job; };
struct Found { u32 job_and_channel, x, y; float score; };
struct Map {
    u64 input, output;
    int input_width, input_height, input_plane, width, height, plane, first_unit, strips;
};

// Tables give places as offsets into one allocation.
template <class T> DEVICE T* in_arena(u8* arena, u64 offset) { return reinterpret_cast<T*>(arena + offset); }

DEVICE float widen(float value) { return value; }
DEVICE float widen(u8 value) { return value; }
DEVICE void put(float& to, float value) { to = value; }
DEVICE void put(f16& to, float value) { to = narrow(value); }
DEVICE void put(u8& to, float value) { to = u8(value); }

// This thread's place along the grid's first dimension.
DEVICE int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
