// Reads frames of any format, and makes packed red, green and blue of them. There is one entry
// for each blockIdx.y. The first is among the arguments, so a lone frame waits for no table.
#pragma once
#include "common/basics.cuh"

// Holds the red, green and blue of a pixel.
struct Colour {
    int values[3];
};

// Converts with the integers of the host's `Yuv`, and so to the same bytes.
DEVICE Colour yuv_to_rgb(const Frame& frame, Colour yuv) {
    const int half = 1 << (YUV_FRACTION_BITS - 1);
    const int gray = max(yuv.values[0] - frame.black, 0) * frame.brightness + half;
    const int u = yuv.values[1] - 128;
    const int v = yuv.values[2] - 128;
    const auto byte = [](int sum) { return min(max(sum >> YUV_FRACTION_BITS, 0), 255); };
    return {{byte(gray + frame.red_from_v * v),
             byte(gray + frame.green_from_u * u + frame.green_from_v * v),
             byte(gray + frame.blue_from_u * u)}};
}

// Returns a pixel, which has to be within the frame.
DEVICE Colour frame_pixel(u8* arena, const Frame& frame, int x, int y) {
    const u64 base = frame.is_in_arena ? reinterpret_cast<u64>(arena) : 0;
    Colour samples;
    UNROLL
    for (int n = 0; n < 3; ++n) {
        const int column = (frame.left + x) >> (n == 0 ? 0 : frame.chroma_shifts[0]);
        const int row = (frame.top + y) >> (n == 0 ? 0 : frame.chroma_shifts[1]);
        const u64 address =
            base + frame.starts[n] + row * frame.row_steps[n] + u32(column * frame.steps[n]);
        samples.values[n] = *reinterpret_cast<const u8*>(address);
    }
    return frame.brightness == 0 ? samples : yuv_to_rgb(frame, samples);
}

// Converts a frame. A thread's pixels are counted through all rows, so that they fill whole words.
// The last thread writes a little past the image's end.
DEVICE void convert_frame(ConvertArgs args) {
    static_assert(FRAME_THREAD_PIXELS == 4, "the pixels of a thread are three words");
    const Redraw image = blockIdx.y == 0 ? args.first : table_of<Redraw>(args)[blockIdx.y - 1];
    const u32 first = thread_index() * u32(FRAME_THREAD_PIXELS);
    int x = first % image.width;
    int y = first / image.width;
    if (y >= image.height) {
        return;
    }
    u32 words[3] = {};
    UNROLL
    for (int pixel = 0; pixel < FRAME_THREAD_PIXELS; ++pixel) {
        const Colour colour = frame_pixel(args.arena, image.source, x, min(y, image.height - 1));
        UNROLL
        for (int channel = 0; channel < 3; ++channel) {
            const int byte = 3 * pixel + channel;
            words[byte / 4] |= u32(colour.values[channel]) << byte % 4 * 8;
        }
        if (++x == image.width) {
            x = 0;
            ++y;
        }
    }
    UNROLL
    for (int word = 0; word < 3; ++word) {
        in_arena<u32>(args.arena, image.dest)[3 * u64(thread_index()) + word] = words[word];
    }
}

KERNEL(convert_frame_u8, ConvertArgs, PLAIN_THREADS, 1, convert_frame)
