// Reads the results out of a graph, one table entry for each blockIdx.y.
#pragma once
#include "common/basics.cuh"

// Lists the cells above the threshold, each followed by its details. The list's first word is its
// length, and there is room for every cell. A thread takes one score.
DEVICE void scan(ScanArgs args) {
    const Scan entry = table_of<Scan>(args)[blockIdx.y];
    const int channels = entry.scores.channels;
    const u32 cell = u32(thread_index()) / channels;
    if (cell >= u32(entry.scores.width * entry.scores.height)) {
        return;
    }
    const int channel = thread_index() - cell * channels;
    const int x = cell % entry.scores.width;
    const int y = cell / entry.scores.width;
    const float score =
        pixel_at<const float>(args.arena, entry.scores, x, y)[channel * entry.scores.channel_step];
    if (!(score > args.threshold)) {
        return;
    }
    const u64 record_bytes = sizeof(Found) + entry.details.channels * sizeof(float);
    const u64 record = args.found + sizeof(u32) +
                       atomicAdd(in_arena<u32>(args.arena, args.found), 1u) * record_bytes;
    *in_arena<Found>(args.arena, record) =
        Found{u32(entry.job) << 16 | channel, u32(entry.level) << 16 | entry.head, u32(x),
              u32(entry.first_row + y), score};
    const float* details = pixel_at<const float>(args.arena, entry.details, x, y);
    for (int n = 0; n < entry.details.channels; ++n) {
        in_arena<float>(args.arena, record + sizeof(Found))[n] =
            details[n * entry.details.channel_step];
    }
}

KERNEL(scan_f32, ScanArgs, PLAIN_THREADS, 1, scan)
