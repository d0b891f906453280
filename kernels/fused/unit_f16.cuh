// Computes a unit in f16, all in registers: a 1x1 convolution on the tensor cores, a depthwise 3x3,
// and perhaps a 2x2 pool.
//
// Maps are stored as pairs (see common/halves.cuh). A warp makes one chunk of 16 channels, and
// walks down a strip 32 pixels wide, of which the inner 28 are results. A quad has four pixels side
// by side, and each of its lanes four channels of them. So the 1x1's sums are where the depthwise
// taps need them, but for one pixel on each side, which a shuffle brings.
//
// Weights are stored by chunk of outputs, word and lane. The words are the source's own; then the
// 1x1's, two for each chunk of inputs and block of 8 outputs; its four biases; and for each block
// the nine taps and their bias, each for two channels. Biases and taps are f32, since sums of nine
// in f16 would double the error of the whole network.
#pragma once
#include "common/halves.cuh"

// Reads a lane's words of the weights in turn.
struct WeightReader {
    const u32* next;

    DEVICE u32 word() {
        const u32 value = *next;
        next += 32;
        return value;
    }

    DEVICE float real() {
        return __uint_as_float(word());
    }

    DEVICE uint2 pair() {
        const u32 first = word();
        return uint2{first, word()};
    }
};

// Holds two channels of a pixel.
struct TwoChannels {
    float first;
    float second;

    static DEVICE TwoChannels read(WeightReader& weights) {
        return {weights.real(), weights.real()};
    }

    // Adds the product of `a` and `b`.
    DEVICE TwoChannels plus(TwoChannels a, TwoChannels b) const {
        return {fmaf(a.first, b.first, first), fmaf(a.second, b.second, second)};
    }

    DEVICE u32 packed() const {
        return pack(first, second);
    }

    DEVICE TwoChannels from_lane(int lane) const {
        const auto shuffled = [=](float value) {
            return __uint_as_float(__shfl_sync(~0u, __float_as_uint(value), lane));
        };
        return {shuffled(first), shuffled(second)};
    }
};

// Rows are prefetched into the second-level cache this far ahead.
constexpr int ROWS_AHEAD = 3;

// A source gives the tensor cores a lane's pixels from `x` on, as two pairs. `fetch` starts the
// loads of a row, and `prefetch_row` brings a row that is within the map into the cache. This
// source reads a stored map.
template <int COUNT>
struct StoredRows {
    static constexpr int CHUNKS = COUNT;
    struct Row {
        uint4 pairs[2][CHUNKS];
    };
    const uint4* first;
    int plane;
    int height;
    bool has_pair[2];

    DEVICE StoredRows(const HalfUnitArgs& args, const UnitMaps& entry, int x, WeightReader&)
        : StoredRows(args, entry.maps, x) {}

    DEVICE StoredRows(const HalfUnitArgs& args, const LayerMaps& maps, int x)
        : first(in_arena<const uint4>(args.arena, maps.input) + 2 * x + threadIdx.x % 4),
          plane(2 * maps.input_plane),
          height(maps.input_height),
          has_pair{u32(x) < u32(maps.input_width), x + 2 < maps.input_width} {}

    DEVICE Row fetch(int y) const {
        Row row;
        const uint4* from = first + (long long)y * CHUNKS * plane;
        UNROLL
        for (int at = 0; at < 2 * CHUNKS; ++at) {
            row.pairs[at % 2][at / 2] = load_if(has_pair[at % 2] && u32(y) < u32(height),
                                                from + at / 2 * plane + at % 2 * 4);
        }
        return row;
    }

    DEVICE void prefetch_row(int y) const {
        const int chunk = threadIdx.x % 4;
        if (chunk < CHUNKS && has_pair[1]) {
            prefetch(first + ((long long)y * CHUNKS + chunk) * plane + 4);
        }
    }

    DEVICE uint4 fragment(const Row& row, int pair, int chunk) const {
        return row.pairs[pair][chunk];
    }
};

// A sink takes a row of results: for each block of outputs, a lane's four pixels from `x` on. This
// sink stores them as they are.
struct StoredSink {
    uint4* first;
    int row_step;
    u32 floor;
    bool has_pair[2];

