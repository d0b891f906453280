// Kernels that visit each pixel of a map in any layout, one table entry for each blockIdx.y.
#pragma once
#include "args.cuh"

template <class T>
DEVICE T* pixel_at(u8* base, const View& view, int x, int y) {
    return in_arena<T>(base, view.offset) + (long long)y * view.row_step +
           (long long)x * view.pixel_step;
}

// Copies a map into another layout and type. What the source does not reach becomes zero.
template <class From, class To>
DEVICE void repack(RepackArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.dest.width * op.dest.height) {
        return;
    }
    const int x = thread_index() % op.dest.width, y = thread_index() / op.dest.width;
    const int channels = x < op.source.width && y < op.source.height ? op.source.channels : 0;
    const From* from =
        pixel_at<const From>(args.foreign ? args.foreign : args.arena, op.source, x, y);
    To* to = pixel_at<To>(args.arena, op.dest, x, y);
    for (int channel = 0; channel < op.dest.channels; ++channel) {
        put(to[channel * op.dest.channel_step],
            channel < channels ? widen(from[channel * op.source.channel_step]) : 0.0f);
    }
}

// Lists the cells above the threshold, each followed by its details. The list's first word is its
// length, and there is room for every cell.
DEVICE void scan(ScanArgs args) {
    const Scan op = in_arena<const Scan>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.scores.width * op.scores.height) {
        return;
    }
    const int x = thread_index() % op.scores.width, y = thread_index() / op.scores.width;
    const u64 entry_bytes = sizeof(Found) + op.details.channels * sizeof(float);
    for (int channel = 0; channel < op.scores.channels; ++channel) {
        const float score =
            pixel_at<const float>(args.arena, op.scores, x, y)[channel * op.scores.channel_step];
        if (!(score > args.threshold)) {
            continue;
        }
        const u64 entry = args.found + sizeof(u32) +
                          atomicAdd(in_arena<u32>(args.arena, args.found), 1u) * entry_bytes;
        *in_arena<Found>(args.arena, entry) =
            Found{u32(op.job) << 16 | channel, u32(op.level) << 16 | op.head, u32(x),
                  u32(op.first_row + y), score};
        const float* details = pixel_at<const float>(args.arena, op.details, x, y);
        for (int n = 0; n < op.details.channels; ++n) {
            in_arena<float>(args.arena, entry + sizeof(Found))[n] =
                details[n * op.details.channel_step];
        }
    }
}

KERNEL(scan_f32, ScanArgs, 256, 1, scan)
KERNEL(repack_u8_u8, RepackArgs, 256, 1, repack<u8, u8>)
