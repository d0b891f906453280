// Computes a unit of any width in f16, and perhaps a 2x2 pool. The warps do not work together: each
// reads all the chunks of its input by itself.
#pragma once
#include "fused/unit_sinks_f16.cuh"

// Rows are prefetched into the second-level cache this far ahead.
constexpr int ROWS_AHEAD = 3;

// A source gives the tensor cores a lane's pixels from `x` on, as two pairs. `fetch` starts the
// loads of a row, `align` readies it for `fragment`, and `prefetch_row` brings a row that is within
// the map into the cache. This source reads a stored map.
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

    DEVICE void align(Row&) const {}

    DEVICE uint4 fragment(const Row& row, int pair, int chunk) const {
        return row.pairs[pair][chunk];
    }
};

template <class Source, class Sink>
DEVICE void unit_f16(HalfUnitArgs args) {
    const int warp = thread_index() / 32;
    const int chunk = warp % args.chunks;
    const int task = warp / args.chunks;
    if (task >= args.tasks) {
        return;
    }
    const UnitMaps entry = entry_of_task(table_of<UnitMaps>(args), args.count, task);
    const int in_map = task - entry.maps.first_task;
    const int top = entry.maps.first_row + in_map / entry.maps.strips * args.rows;
    const UnitStrip strip(entry.maps, in_map % entry.maps.strips, top, top + args.rows);

    WeightReader weights = {static_cast<const u32*>(args.weights) + chunk * args.words * 32 +
                            threadIdx.x % 32};
    const Source source(args, entry, strip.x, weights);
    typename Source::Row next = source.fetch(strip.top - 1);
    UnitLayers<Source::CHUNKS> layers(weights);
    Sink sink(args, entry.maps, strip.x, chunk);

    ROLLED
    for (int y = strip.top - 1; y <= strip.end; ++y) {
        source.align(next);
        TwoChannels row[2][4];
        layers.pointwise([&](int pair, int input) { return source.fragment(next, pair, input); },
                         row);
        layers.pad(strip, y, row);
        // The tensor cores are done with this row, and the next comes while the taps work.
        if (y < strip.end) {
            next = source.fetch(y + 1);
        }
        if (y + ROWS_AHEAD <= min(strip.end, strip.height - 1) && chunk == 0) {
            source.prefetch_row(y + ROWS_AHEAD);
        }
        TwoChannels finished[2][4];
        layers.depthwise(row, finished);
        if (y > strip.top) {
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
