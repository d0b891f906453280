// Upsamples 8-bit images, one table entry for each blockIdx.y. A thread makes DRAW_ROWS rows of one
// column.
#pragma once
#include "common/basics.cuh"

// Doubles an image. Each operation is rounded on its own, in dlib's order, since the result is
// truncated.
DEVICE void upsample(TableArgs args) {
    const Upsample entry = table_of<Upsample>(args)[blockIdx.y];
    const int column = thread_index() % entry.width;
    const int first = thread_index() / entry.width * DRAW_ROWS;
    const double x = in_arena<const double>(args.arena, entry.columns)[column];
    const int left = min(int(x), entry.source_width - 1);
    const int right = min(left + 1, entry.source_width - 1);
    const double precise_fx = x - left;
    const float fx = float(precise_fx);
    const float gx = 1.0f - fx;
    for (int row = first; row < min(first + DRAW_ROWS, entry.height); ++row) {
        const double y = in_arena<const double>(args.arena, entry.rows)[row];
        const int top = min(int(y), entry.source_height - 1);
        const int low = min(top + 1, entry.source_height - 1);
        const double precise_fy = y - top;
        const float fy = float(precise_fy);
        const float gy = float(1.0 - precise_fy);
        const u8* above =
            in_arena<const u8>(args.arena, entry.source) + u64(top) * entry.source_width * 3;
        const u8* below =
            in_arena<const u8>(args.arena, entry.source) + u64(low) * entry.source_width * 3;
        u8* to = in_arena<u8>(args.arena, entry.dest) + (u64(row) * entry.width + column) * 3;
        UNROLL
        for (int channel = 0; channel < 3; ++channel) {
            const float a = above[left * 3 + channel];
            const float b = above[right * 3 + channel];
            const float c = below[left * 3 + channel];
            const float d = below[right * 3 + channel];
            if (column < entry.first_precise) {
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

KERNEL(upsample_u8, TableArgs, PLAIN_THREADS, 1, upsample)
