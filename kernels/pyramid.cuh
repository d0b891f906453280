// From 8-bit pixels to the canvas, which holds red, green and blue side by side as f16 or f32.
// A launch works on one table entry for each blockIdx.y.
#pragma once
#include "args.cuh"

// Rows that one thread draws. Their loads are all in flight together.
constexpr int DRAW_ROWS = 4;

// Doubles an image. Each operation is rounded on its own, in dlib's order, since the result is
// truncated.
DEVICE void upsample(Items args) {
    const Upsample op = in_arena<const Upsample>(args.arena, args.items)[blockIdx.y];
    const int column = thread_index() % op.width, first = thread_index() / op.width * DRAW_ROWS;
    const double x = in_arena<const double>(args.arena, op.columns)[column];
    const int left = min(int(x), op.source_width - 1), right = min(left + 1, op.source_width - 1);
    const double precise_fx = x - left;
    const float fx = float(precise_fx), gx = 1.0f - fx;
    for (int row = first; row < min(first + DRAW_ROWS, op.height); ++row) {
        const double y = in_arena<const double>(args.arena, op.rows)[row];
        const int top = min(int(y), op.source_height - 1), low = min(top + 1, op.source_height - 1);
        const double precise_fy = y - top;
        const float fy = float(precise_fy), gy = float(1.0 - precise_fy);
        const u8* above =
            in_arena<const u8>(args.arena, op.source) + u64(top) * op.source_width * 3;
        const u8* below =
            in_arena<const u8>(args.arena, op.source) + u64(low) * op.source_width * 3;
        u8* to = in_arena<u8>(args.arena, op.dest) + (u64(row) * op.width + column) * 3;
        UNROLL
        for (int channel = 0; channel < 3; ++channel) {
            const float a = above[left * 3 + channel], b = above[right * 3 + channel];
            const float c = below[left * 3 + channel], d = below[right * 3 + channel];
            if (column < op.first_precise) {
                const float upper =
                    __fadd_rn(__fmul_rn(__fmul_rn(gy, gx), a), __fmul_rn(__fmul_rn(gy, fx), b));
                const float most = __fadd_rn(upper, __fmul_rn(__fmul_rn(fy, gx), c));
                to[channel] = u8(int(__fadd_rn(most, __fmul_rn(__fmul_rn(fy, fx), d))));
            } else {
                const double upper =
                    __dadd_rn(__dmul_rn(1.0 - precise_fx, a), __dmul_rn(precise_fx, b));
                const double lower =
                    __dadd_rn(__dmul_rn(1.0 - precise_fx, c), __dmul_rn(precise_fx, d));
                to[channel] = u8(int(
                    __dadd_rn(__dmul_rn(1.0 - precise_fy, upper), __dmul_rn(precise_fy, lower))));
            }
        }
    }
}

// Zeroes what no level covers, a warp to a row. It runs before the levels are drawn, so it may
// round outward.
template <class T>
DEVICE void clear(Items args) {
    const Clear op = in_arena<const Clear>(args.arena, args.items)[blockIdx.y];
    const int row = thread_index() / 32, lane = threadIdx.x % 32, y = op.first_row + row,
              pixel = 3 * sizeof(T);
    if (row >= op.rows) {
        return;
    }
    uint4* to = in_arena<uint4>(args.arena, op.canvas + u64(row) * op.pitch * sizeof(T));
    const auto zero = [&](int start, int end) {
        for (int at = start / 16 + lane; at * 16 < end; at += 32) {
            to[at] = uint4{0, 0, 0, 0};
        }
    };
    const Level* levels = in_arena<const Level>(args.arena, op.levels);
    int drawn = 0;
    for (int first = 0; first < op.count; first += 32) {
        const bool covers = first + lane < op.count &&
                            u32(y - levels[first + lane].y) < u32(levels[first + lane].height);
        for (u32 covering = __ballot_sync(~0u, covers); covering; covering &= covering - 1) {
            const Level level = levels[first + __ffs(covering) - 1];
            zero(drawn, level.x * pixel);
            drawn = max(drawn, (level.x + level.width) * pixel);
        }
    }
    zero(drawn, op.pitch * sizeof(T));
}

// One thread's share of a level: two neighbouring values, aligned for one store, in DRAW_ROWS rows.
template <class T>
struct Patch {
    struct alignas(2 * sizeof(T)) Pair {
        T first, second;
    };
    int at, row;

