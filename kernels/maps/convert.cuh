// Copies maps from one layout into another, one table entry for each blockIdx.y.
#pragma once
#include "general/vectors.cuh"

// Copies between any two layouts that a View describes, a pixel to a thread. What the source does
// not reach becomes zero.
template <class From, class To>
DEVICE void repack(RepackArgs args) {
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    if (thread_index() >= entry.dest.width * entry.dest.height) {
        return;
    }
    const int x = thread_index() % entry.dest.width;
    const int y = thread_index() / entry.dest.width;
    const int channels =
        x < entry.source.width && y < entry.source.height ? entry.source.channels : 0;
    const From* from =
        pixel_at<const From>(args.foreign ? args.foreign : args.arena, entry.source, x, y);
    To* to = pixel_at<To>(args.arena, entry.dest, x, y);
    for (int channel = 0; channel < entry.dest.channels; ++channel) {
        put(to[channel * entry.dest.channel_step],
            channel < channels ? widen(from[channel * entry.source.channel_step]) : 0.0f);
    }
}

// Normalizes an 8-bit image into a map that is stored as pixels, a vector to a thread. A vector is
// one pixel, or two pixels of four halves. What the image does not reach becomes zero.
template <class T>
DEVICE void normalize_to_pixels(MeanArgs args) {
    constexpr int SIZE = Vector<T>::SIZE;
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    const int pixels = entry.dest.pixel_step < SIZE ? 2 : 1;
    const u32 first = thread_index() * pixels;
    const int x = first % entry.dest.width;
    const int y = first / entry.dest.width;
    if (y >= entry.dest.height) {
        return;
    }
    const int inside = y < entry.source.height ? min(entry.source.width - x, pixels) : 0;
    const u8* from = pixel_at<const u8>(args.arena, entry.source, x, y);
    Vector<T> vector;
    UNROLL
    for (int at = 0; at < SIZE; ++at) {
        const int pixel = at / 4;
        const int channel = at % 4;
        const bool is_value = pixel < inside && channel < 3;
        vector.values[at] =
            is_value ? (from[3 * pixel + channel] - mean_of(args, channel)) * args.scale : 0.0f;
    }
    in_arena<uint4>(args.arena, entry.dest.offset)[thread_index()] = packed(vector);
}

// Normalizes an 8-bit image into planes of f32, four pixels to a thread. What the image does not
// reach becomes zero.
DEVICE void normalize_to_planes(MeanArgs args) {
    const Repack entry = table_of<Repack>(args)[blockIdx.y];
    const int across = entry.dest.width / 4;
    const int x = thread_index() % across * 4;
    const int y = thread_index() / across;
    if (y >= entry.dest.height) {
        return;
    }
    const int inside = y < entry.source.height ? entry.source.width - x : 0;
    const u8* from = pixel_at<const u8>(args.arena, entry.source, x, y);
    float* to = pixel_at<float>(args.arena, entry.dest, x, y);
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
        float values[4];
        UNROLL
        for (int n = 0; n < 4; ++n) {
            values[n] =
                n < inside ? (from[3 * n + channel] - args.mean[channel]) * args.scale : 0.0f;
        }
        *reinterpret_cast<float4*>(to + channel * entry.dest.channel_step) =
            float4{values[0], values[1], values[2], values[3]};
    }
}

KERNEL(repack_u8_u8, RepackArgs, PLAIN_THREADS, 1, repack<u8, u8>)
KERNEL(repack_f16_f16, RepackArgs, PLAIN_THREADS, 1, repack<f16, f16>)
KERNEL(repack_f16_f32, RepackArgs, PLAIN_THREADS, 1, repack<f16, float>)
KERNEL(normalize_to_pixels_f16, MeanArgs, PLAIN_THREADS, 1, normalize_to_pixels<f16>)
