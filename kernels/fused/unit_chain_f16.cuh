// Computes one unit of 64 channels in f16, or two that follow each other, with no map stored
// between them.
//
// A block walks down strips, and each unit has a team of four warps, one for each chunk. Rows go
// through shared memory, so the input is read from the card's memory only once. The second team
// works on the row that the first finished a step earlier. A strip has two spare pixels on each
// side, which is just what two units use up.
//
// All the strips of all the maps are counted end to end in tasks. A strip has CHAIN_START_PAIRS
// tasks that stand for the cost of starting it, and then one for each pair of its rows. Each block
// takes `args.rows` tasks, so all blocks end together whatever the sizes of the maps.
//
// The weights of the second unit follow those of the first.
#pragma once
#include "fused/unit_sinks_f16.cuh"

DEVICE int first_task_of(const ChainMaps& entry) {
    return entry.maps.first_task;
}

// Holds the latest ROWS rows of a team's input. Each lane has its own place among 32 vectors.
template <int ROWS>
struct SharedRows {
    uint4* first;

    DEVICE SharedRows(int rows_before)
        : first(shared_memory() + rows_before * CHAIN_ROW_VECTORS + threadIdx.x % 32) {}

    DEVICE uint4& at(int y, int chunk, int pair) const {
        static_assert(CHAIN_ROW_VECTORS == CHAIN_CHUNKS * 2 * 32, "a lane has two pairs");
        return first[(((y & (ROWS - 1)) * CHAIN_CHUNKS + chunk) * 2 + pair) * 32];
    }
};

using InputRows = SharedRows<CHAIN_INPUT_ROWS>;
using MiddleRows = SharedRows<CHAIN_MIDDLE_ROWS>;

// A row is asked for this many steps before it is used.
constexpr int CHAIN_AHEAD = CHAIN_INPUT_ROWS - 2;

// An input brings one chunk of each row into shared memory, for a warp. `request` starts that, and
// `receive` ends it. This input is a stored map.
template <int COUNT>
struct StoredInput {
    static constexpr int CHUNKS = COUNT;
    const uint4* first;
    int row_step;
    int chunk;

    DEVICE StoredInput(u8* arena, const ChainMaps& entry, int x, int chunk)
        : first(in_arena<const uint4>(arena, entry.maps.input) +
                chunk * 2 * entry.maps.input_plane + 2 * x + threadIdx.x % 4),
          row_step(CHUNKS * 2 * entry.maps.input_plane),
          chunk(chunk) {}

    static DEVICE bool has(const UnitStrip& strip, int y, int pair) {
        return u32(y) < u32(strip.height) && u32(strip.x + 2 * pair) < u32(strip.width);
    }

    DEVICE const uint4* source(int y, int pair) const {
        return first + (long long)y * row_step + 4 * pair;
    }

#if __CUDA_ARCH__ >= 800
    DEVICE void request(const UnitStrip& strip, int y) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            copy_async_if(has(strip, y, pair), shared_address(&InputRows(0).at(y, chunk, pair)),
                          source(y, pair));
        }
        commit_copies();
    }

    DEVICE void receive(const UnitStrip&, int) const {
        wait_for_copies<CHAIN_AHEAD>();
    }

    // The rows that were asked for past the strip's end must not land in a later block's memory.
    DEVICE void finish() const {
        wait_for_copies<0>();
    }
#else
    // Turing cannot copy to shared memory by itself, so its rows wait in the second-level cache.
    DEVICE void request(const UnitStrip& strip, int y) const {
        if (has(strip, y, 1)) {
            prefetch(source(y, 1));
        }
    }

    DEVICE void receive(const UnitStrip& strip, int y) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            InputRows(0).at(y, chunk, pair) = load_if(has(strip, y, pair), source(y, pair));
        }
    }

    DEVICE void finish() const {}
#endif
};

// This input adds a map of half the size, doubled. A lane's first pair lies over the odd pixel of a
// small pair, and its second over the even pixel of the next.
struct SummedInput : StoredInput<CHAIN_CHUNKS> {
    const uint4* small_first;
    int small_row_step;

    DEVICE SummedInput(u8* arena, const ChainMaps& entry, int x, int chunk)
        : StoredInput(arena, entry, x, chunk),
          small_first(in_arena<const uint4>(arena, entry.small) +
                      (chunk * 2 * entry.small_plane + x - 2 + int(threadIdx.x % 4))),
          small_row_step(CHUNKS * 2 * entry.small_plane) {}

    DEVICE void receive(const UnitStrip& strip, int y) const {
        const uint4* small_row = small_first + (long long)(y >> 1) * small_row_step;
        const uint4 left = load_if(has(strip, y, 0), small_row);
        const uint4 right = load_if(has(strip, y, 1), small_row + 4);
        StoredInput::receive(strip, y);
        uint4& first_pair = InputRows(0).at(y, chunk, 0);
        uint4& second_pair = InputRows(0).at(y, chunk, 1);
        first_pair = halves_sum(uint4{left.y, left.y, left.w, left.w}, first_pair);
        second_pair = halves_sum(uint4{right.x, right.x, right.z, right.z}, second_pair);
    }
};

// This sink hands the first unit's rows to the second team.
struct SharedSink {
    int chunk;

    DEVICE SharedSink(const HalfUnitArgs&, const LayerMaps&, int, int chunk) : chunk(chunk) {}

    DEVICE void take(int y, const TwoChannels (&results)[2][4]) const {
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            MiddleRows(CHAIN_INPUT_ROWS).at(y, chunk, pair) = packed_pair(results, pair);
        }
    }
};

