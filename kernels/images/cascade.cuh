// Draws three levels of a pyramid in f16 in one launch, with the bits that canvas.cuh gives. Each
// block takes a tile of the last, and makes what that needs of the others in shared memory, so no
// level is read back from the canvas. Tiles overlap, and write the same values where they do.
//
// The table has four entries for each blockIdx.y: that of the source level, and those of the three.
// A thread has two values side by side, which are one word of the canvas, and walks down their
// column. A word at a level's side may hold a zero of the gap beside it.
#pragma once
#include "common/basics.cuh"

// A span is a tile's pixels along one axis of a level.
struct Span {
    int start;
    int end;

    // Returns the span that this one reads of the level before, and `more` pixels. That level has
    // `source` pixels, and this one `own`. The last tile takes all that is left.
    DEVICE Span reads(const Tap* taps, int own, int source, int more) const {
        return {taps[start].near, end == own ? source : min(taps[end - 1].near + 2 + more, source)};
    }
};

// Locates a thread's two values in a level.
struct Column {
    // A row in shared memory starts at this value of the level's row.
    int origin;
    // The thread computes these two values of the row.
    int values[2];
    // This keeps the halves that are within the level.
    u32 mask;
    bool has_any;
    // A word that is only half within the tile is stored by the next tile, since they share a
    // column.
    bool is_stored;
    u32* to;

    DEVICE Column(u8* arena, const Draw& entry, Span across, int top)
        : origin(3 * across.start - int((entry.dest / 2 + 3 * across.start) % 2)) {
        const int at = origin + 2 * threadIdx.x;
        const int first = 3 * across.start;
        const int last = 3 * across.end - 1;
        values[0] = max(at, first);
        values[1] = min(at + 1, last);
        mask = (at >= 0 ? 0xffffu : 0) | (at + 1 < 3 * entry.width ? 0xffff0000u : 0);
        has_any = at <= last;
        is_stored = (at >= first || at < 0) && (at < last || at + 1 == 3 * entry.width);
        to = reinterpret_cast<u32*>(in_arena<f16>(arena, entry.dest) +
                                    (long long)top * entry.dest_pitch + at);
    }
};

// Brings the tile's part of the source into shared memory: from the canvas, or from the image, and
// then onto the canvas too.
template <bool FROM_IMAGE>
DEVICE void bring_source(const CascadeArgs& args, const Draw& entry, Span across, Span down,
                         u32* rows) {
    const Column column(args.arena, entry, across, down.start);
    if (!column.has_any) {
        return;
    }
    const float means[2] = {mean_of(args, column.values[0]), mean_of(args, column.values[1])};
    const u8* image =
        in_arena<const u8>(args.arena, entry.source) + (long long)down.start * entry.source_pitch;
    const u8* left = image + column.values[0];
    const u8* right = image + column.values[1];
    const int count = down.end - down.start;
    const int pitch = entry.dest_pitch / 2;
    u32* place = column.to;
    constexpr int AT_ONCE = 12;
    ROLLED
    for (int first = 0; first < count; first += AT_ONCE) {
        u32 loaded[AT_ONCE][2] = {};
        UNROLL
        for (int n = 0; n < AT_ONCE; ++n) {
            if (first + n < count && FROM_IMAGE) {
                loaded[n][0] = *left;
                loaded[n][1] = *right;
            }
            if (first + n < count && !FROM_IMAGE) {
                loaded[n][0] = *place;
            }
            if (FROM_IMAGE) {
                left += entry.source_pitch;
                right += entry.source_pitch;
            } else {
                place += pitch;
            }
        }
        UNROLL
        for (int n = 0; n < AT_ONCE; ++n) {
            // In f32, the low bits of 2 to the 23rd count in ones.
            const auto normal = [&](int side) {
                return (__uint_as_float(loaded[n][side] | 0x4b000000u) - 8388608.0f - means[side]) *
                       args.scale;
            };
            const u32 word = FROM_IMAGE ? pack(normal(0), normal(1)) & column.mask : loaded[n][0];
            rows[(first + n) * CASCADE_THREADS + threadIdx.x] = word;
            if (FROM_IMAGE && column.is_stored && first + n < count) {
                *place = word;
            }
            if (FROM_IMAGE) {
                place += pitch;
            }
        }
    }
    rows[count * CASCADE_THREADS + threadIdx.x] = 0;
}

// Tells where a level's source lies in shared memory.
struct TileSource {
    // A row of zeros follows the last, for a weight of zero to meet.
    const u32* rows;
    int origin;
    int count;
    // Each row after the first has its weight in the row that it finishes, or less than zero if it
    // finishes none.
    const float* fractions;
};

