// The kernels' parameters and tables. crates/faceloc-cuda/src/kernels/args.rs has the same
// structures with their meanings, and a test there compares each field's offset, size and kind with
// these.
#pragma once

struct Items {
    u8* arena;
    u64 items;
    int count, unused;
};
struct MeanArgs {
    u8* arena;
    u64 items;
    float mean[3], scale;
};
struct RepackArgs {
    u8* arena;
    u64 items;
    u8* foreign;
};
struct ScanArgs {
    u8* arena;
    u64 items, found;
    float threshold;
    int unused;
};
struct UnitArgs {
    u8* arena;
    u64 items;
    const void* weights;
    int count, inputs, outputs, pooled;
    float floors[2];
};
struct StripArgs {
    u8* arena;
    u64 items;
    const void* weights;
    int count, units, rows, chunks, words;
    float floor;
    u32 means;
    int unused;
};
struct SumArgs {
    u8* arena;
    u64 items;
    int channels, doubled;
    float floor;
    int unused;
};
struct ConvArgs {
    u8* arena;
    u64 items;
    const void *weights, *bias;
    int count, units, rows, inputs, outputs;
    float floor;
    int kernel[2], stride[2], pad[2];
};

struct Tap {
    int near;
    float fraction;
};
struct Level {
    int x, y, width, height;
};
struct Clear {
    u64 canvas, levels;
    int count, first_row, rows, pitch;
};
struct Draw {
    u64 source, dest, columns, rows;
    int source_pitch, dest_pitch, width, height;
};
struct Upsample {
    u64 source, dest, columns, rows;
    int source_width, source_height, width, height, first_precise, unused;
};
struct View {
    u64 offset;
    int width, height, channels, pixel_step, row_step, channel_step;
};
struct Repack {
    View source, dest;
};
struct Operands {
    View input, other, output;
};
struct Scan {
    View scores, details;
    int first_row, job, level, head;
};
struct Found {
    u32 job_and_channel, level_and_head, x, y;
    float score;
};
struct Map {
    u64 input, output;
    int input_width, input_height, input_plane, width, height, plane, first_unit, strips;
};
struct Sum {
    Map map;
    u64 other;
};
struct Strips {
    Map map;
    int image_width, image_height;
};

struct Factor {
    u32 scale, place;
};
struct CodeSpan {
    u32 start, end, limit, first_span, end_block;
};
struct Cursor {
    u32 bit;
    int phase;
};
struct Tally {
    u32 blocks, sums[3];
};
struct Walk {
    Cursor from, to;
    Tally tally;
};
struct BlockStart {
    u32 bit, sum;
};
struct Jpeg {
    u64 codes, factors, bits, spans, walks, wrong, blocks, planes[3], pixels, refusal;
    int width, height, luma[2], chroma[2], units_across, block_count, span_count, run_up;
};
