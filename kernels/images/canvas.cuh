// Draws the levels of a pyramid on a canvas, which holds red, green and blue side by side as f16 or
// f32. A launch works on one table entry for each blockIdx.y.
#pragma once
#include "common/basics.cuh"

// Zeroes what no level covers, a warp to a row. It runs before the levels are drawn, so it may
// round outward.
template <class T>
DEVICE void clear(TableArgs args) {
    const Clear entry = table_of<Clear>(args)[blockIdx.y];
    const int row = thread_index() / 32;
    const int lane = threadIdx.x % 32;
    const int y = entry.first_row + row;
    const int pixel = 3 * sizeof(T);
    if (row >= entry.rows) {
        return;
    }
    uint4* to = in_arena<uint4>(args.arena, entry.canvas + u64(row) * entry.pitch * sizeof(T));
    const auto zero = [&](int start, int end) {
        for (int at = start / 16 + lane; at * 16 < end; at += 32) {
            to[at] = uint4{0, 0, 0, 0};
        }
    };
    const LevelBox* levels = in_arena<const LevelBox>(args.arena, entry.levels);
    int drawn = 0;
    for (int first = 0; first < entry.count; first += 32) {
        const bool covers = first + lane < entry.count &&
                            u32(y - levels[first + lane].y) < u32(levels[first + lane].height);
        for (u32 covering = __ballot_sync(~0u, covers); covering; covering &= covering - 1) {
            const LevelBox level = levels[first + __ffs(covering) - 1];
            zero(drawn, level.x * pixel);
            drawn = max(drawn, (level.x + level.width) * pixel);
        }
    }
    zero(drawn, entry.pitch * sizeof(T));
}

// A patch is one thread's share of a level: two neighbouring values, aligned for one store, in
// DRAW_ROWS rows.
template <class T>
struct Patch {
    struct alignas(2 * sizeof(T)) Pair {
        T first;
        T second;
    };
    int at;
    int row;

    static DEVICE int across(const Draw& entry) {
        return entry.width * 3 / 2 + 1;
    }

    static DEVICE int count(const Draw& entry) {
        return across(entry) * ((entry.height + DRAW_ROWS - 1) / DRAW_ROWS);
    }

    DEVICE Patch(const Draw& entry, int index)
        : at(index % across(entry) * 2 - int(entry.dest / sizeof(T) % 2)),
          row(index / across(entry) * DRAW_ROWS) {}

    // What lies outside the level is computed from its edge, and not stored.
    DEVICE int value_index(const Draw& entry, int n) const {
        return min(max(at + n, 0), entry.width * 3 - 1);
    }

    DEVICE int row_index(const Draw& entry, int n) const {
        return min(row + n, entry.height - 1);
    }

    DEVICE void store(u8* arena, const Draw& entry, const float (&values)[DRAW_ROWS][2]) const {
        T* to = in_arena<T>(arena, entry.dest) + (long long)row * entry.dest_pitch + at;
        const bool first = at >= 0 && at < entry.width * 3;
        const bool second = at + 1 < entry.width * 3;
        UNROLL
        for (int n = 0; n < DRAW_ROWS; ++n, to += entry.dest_pitch) {
            Pair pair;
            put(pair.first, values[n][0]);
            put(pair.second, values[n][1]);
            if (row + n >= entry.height) {
                break;
            }
            if (first && second) {
                *reinterpret_cast<Pair*>(to) = pair;
            } else if (first) {
                to[0] = pair.first;
            } else if (second) {
                to[1] = pair.second;
            }
        }
    }
};

// Draws level 0, from 8-bit pixels.
template <class T>
DEVICE void normalize(MeanArgs args) {
    const Draw entry = table_of<Draw>(args)[blockIdx.y];
    if (thread_index() >= Patch<T>::count(entry)) {
        return;
    }
    const Patch<T> patch(entry, thread_index());
    float values[DRAW_ROWS][2];
    UNROLL
    for (int side = 0; side < 2; ++side) {
        const int at = patch.value_index(entry, side);
        const float mean = mean_of(args, at);
        UNROLL
        for (int n = 0; n < DRAW_ROWS; ++n) {
            const u8 value = in_arena<const u8>(
                args.arena, entry.source)[u64(patch.row_index(entry, n)) * entry.source_pitch + at];
            values[n][side] = (value - mean) * args.scale;
        }
    }
    patch.store(args.arena, entry, values);
}