    static DEVICE int across(const Draw& op) {
        return op.width * 3 / 2 + 1;
    }
    static DEVICE int count(const Draw& op) {
        return across(op) * ((op.height + DRAW_ROWS - 1) / DRAW_ROWS);
    }

    DEVICE Patch(const Draw& op, int index)
        : at(index % across(op) * 2 - int(op.dest / sizeof(T) % 2)),
          row(index / across(op) * DRAW_ROWS) {}

    // What lies outside the level is computed from its edge, and not stored.
    DEVICE int value_index(const Draw& op, int n) const {
        return min(max(at + n, 0), op.width * 3 - 1);
    }
    DEVICE int row_index(const Draw& op, int n) const {
        return min(row + n, op.height - 1);
    }

    DEVICE void store(u8* arena, const Draw& op, const float (&values)[DRAW_ROWS][2]) const {
        T* to = in_arena<T>(arena, op.dest) + (long long)row * op.dest_pitch + at;
        const bool first = at >= 0 && at < op.width * 3, second = at + 1 < op.width * 3;
        UNROLL
        for (int n = 0; n < DRAW_ROWS; ++n, to += op.dest_pitch) {
            Pair pair;
            put(pair.first, values[n][0]), put(pair.second, values[n][1]);
            if (row + n >= op.height) {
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

// Draws level 0.
template <class T>
DEVICE void normalize(MeanArgs args) {
    const Draw op = in_arena<const Draw>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= Patch<T>::count(op)) {
        return;
    }
    const Patch<T> patch(op, thread_index());
    float values[DRAW_ROWS][2];
    UNROLL
    for (int side = 0; side < 2; ++side) {
        const int at = patch.value_index(op, side);
        const float mean = at % 3 == 0 ? args.mean[0] : at % 3 == 1 ? args.mean[1] : args.mean[2];
        UNROLL
        for (int n = 0; n < DRAW_ROWS; ++n) {
            const u8 value = in_arena<const u8>(
                args.arena, op.source)[u64(patch.row_index(op, n)) * op.source_pitch + at];
            values[n][side] = (value - mean) * args.scale;
        }
    }
    patch.store(args.arena, op, values);
}

// Draws levels from the ones before them. With one block to an image, a launch draws `count` small
// levels in turn.
template <class T>
DEVICE void shrink(Items args) {
    for (int level = 0; level < args.count; ++level) {
        if (level > 0) {
            __syncthreads();
        }
        const Draw op =
            in_arena<const Draw>(args.arena, args.items)[blockIdx.y * args.count + level];
        for (int index = thread_index(); index < Patch<T>::count(op);
             index += gridDim.x * blockDim.x) {
            const Patch<T> patch(op, index);
            int near[2], far[2];
            float fx[2], values[DRAW_ROWS][2];
            UNROLL
            for (int side = 0; side < 2; ++side) {
                const int at = patch.value_index(op, side);
                const Tap x = in_arena<const Tap>(args.arena, op.columns)[at / 3];
                near[side] = x.near * 3 + at % 3,
                far[side] = near[side] + (x.fraction != 0.0f ? 3 : 0);
                fx[side] = x.fraction;
            }
            UNROLL
            for (int n = 0; n < DRAW_ROWS; ++n) {
                const Tap y = in_arena<const Tap>(args.arena, op.rows)[patch.row_index(op, n)];
                const T* above = in_arena<const T>(
                    args.arena, op.source + u64(y.near) * op.source_pitch * sizeof(T));
                const T* below = above + (y.fraction != 0.0f ? op.source_pitch : 0);
                UNROLL
                for (int side = 0; side < 2; ++side) {
                    const float a = widen(above[near[side]]), b = widen(above[far[side]]);
                    const float c = widen(below[near[side]]), d = widen(below[far[side]]);
                    const float upper = fmaf(fx[side], b - a, a), lower = fmaf(fx[side], d - c, c);
                    values[n][side] = fmaf(y.fraction, lower - upper, upper);
                }
            }
            patch.store(args.arena, op, values);
        }
    }
}

KERNEL(upsample_u8, Items, 256, 1, upsample)

#define PYRAMID_KERNELS(name, T)                             \
    KERNEL(clear_##name, Items, 256, 1, clear<T>)            \
    KERNEL(normalize_##name, MeanArgs, 256, 1, normalize<T>) \
    KERNEL(shrink_##name, Items, 1024, 1, shrink<T>)