    DEVICE StoredSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int chunk)
        : first(in_arena<uint4>(args.arena, maps.output) + chunk * 2 * maps.plane + 2 * x +
                threadIdx.x % 4),
          row_step(args.chunks * 2 * maps.plane),
          floor(halves_floor(args.floor)),
          has_pair{threadIdx.x % 32 >= 4 && x < maps.width,
                   threadIdx.x % 32 < 28 && x + 2 < maps.width} {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            const uint4 words = {results[0][2 * pair].packed(), results[0][2 * pair + 1].packed(),
                                 results[1][2 * pair].packed(), results[1][2 * pair + 1].packed()};
            if (has_pair[pair]) {
                first[(long long)y * row_step + 4 * pair] =
                    halves_max(words, uint4{floor, floor, floor, floor});
            }
        }
    }
};

// This sink pools. A lane's second pair pools to an even pixel, and the first pair of the next quad
// to the odd one beside it.
struct PooledSink {
    uint4* first;
    int row_step;
    u32 floor;
    u32 upper[2][2];
    bool has_pair;

    DEVICE PooledSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int chunk)
        : first(in_arena<uint4>(args.arena, maps.output) + chunk * 2 * maps.plane + x + 2 +
                threadIdx.x % 4),
          row_step(args.chunks * 2 * maps.plane),
          floor(halves_floor(args.floor)),
          upper{},
          has_pair(threadIdx.x % 32 < 28 && x + 2 < 2 * maps.width) {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) {
        UNROLL
        for (int at = 0; at < 4; ++at) {
            u32& largest = upper[at / 2][at % 2];
            largest = halves_max(y % 2 ? largest : floor,
                                 halves_max(results[at / 2][at % 2 * 2].packed(),
                                            results[at / 2][at % 2 * 2 + 1].packed()));
        }
        if (y % 2 == 0) {
            return;
        }
        const uint4 pair = {upper[0][1], __shfl_down_sync(~0u, upper[0][0], 4), upper[1][1],
                            __shfl_down_sync(~0u, upper[1][0], 4)};
        if (has_pair) {
            first[(long long)(y / 2) * row_step] = pair;
        }
    }
};

// This sink writes a head's results as 16 planes of f32.
struct HeadSink {
    float* first;
    int plane;
    bool has_pair[2];

    DEVICE HeadSink(const HalfUnitArgs& args, const LayerMaps& maps, int x, int)
        : first(in_arena<float>(args.arena, maps.output) + int(threadIdx.x % 4) * 2 * maps.plane +
                x),
          plane(maps.plane),
          has_pair{threadIdx.x % 32 >= 4 && x < maps.width,
                   threadIdx.x % 32 < 28 && x + 2 < maps.width} {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) const {
        UNROLL
        for (int at = 0; at < 4; ++at) {
            const int block = at / 2;
            const int pair = at % 2;
            float* to = first + ((long long)y * 16 + 8 * block) * plane + 2 * pair;
            store_if(has_pair[pair], to, results[block][2 * pair].first,
                     results[block][2 * pair + 1].first);
            store_if(has_pair[pair], to + plane, results[block][2 * pair].second,
                     results[block][2 * pair + 1].second);
        }
    }
};

// Holds the depthwise taps of one block of outputs, and its two unfinished rows.
struct Taps {
    TwoChannels taps[9];
    TwoChannels bias;
    TwoChannels above[4];
    TwoChannels level[4];

    DEVICE Taps(WeightReader& weights) : above{}, level{} {
        UNROLL
        for (int tap = 0; tap < 9; ++tap) {
            taps[tap] = TwoChannels::read(weights);
        }
        bias = TwoChannels::read(weights);
    }

    // Takes a row of the 1x1, and gives the finished row above it.
    DEVICE void step(const TwoChannels (&row)[4], TwoChannels (&finished)[4]) {
        const int lane = threadIdx.x % 32;
        const TwoChannels wide[6] = {
            row[3].from_lane((lane + 28) % 32), row[0], row[1], row[2], row[3],
            row[0].from_lane((lane + 4) % 32)};
        const auto added = [&](TwoChannels sum, int tap_row, int n) {
            UNROLL
            for (int column = 0; column < 3; ++column) {
                sum = sum.plus(wide[n + column], taps[3 * tap_row + column]);
            }
            return sum;
        };
        UNROLL
        for (int n = 0; n < 4; ++n) {
            finished[n] = added(above[n], 2, n);
            above[n] = added(level[n], 1, n);
            level[n] = added(bias, 0, n);
        }
    }
};

