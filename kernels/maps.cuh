// Kernels that visit each pixel of a map in any layout, one table entry for each blockIdx.y.
#pragma once
#include "args.cuh"

template <class T> DEVICE T* pixel_at(u8* base, const View& view, int x, int y) {
    return in_arena<T>(base, view.offset) + (long long)y * view.row_step + (long long)x * view.pixel_step;
}

// Copies a map into another layout and type. What the source does not reach becomes zero.
template <class From, class To> DEVICE void repack(RepackArgs args) {
    const Repack op = in_arena<const Repack>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.dest.width * op.dest.height) return;
    const int x = thread_index() % op.dest.width, y = thread_index() / op.dest.width;
    const int channels = x < op.source.width && y < op.source.height ? op.source.channels : 0;
    const From* from = pixel_at<const From>(args.foreign ? args.foreign : args.arena, op.source, x, y);
    To* to = pixel_at<To>(args.arena, op.dest, x, y);
    for (int channel = 0; channel < op.dest.channels; ++channel) {
        put(to[channel * op.dest.channel_step], channel < channels ? widen(from[channel * op.source.channel_step]) : 0.0f);
    }
}

// Lists the cells above the threshold. Entry 0 of the list holds its length, and there is room for every cell.
DEVICE void scan(ScanArgs args) {
    const Scan op = in_arena<const Scan>(args.arena, args.items)[blockIdx.y];
    if (thread_index() >= op.scores.width * op.scores.height) return;
    const int x = thread_index() % op.scores.width, y = thread_index() / op.scores.width;
    for (int channel = 0; channel < args.channels; ++channel) {
        const float score = pixel_at<const float>(args.arena, op.scores, x, y)[channel * op.scores.channel_step];
        if (score > args.threshold) {
            const u32 slot = 1 + atomicAdd(in_arena<u32>(args.arena, args.found), 1u);
            in_arena<Found>(args.arena, args.found)[slot] = Found{u32(op.job) << 16 | channel, u32(x), u32(op.first_row + y), score};
        }
    }
}

KERNEL(scan_f32, ScanArgs, 256, 1, scan)
KERNEL(repack_u8_u8, RepackArgs, 256, 1, repack<u8, u8>)