// Makes the tile's part of a level, and if it `is_kept` leaves that in `rows` too.
DEVICE void draw_tile(u8* arena, const Draw& entry, Span across, int top, TileSource source,
                      u32* rows, bool is_kept) {
    const Column column(arena, entry, across, top);
    if (!column.has_any) {
        return;
    }
    const f16* near[2];
    const f16* far[2];
    float fx[2];
    UNROLL
    for (int side = 0; side < 2; ++side) {
        const Tap x = in_arena<const Tap>(arena, entry.columns)[column.values[side] / 3];
        near[side] = reinterpret_cast<const f16*>(source.rows) + x.near * 3 +
                     column.values[side] % 3 - source.origin;
        far[side] = near[side] + (x.fraction != 0.0f ? 3 : 0);
        fx[side] = x.fraction;
    }
    const auto blend = [&](int row, int side) {
        const float a = widen(near[side][2 * CASCADE_THREADS * row]);
        return fmaf(fx[side], widen(far[side][2 * CASCADE_THREADS * row]) - a, a);
    };
    float2 upper = {blend(0, 0), blend(0, 1)};
    u32* place = column.to;
    rows += threadIdx.x;
    BY_FOURS
    for (int row = 1; row < source.count; ++row) {
        const float2 lower = {blend(row, 0), blend(row, 1)};
        const float fy = source.fractions[row];
        const u32 word =
            pack(fmaf(fy, lower.x - upper.x, upper.x), fmaf(fy, lower.y - upper.y, upper.y)) &
            column.mask;
        // What finishes no row is written over by the next.
        if (is_kept) {
            *rows = word;
        }
        if (fy >= 0.0f && column.is_stored) {
            *place = word;
        }
        if (fy >= 0.0f) {
            place += entry.dest_pitch / 2;
            rows += CASCADE_THREADS;
        }
        upper = lower;
    }
    if (is_kept) {
        *rows = 0;
    }
}

template <bool FROM_IMAGE>
DEVICE void cascade(CascadeArgs args) {
    const Draw* entries = table_of<Draw>(args) + blockIdx.y * (CASCADE_LEVELS + 1);
    const int width = entries[CASCADE_LEVELS].width;
    const int end_row = min(entries[CASCADE_LEVELS].height, args.end_row);
    const int strips = (width + CASCADE_WIDTH - 1) / CASCADE_WIDTH;
    const int left = blockIdx.x % strips * CASCADE_WIDTH;
    const int top = args.first_row + blockIdx.x / strips * args.tile_rows;
    if (top >= end_row) {
        return;
    }

    u32* even = reinterpret_cast<u32*>(shared_memory());
    u32* odd = even + CASCADE_SOURCE_ROWS * CASCADE_THREADS;
    float* fractions = reinterpret_cast<float*>(odd + CASCADE_NEXT_ROWS * CASCADE_THREADS);
    Span across[CASCADE_LEVELS + 1];
    Span down[CASCADE_LEVELS + 1];
    int counts[CASCADE_LEVELS];
    across[CASCADE_LEVELS] = {left, min(left + CASCADE_WIDTH + 1, width)};
    down[CASCADE_LEVELS] = {top, min(top + args.tile_rows, end_row)};
    UNROLL
    for (int source = CASCADE_LEVELS - 1; source >= 0; --source) {
        const Draw& entry = entries[source + 1];
        const Tap* rows = in_arena<const Tap>(args.arena, entry.rows);
        const Span own = down[source + 1];
        across[source] = across[source + 1].reads(in_arena<const Tap>(args.arena, entry.columns),
                                                  entry.width, entries[source].width, 1);
        down[source] = own.reads(rows, entry.height, entries[source].height, 0);
        counts[source] = rows[own.end - 1].near + 2 - down[source].start;
        const int row = own.start + threadIdx.x;
        if (row >= own.end) {
            continue;
        }
        float* fraction =
            fractions + source * CASCADE_SOURCE_ROWS + rows[row].near - down[source].start;
        fraction[1] = rows[row].fraction;
        if (row > own.start && rows[row - 1].near + 1 < rows[row].near) {
            fraction[0] = -1.0f;
        }
    }
    bring_source<FROM_IMAGE>(args, Draw(entries[0]), across[0], down[0], even);
    UNROLL
    for (int level = 0; level < CASCADE_LEVELS; ++level) {
        const int origin = Column(args.arena, entries[level], across[level], 0).origin;
        const TileSource source = {level % 2 ? odd : even, origin, counts[level],
                                   fractions + level * CASCADE_SOURCE_ROWS};
        u32* kept = level % 2 ? even : odd;
        __syncthreads();
        draw_tile(args.arena, Draw(entries[level + 1]), across[level + 1], down[level + 1].start,
                  source, kept, level + 1 < CASCADE_LEVELS);
    }
}

KERNEL(cascade_from_image, CascadeArgs, CASCADE_THREADS, 6, cascade<true>)
KERNEL(cascade_from_canvas, CascadeArgs, CASCADE_THREADS, 6, cascade<false>)
