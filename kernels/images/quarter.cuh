// Makes the smaller 8-bit levels of a padded input, one table entry for each blockIdx.y.
#pragma once
#include "common/basics.cuh"

// Makes a level from the one before it. A thread takes the means of one block, rounded half up.
DEVICE void quarter(TableArgs args) {
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    if (thread_index() >= entry.dest.width * entry.dest.height) {
        return;
    }
    const int x = thread_index() % entry.dest.width;
    const int y = thread_index() / entry.dest.width;
    const int half = QUARTER * QUARTER / 2;
    int sums[3] = {half, half, half};
    UNROLL
    for (int row = 0; row < QUARTER; ++row) {
        const u8* from =
            pixel_at<const u8>(args.arena, entry.source, x * QUARTER, y * QUARTER + row);
        if (entry.source.row_step % 4 == 0) {
            UNROLL
            for (int at = 0; at < 3 * QUARTER; ++at) {
                sums[at % 3] += reinterpret_cast<const u32*>(from)[at / 4] >> at % 4 * 8 & 0xff;
            }
        } else {
            UNROLL
            for (int at = 0; at < 3 * QUARTER; ++at) {
                sums[at % 3] += from[at];
            }
        }
    }
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        pixel_at<u8>(args.arena, entry.dest, x, y)[channel] =
            u8(sums[channel] / (QUARTER * QUARTER));
    }
}

KERNEL(quarter_u8, TableArgs, PLAIN_THREADS, 1, quarter)