// Blends the values at `near` and `far` in one row of a level with those in the row below.
template <class T>
DEVICE float blended(u8* arena, const Draw& entry, Tap y, int near, int far, float fx) {
    const T* above =
        in_arena<const T>(arena, entry.source + u64(y.near) * entry.source_pitch * sizeof(T));
    const T* below = above + (y.fraction != 0.0f ? entry.source_pitch : 0);
    const float a = widen(above[near]);
    const float b = widen(above[far]);
    const float c = widen(below[near]);
    const float d = widen(below[far]);
    const float upper = fmaf(fx, b - a, a);
    const float lower = fmaf(fx, d - c, c);
    return fmaf(y.fraction, lower - upper, upper);
}

// Draws a level from the one before it.
template <class T>
DEVICE void shrink(TableArgs args) {
    const Draw entry = table_of<Draw>(args)[blockIdx.y];
    if (thread_index() >= Patch<T>::count(entry)) {
        return;
    }
    const Patch<T> patch(entry, thread_index());
    float values[DRAW_ROWS][2];
    UNROLL
    for (int side = 0; side < 2; ++side) {
        const int at = patch.value_index(entry, side);
        const Tap x = in_arena<const Tap>(args.arena, entry.columns)[at / 3];
        const int near = x.near * 3 + at % 3;
        const int far = near + (x.fraction != 0.0f ? 3 : 0);
        UNROLL
        for (int n = 0; n < DRAW_ROWS; ++n) {
            const Tap y = in_arena<const Tap>(args.arena, entry.rows)[patch.row_index(entry, n)];
            values[n][side] = blended<T>(args.arena, entry, y, near, far, x.fraction);
        }
    }
    patch.store(args.arena, entry, values);
}

// Brings the entries of `count` levels into the cache, and their taps.
DEVICE void prefetch_levels(u8* arena, const Draw* entries, int count) {
    constexpr int TAPS_IN_SECTOR = 32 / sizeof(Tap);
    for (int level = threadIdx.x / 32; level < count; level += blockDim.x / 32) {
        const Draw entry = entries[level];
        // The taps of the rows follow those of the columns.
        const Tap* taps = in_arena<const Tap>(arena, entry.columns);
        const int all = entry.width + entry.height;
        for (int at = threadIdx.x % 32 * TAPS_IN_SECTOR; at < all; at += 32 * TAPS_IN_SECTOR) {
            prefetch(taps + at);
        }
    }
}

// One block draws `args.count` small levels of an image in turn. Each waits for the one before, so
// a thread makes only one pixel at a time, which is the shortest way through a level.
template <class T>
DEVICE void shrink_small(TableArgs args) {
    const Draw* entries = table_of<Draw>(args) + blockIdx.y * args.count;
    prefetch_levels(args.arena, entries, args.count);
    for (int level = 0; level < args.count; ++level) {
        const Draw entry = entries[level];
        for (int pixel = threadIdx.x; pixel < entry.width * entry.height; pixel += blockDim.x) {
            const int column = pixel % entry.width;
            const int row = pixel / entry.width;
            const Tap x = in_arena<const Tap>(args.arena, entry.columns)[column];
            const Tap y = in_arena<const Tap>(args.arena, entry.rows)[row];
            float values[3];
            UNROLL
            for (int channel = 0; channel < 3; ++channel) {
                const int near = x.near * 3 + channel;
                const int far = near + (x.fraction != 0.0f ? 3 : 0);
                values[channel] = blended<T>(args.arena, entry, y, near, far, x.fraction);
            }
            T* to = in_arena<T>(args.arena, entry.dest) + (long long)row * entry.dest_pitch;
            UNROLL
            for (int channel = 0; channel < 3; ++channel) {
                put(to[3 * column + channel], values[channel]);
            }
        }
        __syncthreads();
    }
}

#define CANVAS_KERNELS(name, T)                                        \
    KERNEL(clear_##name, TableArgs, PLAIN_THREADS, 1, clear<T>)        \
    KERNEL(normalize_##name, MeanArgs, PLAIN_THREADS, 1, normalize<T>) \
    KERNEL(shrink_##name, TableArgs, PLAIN_THREADS, 1, shrink<T>)      \
    KERNEL(shrink_small_##name, TableArgs, SHRINK_THREADS, 1, shrink_small<T>)
