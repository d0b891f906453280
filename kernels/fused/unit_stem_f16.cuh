// Adds a source to unit_f16.cuh that is a layer itself: 3x3 at a stride of 2 on 8-bit pixels, to 16
// channels through a ReLU.
//
// Each of a quad's first three lanes reads one of the window's three rows. An output's nine bytes
// there are the first of the twelve values that the lane gives the tensor cores in three steps. All
// other values meet a weight of zero.
//
// The source's words of weights are two for each step and block of outputs, and then its four
// biases. They hold the input's scale, and the biases also take off the input's mean and the 1024
// that each value is too large. Whole words are read around a row, up to 16 bytes before it
// and 512 after, and the arena has to have those.
#pragma once
#include "fused/unit_f16.cuh"

struct StemRows {
    static constexpr int CHUNKS = 1;
    static constexpr int WORDS = 7;
    struct Row {
        u32 words[WORDS + 1];
        u32 shift;
        bool inside;
    };

    const u8* first;
    int pitch;
    int height;
    // The place of the lane's first byte in a row.
    int start;
    u32 means;
    bool is_at_side;
    uint2 matrix[3][2];
    float bias[4];

    DEVICE StemRows(const HalfUnitArgs& args, const UnitMaps& entry, int x, WeightReader& weights)
        : first(in_arena<const u8>(args.arena, entry.maps.input) + 3 * (2 * x - 1)),
          pitch(3 * entry.image_width),
          height(entry.image_height),
          start(3 * (2 * x - 1)),
          means(args.means),
          is_at_side(start < 0 || start + 4 * WORDS > pitch) {
        UNROLL
        for (int at = 0; at < 6; ++at) {
            matrix[at / 2][at % 2] = weights.pair();
        }
        UNROLL
        for (int at = 0; at < 4; ++at) {
            bias[at] = weights.real();
        }
    }

    // Turns two bytes of a word into halves that are 1024 larger. In f16, the low bits of 1024
    // count in ones.
    static DEVICE u32 plus_1024(u32 word, int pair) {
        return __byte_perm(word, 0x64u, pair ? 0x4342 : 0x4140);
    }

    DEVICE Row fetch(int y) const {
        const int row = 2 * y - 1 + min(int(threadIdx.x % 4), 2);
        const u8* from = first + (long long)max(min(row, height - 1), 0) * pitch;
        Row fetched;
        fetched.shift = reinterpret_cast<u64>(from) % 4;
        fetched.inside = u32(row) < u32(height);
        UNROLL
        for (int word = 0; word <= WORDS; ++word) {
            fetched.words[word] = reinterpret_cast<const u32*>(from - fetched.shift)[word];
        }
        return fetched;
    }

    DEVICE void prefetch_row(int y) const {
        prefetch(first + (long long)min(2 * y + int(threadIdx.x % 2), height - 1) * pitch);
    }

    // Shifts a row's words to the lane's first byte. The bytes outside the image become the mean.
    DEVICE void align(Row& row) const {
        UNROLL
        for (int word = 0; word < WORDS; ++word) {
            row.words[word] =
                __byte_perm(row.words[word], row.words[word + 1], 0x3210 + 0x1111 * row.shift);
        }
        if (row.inside && !is_at_side) {
            return;
        }
        // The lane's bytes start at red, so the means repeat after three words.
        const u32 mean_words[3] = {__byte_perm(means, 0, 0x0210), __byte_perm(means, 0, 0x1021),
                                   __byte_perm(means, 0, 0x2102)};
        UNROLL
        for (int word = 0; word < WORDS; ++word) {
            const int before = min(max(-(start + 4 * word), 0), 4);
            const int within = row.inside ? min(max(pitch - (start + 4 * word), 0), 4) : 0;
            const u32 kept = u32((1ull << 8 * within) - 1) & ~u32((1ull << 8 * before) - 1);
            row.words[word] = (row.words[word] & kept) | (mean_words[word % 3] & ~kept);
        }
    }

    // Returns the lane's values `2 * at` and `2 * at + 1`.
    DEVICE u32 values(const Row& row, int at) const {
        return plus_1024(row.words[at / 2], at % 2);
    }

    DEVICE uint4 fragment(const Row& row, int pair, int) const {
        float sums[2][4];
        UNROLL
        for (int at = 0; at < 8; ++at) {
            sums[at / 4][at % 4] = bias[at / 4 * 2 + at % 2];
        }
        UNROLL
        for (int step = 0; step < 3; ++step) {
            const int even = 6 * pair + 2 * step;
            const int odd = even + 3;
            const uint4 pixels = {values(row, even), values(row, odd),
                                  step < 2 ? values(row, even + 1) : 0,
                                  step < 2 ? values(row, odd + 1) : 0};
            mma(sums[0], pixels, matrix[step][0]);
            mma(sums[1], pixels, matrix[step][1]);
        }
        const float* low = sums[0];
        const float* high = sums[1];
        return uint4{pack_relu(low[0], low[1]), pack_relu(low[2], low[3]),
                     pack_relu(high[0], high[1]), pack_relu(high[2], high[3])};
    }
};

KERNEL(unit_stem_pooled, HalfUnitArgs, HALF_UNIT_THREADS, 3, unit_f16<StemRows, PooledSink>)
