// The numbers that the host needs too, to size launches and pack weights.
// crates/faceloc-cuda/src/kernels/constants.rs has the same constants, and a test there compares
// them with these.
#pragma once

// A block has this many threads in the kernels whose threads do not work together.
constexpr int PLAIN_THREADS = 256;

// One load or store moves at most this many bytes, which are called a vector.
constexpr int VECTOR_BYTES = 16;

// A table of Huffman codes has this many entries.
constexpr int CODE_ENTRIES = 3072;
// The symbol that ends a block has this step. A code that does not exist has a larger one.
constexpr int END_OF_BLOCK = 64;
// These are the threads in a block of the JPEG kernels that walk, join and make samples.
constexpr int WALK_THREADS = 256;
constexpr int JOIN_THREADS = 1024;
constexpr int SAMPLE_THREADS = 128;
// A thread makes this many pixels of a JPEG.
constexpr int JPEG_THREAD_PIXELS = 4;

// A thread makes this many pixels of a frame, which are three whole words.
constexpr int FRAME_THREAD_PIXELS = 4;
// The weights that turn YUV into RGB have this many bits after the point.
constexpr int YUV_FRACTION_BITS = 20;
// A place in a warped image has this many bits after the point, and a weight the first few of them.
constexpr int WARP_FRACTION_BITS = 24;
constexpr int WARP_WEIGHT_BITS = 8;

// A block with this side becomes one pixel of the next level of a padded input.
constexpr int QUARTER = 4;

// One thread draws this many rows of a level. Their loads are all in flight together.
constexpr int DRAW_ROWS = 4;
// One block of this many threads draws all the small levels of an image.
constexpr int SHRINK_THREADS = 1024;

// A cascade draws this many levels, and a block of it makes a tile of at most this size in the
// last one.
constexpr int CASCADE_LEVELS = 3;
constexpr int CASCADE_THREADS = 128;
constexpr int CASCADE_WIDTH = 42;
constexpr int CASCADE_HEIGHT = 16;
// Shared memory has these rows for a tile's source and for the level after it. A row has a word for
// each thread.
constexpr int CASCADE_SOURCE_ROWS = 36;
constexpr int CASCADE_NEXT_ROWS = 30;

// A block of the general convolution in f32 makes CONV_F32_RESULTS values, and takes CONV_F32_DEPTH
// floats of each window in a step.
constexpr int CONV_F32_THREADS = 256;
constexpr int CONV_F32_RESULTS = 4096;
constexpr int CONV_F32_DEPTH = 16;
// A block of the general convolution in f16 makes a pixel for each thread, and takes CONV_F16_DEPTH
// halves of each window in a step.
constexpr int CONV_F16_THREADS = 128;
constexpr int CONV_F16_DEPTH = 32;

// A tiled convolution takes this many channels in a step.
constexpr int TILED_DEPTH = 64;

// Each four warps of a convolution with resident weights make this many pixels at a time.
constexpr int RESIDENT_THREADS = 384;
constexpr int RESIDENT_PIXELS = 128;

// A block of a first layer makes a square with this side.
constexpr int FIRST_CONV_SIDE = 16;

constexpr int WHOLE_MAP_THREADS = 256;

// A thread of a depthwise 3x3 layer makes a patch of this size.
constexpr int PATCH_WIDTH = 2;
constexpr int PATCH_HEIGHT = 8;
constexpr int PATCH_THREADS = 128;

// A row of a plane is a multiple of this many floats, which one thread of a row convolution makes.
constexpr int RUN = 8;
constexpr int ROW_CONV_THREADS = 128;
// A row convolution has the weights of this many input channels in shared memory at a time.
constexpr int STAGED_INPUTS = 16;

// A block of a unit in f32 makes a tile of this size.
constexpr int UNIT_THREADS = 256;
constexpr int UNIT_WIDTH = 56;
constexpr int UNIT_HEIGHT = 14;
// The depthwise taps and the bias of one channel are padded to this many floats.
constexpr int UNIT_TAPS = 12;
// UNIT_ROUND channels are in shared memory at a time, UNIT_CHANNEL floats apart. Each is stored by
// a thread's pixel and then by thread. The gap after it puts the two halves of a warp, which read
// different channels, on different banks.
constexpr int UNIT_ROUND = 4;
constexpr int UNIT_CHANNEL = 4 * UNIT_THREADS + 16;

// A map that is stored as pairs has its channels in chunks of this many.
constexpr int CHUNK = 16;

// A warp of a unit in f16 makes a strip of this many pixels.
constexpr int HALF_UNIT_THREADS = 128;
constexpr int HALF_UNIT_WIDTH = 28;

// The units of a chain have this many chunks, and a lane has this many words of weights for one.
constexpr int CHAIN_CHUNKS = 4;
constexpr int CHAIN_UNIT_WORDS = 60;
// A multiprocessor holds this many teams of a chain.
constexpr int CHAIN_TEAMS = 4;
// Starting a strip counts as this many pairs of rows, when the work is shared among the blocks.
constexpr int CHAIN_START_PAIRS = 3;
// Shared memory has these rows of the first unit's input and of the second's, each of this length.
constexpr int CHAIN_INPUT_ROWS = 4;
constexpr int CHAIN_MIDDLE_ROWS = 2;
constexpr int CHAIN_ROW_VECTORS = 256;

// A warp of MMOD's stem makes a strip of STEM_PAIRS pairs, and reads STEM_ROW uint4 of a canvas
// row.
constexpr int STEM_THREADS = 384;
constexpr int STEM_PAIRS = 7;
constexpr int STEM_ROW = 26;