// Takes row `y` of a team's input to the finished row above it.
template <int CHUNKS, class Rows>
DEVICE void chain_step(UnitLayers<CHUNKS>& layers, Rows rows, const UnitStrip& strip, int y,
                       TwoChannels (&finished)[2][4]) {
    TwoChannels row[2][4];
    layers.pointwise([&](int pair, int chunk) { return rows.at(y, chunk, pair); }, row);
    layers.pad(strip, y, row);
    layers.depthwise(row, finished);
}

// The first team reads so many `extra` rows above and below the strip, and meets the block once for
// each row.
template <class Input, class Sink>
DEVICE void first_team(const HalfUnitArgs& args, const ChainMaps& entry, const UnitStrip& strip,
                       int extra) {
    const int chunk = threadIdx.x / 32;
    const bool has_input = Input::CHUNKS == CHAIN_CHUNKS || chunk < Input::CHUNKS;
    const Input input(args.arena, entry, strip.x, chunk);
    UNROLL
    for (int row = 0; row < CHAIN_AHEAD && has_input; ++row) {
        input.request(strip, strip.top - extra + row);
    }
    WeightReader weights = {static_cast<const u32*>(args.weights) + chunk * args.words * 32 +
                            threadIdx.x % 32};
    UnitLayers<Input::CHUNKS> layers(weights);
    Sink sink(args, entry.maps, strip.x, chunk);

    ROLLED
    for (int y = strip.top - extra; y < strip.end + extra; ++y) {
        if (has_input) {
            input.request(strip, y + CHAIN_AHEAD);
            input.receive(strip, y);
        }
        __syncthreads();
        TwoChannels finished[2][4];
        chain_step(layers, InputRows(0), strip, y, finished);
        if (y > strip.top - extra + 1) {
            sink.take(y - 1, finished);
        }
    }
    input.finish();
}

// The second team's first row is there after three steps of the first team.
template <class Sink>
DEVICE void second_team(const HalfUnitArgs& args, const ChainMaps& entry, const UnitStrip& strip) {
    const int chunk = threadIdx.x / 32 - CHAIN_CHUNKS;
    const int first_word = CHAIN_CHUNKS * args.words + chunk * CHAIN_UNIT_WORDS;
    WeightReader weights = {static_cast<const u32*>(args.weights) + first_word * 32 +
                            threadIdx.x % 32};
    UnitLayers<CHAIN_CHUNKS> layers(weights);
    Sink sink(args, entry.maps, strip.x, chunk);

    ROLLED
    for (int y = strip.top - 4; y <= strip.end; ++y) {
        __syncthreads();
        if (y < strip.top - 1) {
            continue;
        }
        TwoChannels finished[2][4];
        chain_step(layers, MiddleRows(CHAIN_INPUT_ROWS), strip, y, finished);
        if (y > strip.top) {
            sink.take(y - 1, finished);
        }
    }
}

template <int UNITS, class Input, class Sink>
DEVICE void walk_strip(const HalfUnitArgs& args, const ChainMaps& entry, const UnitStrip& strip) {
    if (UNITS == 1) {
        first_team<Input, Sink>(args, entry, strip, UNITS);
    } else if (threadIdx.x < HALF_UNIT_THREADS) {
        first_team<Input, SharedSink>(args, entry, strip, UNITS);
        __syncthreads();
    } else {
        second_team<Sink>(args, entry, strip);
    }
    // The next strip writes over the rows in shared memory.
    __syncthreads();
}

template <int UNITS, class Input, class Sink>
DEVICE void unit_chain(HalfUnitArgs args) {
    const auto last_task = [&] { return min(int(blockIdx.x + 1) * args.rows, args.tasks); };
    ROLLED
    for (int task = blockIdx.x * args.rows; task < last_task();) {
        const ChainMaps entry = entry_of_task(table_of<ChainMaps>(args), args.count, task);
        const int strip_tasks =
            CHAIN_START_PAIRS + (entry.maps.end_row - entry.maps.first_row + 1) / 2;
        const int in_map = task - entry.maps.first_task;
        const int first = in_map % strip_tasks;
        const int end = min(first + last_task() - task, strip_tasks);
        task += end - first;
        if (end > CHAIN_START_PAIRS) {
            const int top = entry.maps.first_row + 2 * max(first - CHAIN_START_PAIRS, 0);
            const int end_row = entry.maps.first_row + 2 * (end - CHAIN_START_PAIRS);
            const UnitStrip strip(entry.maps, in_map / strip_tasks, top, end_row);
            walk_strip<UNITS, Input, Sink>(args, entry, strip);
        }
    }
}

#define CHAIN_KERNEL(UNITS, input, Input, sink, Sink)                                    \
    KERNEL(unit_chain##UNITS##_##input##_##sink, HalfUnitArgs, UNITS* HALF_UNIT_THREADS, \
           CHAIN_TEAMS / UNITS, unit_chain<UNITS, Input, Sink>)

CHAIN_KERNEL(1, c4, StoredInput<4>, stored, StoredSink)
CHAIN_KERNEL(1, c4, StoredInput<4>, pooled, PooledSink)
CHAIN_KERNEL(1, summed, SummedInput, stored, StoredSink)
CHAIN_KERNEL(2, c1, StoredInput<1>, stored, StoredSink)
CHAIN_KERNEL(2, c4, StoredInput<4>, stored, StoredSink)
CHAIN_KERNEL(2, summed, SummedInput, stored, StoredSink)