// In the table, `input_width` and `input_height` are those of the 1x1, also after a stem.
template <class Source, class Sink>
DEVICE void unit_f16(HalfUnitArgs args) {
    const int warp = thread_index() / 32;
    const int chunk = warp % args.chunks;
    if (warp / args.chunks >= args.tasks) {
        return;
    }
    const UnitMaps entry = entry_of_task(table_of<UnitMaps>(args), args.count, warp / args.chunks);
    const LayerMaps& maps = entry.maps;
    const int task = warp / args.chunks - maps.first_task;
    const int top = task / maps.strips * args.rows;
    const int height = maps.input_height;
    const int left = task % maps.strips * HALF_UNIT_WIDTH - 2;
    const int x = left + threadIdx.x % 32 / 4 * 4;

    WeightReader weights = {static_cast<const u32*>(args.weights) + chunk * args.words * 32 +
                            threadIdx.x % 32};
    const Source source(args, entry, x, weights);
    typename Source::Row next = source.fetch(top - 1);
    uint2 matrix[Source::CHUNKS][2];
    UNROLL
    for (int at = 0; at < 2 * Source::CHUNKS; ++at) {
        matrix[at / 2][at % 2] = weights.pair();
    }
    const TwoChannels bias[2] = {TwoChannels::read(weights), TwoChannels::read(weights)};
    Taps taps[2] = {weights, weights};
    Sink sink(args, maps, x, chunk);

    const bool is_at_side = left < 0 || left + 32 > maps.input_width;
    const int last = min(top + args.rows, height);
    ROLLED
    for (int y = top - 1; y <= last; ++y) {
        TwoChannels row[2][4];
        TwoChannels finished[2][4];
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            float sums[2][4];
            UNROLL
            for (int at = 0; at < 8; ++at) {
                sums[at / 4][at % 4] = at % 2 ? bias[at / 4].second : bias[at / 4].first;
            }
            UNROLL
            for (int input = 0; input < Source::CHUNKS; ++input) {
                const uint4 pixels = source.fragment(next, pair, input);
                mma(sums[0], pixels, matrix[input][0]);
                mma(sums[1], pixels, matrix[input][1]);
            }
            UNROLL
            for (int at = 0; at < 4; ++at) {
                row[at / 2][2 * pair + at % 2] = {sums[at / 2][at % 2 * 2],
                                                  sums[at / 2][at % 2 * 2 + 1]};
            }
        }
        // Outside the map it is zero, which is the padding of the depthwise taps.
        if (is_at_side || u32(y) >= u32(height)) {
            UNROLL
            for (int at = 0; at < 8; ++at) {
                if (u32(x + at % 4) >= u32(maps.input_width) || u32(y) >= u32(height)) {
                    row[at / 4][at % 4] = {};
                }
            }
        }
        // The tensor cores are done with this row, and the next comes while the taps work.
        if (y < last) {
            next = source.fetch(y + 1);
        }
        if (y + ROWS_AHEAD <= min(last, height - 1) && chunk == 0) {
            source.prefetch_row(y + ROWS_AHEAD);
        }
        UNROLL
        for (int block = 0; block < 2; ++block) {
            taps[block].step(row[block], finished[block]);
        }
        if (y > top) {
            sink.take(y - 1, finished);
        }
    }
}

#define UNIT_KERNELS(CHUNKS)                                            \
    KERNEL(unit_c##CHUNKS##_stored, HalfUnitArgs, HALF_UNIT_THREADS, 3, \
           unit_f16<StoredRows<CHUNKS>, StoredSink>)                    \
    KERNEL(unit_c##CHUNKS##_pooled, HalfUnitArgs, HALF_UNIT_THREADS, 3, \
           unit_f16<StoredRows<CHUNKS>, PooledSink>)

UNIT_KERNELS(1)
UNIT_KERNELS(2)
UNIT_KERNELS(4)
KERNEL(unit_c4_head, HalfUnitArgs, HALF_UNIT_THREADS, 3, unit_f16<StoredRows<4>, HeadSink>)
