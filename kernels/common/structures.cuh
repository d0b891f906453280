// The kernels' parameters and tables. crates/faceloc-cuda/src/kernels/args.rs has the same
// structures with their meanings, and a test there compares each field's offset, size and kind with
// these.
#pragma once

struct TableArgs {
    u8* arena;
    u64 table;
    int count;
    int unused;
};

struct MeanArgs {
    u8* arena;
    u64 table;
    float mean[3];
    float scale;
};

struct CascadeArgs {
    u8* arena;
    u64 table;
    float mean[3];
    float scale;
    int tile_rows;
    int first_row;
    int end_row;
    int unused;
};

struct RepackArgs {
    u8* arena;
    u64 table;
    u8* foreign;
};

struct ScanArgs {
    u8* arena;
    u64 table;
    u64 found;
    float threshold;
    int unused;
};

struct UnitArgs {
    u8* arena;
    u64 table;
    const void* weights;
    int count;
    int inputs;
    int outputs;
    int pooled;
    float floor;
    int unused;
};

struct HalfUnitArgs {
    u8* arena;
    u64 table;
    const void* weights;
    int count;
    int tasks;
    int rows;
    int chunks;
    int words;
    u32 means;
};

struct SumArgs {
    u8* arena;
    u64 table;
    int channels;
    float floor;
};

struct ConvArgs {
    u8* arena;
    u64 table;
    const void* weights;
    const void* bias;
    int count;
    int tasks;
    int rows;
    int inputs;
    int outputs;
    float floor;
};

struct GeneralArgs {
    u8* arena;
    u64 table;
    const void* weights;
    const void* bias;
    const void* slopes;
    const void* filters;
    int input_depth;
    int output_blocks;
    int block_bits;
    int writes_f32;
    float floor;
    int kernel[2];
    int stride[2];
    int pad[2];
    int edge_step;
    int block_patches;
    int shared_depth;
    float mean[3];
    float scale;
};

struct Tap {
    int near;
    float fraction;
};

struct LevelBox {
    int x;
    int y;
    int width;
    int height;
};

struct Clear {
    u64 canvas;
    u64 levels;
    int count;
    int first_row;
    int rows;
    int pitch;
};

struct Draw {
    u64 source;
    u64 dest;
    u64 columns;
    u64 rows;
    int source_pitch;
    int dest_pitch;
    int width;
    int height;
};

struct Upsample {
    u64 source;
    u64 dest;
    u64 columns;
    u64 rows;
    int source_width;
    int source_height;
    int width;
    int height;
    int first_precise;
    int unused;
};

struct View {
    u64 offset;
    int width;
    int height;
    int channels;
    int pixel_step;
    int row_step;
    int channel_step;
};

struct Repack {
    View source;
    View dest;
};

struct Frame {
    u64 starts[3];
    long long row_steps[3];
    int steps[3];
    int chroma_shifts[2];
    int is_in_arena;
    int left;
    int top;
    int width;
    int height;
    int black;
    int brightness;
    int red_from_v;
    int green_from_u;
    int green_from_v;
    int blue_from_u;
};

struct Redraw {
    Frame source;
    u64 dest;
    int width;
    int height;
};

struct ConvertArgs {
    u8* arena;
    u64 table;
    Redraw first;
};

struct WarpCut {
    Redraw image;
    long long origin[2];
    long long across[2];
    long long down[2];
};

struct HalvedCut {
    Redraw image;
    double origin[2];
    double across[2];
    double down[2];
};

struct Blend {
    u32 sources[2];
    u32 weights[2];
};

struct ResizedCut {
    Redraw image;
    u64 blends;
    int columns;
    int rows;
};

struct Operands {
    View input;
    View other;
    View output;
    int count;
    int unused;
};

struct Scan {
    View scores;
    View details;
    int first_row;
    int job;
    int level;
    int head;
};

struct Found {
    u32 job_and_channel;
    u32 level_and_head;
    u32 x;
    u32 y;
    float score;
};

struct LayerMaps {
    u64 input;
    u64 output;
    int input_width;
    int input_height;
    int input_plane;
    int width;
    int height;
    int plane;
    int first_row;
    int end_row;
    int first_task;
    int strips;
};

struct SumMaps {
    LayerMaps maps;
    u64 other;
};

struct UnitMaps {
    LayerMaps maps;
    int image_width;
    int image_height;
};

struct ChainMaps {
    LayerMaps maps;
    u64 small;
    int small_plane;
    int unused;
};

struct Factor {
    u32 scale;
    u32 place;
};

struct CodeSpan {
    u32 start;
    u32 end;
    u32 limit;
    u32 first_span;
    u32 end_block;
};

struct Cursor {
    u32 bit;
    int phase;
};

struct Tally {
    u32 blocks;
    u32 sums[3];
};

struct Walk {
    Cursor from;
    Cursor to;
    Tally tally;
};

struct BlockStart {
    u32 bit;
    u32 sum;
};

struct Jpeg {
    u64 codes;
    u64 factors;
    u64 bits;
    u64 spans;
    u64 walks;
    u64 wrong;
    u64 blocks;
    u64 planes[3];
    u64 pixels;
    u64 refusal;
    int width;
    int height;
    int luma[2];
    int chroma[2];
    int units_across;
    int block_count;
    int span_count;
    int run_up;
};
