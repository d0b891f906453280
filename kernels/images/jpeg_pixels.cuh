// Turns a JPEG's blocks into its pixels, in integers that round as those of libjpeg-turbo and of
// the CPU's decoder do.
#pragma once
#include "images/jpeg_codes.cuh"

// No image has a value beyond this, and decoders differ in how they overflow.
constexpr u32 LARGEST_VALUE = 1 << 14;

DEVICE u32 as_byte(int value) {
    return min(max(value, 0), 255);
}

// Computes the inverse cosine transform of eight values, `STEP` apart. The weights have 13 bits
// after the point, and `SHIFT` of the result's are rounded off. Sums may wrap.
template <int STEP, int SHIFT>
DEVICE void inverse_cosine(int* values) {
    const int odd_weights[4][4] = {{11363, 9633, 6437, 2260},
                                   {9633, -2259, -11362, -6436},
                                   {6437, -11362, 2261, 9633},
                                   {2260, -6436, 9633, -11363}};
    u32 given[8];
    UNROLL
    for (int n = 0; n < 8; ++n) {
        given[n] = values[n * STEP];
    }
    const u32 half = 1 << (SHIFT - 1);
    const u32 outer = (given[0] + given[4]) * 8192 + half;
    const u32 outer_slope = 10703 * given[2] + 4433 * given[6];
    const u32 inner = (given[0] - given[4]) * 8192 + half;
    const u32 inner_slope = 4433 * given[2] - 10704 * given[6];
    const u32 even[4] = {outer + outer_slope, inner + inner_slope, inner - inner_slope,
                         outer - outer_slope};
    UNROLL
    for (int n = 0; n < 4; ++n) {
        u32 odd = 0;
        UNROLL
        for (int k = 0; k < 4; ++k) {
            odd += odd_weights[n][k] * given[2 * k + 1];
        }
        values[n * STEP] = int(even[n] + odd) >> SHIFT;
        values[(7 - n) * STEP] = int(even[n] - odd) >> SHIFT;
    }
}

// Reads a block's values, in rows. Returns false unless its codes are all as the standard has them.
DEVICE bool read_block(const Image& image, BlockStart block, int component,
                       int (&values)[BLOCK_VALUES]) {
    // The values are gathered in shared memory, since registers cannot be indexed at run time.
    short* own = reinterpret_cast<short*>(shared_memory()) + threadIdx.x;
    UNROLL
    for (int n = 0; n < BLOCK_VALUES; ++n) {
        own[n * SAMPLE_THREADS] = 0;
    }

    const Factor* factors = image.at<const Factor>(image.factors) + component * BLOCK_VALUES;
    Bits bits(image.at<const u32>(image.bits), block.bit);
    bool is_regular = true;
    for (int count = 0; count < BLOCK_VALUES;) {
        const Symbol symbol(bits, image.at<const Code>(image.codes), component, count == 0);
        const u32 stored = symbol.value + (count == 0 ? block.sum : 0);
        count += symbol.step;
        if (count > BLOCK_VALUES) {
            is_regular &= symbol.step == END_OF_BLOCK;
            break;
        }
        const Factor factor = factors[count - 1];
        const u32 value = stored * factor.scale;
        is_regular &= value + LARGEST_VALUE <= 2 * LARGEST_VALUE;
        own[factor.place * SAMPLE_THREADS] = short(value);
    }
    UNROLL
    for (int n = 0; n < BLOCK_VALUES; ++n) {
        values[n] = own[n * SAMPLE_THREADS];
    }
    return is_regular;
}

// Locates one component's samples, which fill whole units.
struct Samples {
    u8* start;
    // A unit has this many blocks across and down.
    int across;
    int down;
    int pitch;

    DEVICE Samples(const Image& image, int component) {
        start = image.at<u8>(component == 0   ? image.planes[0]
                             : component == 1 ? image.planes[1]
                                              : image.planes[2]);
        across = component == 0 ? image.luma[0] : image.chroma[0];
        down = component == 0 ? image.luma[1] : image.chroma[1];
        pitch = image.units_across * across * 8;
    }

    DEVICE u8* row(int y) const {
        return start + u64(y) * pitch;
    }
};

// A thread turns one block into its samples.
DEVICE void blocks_to_samples(TableArgs args) {
    const Image image(args);
    if (thread_index() >= image.block_count || image.is_refused()) {
        return;
    }
    const int unit = thread_index() / image.unit_blocks();
    const int phase = thread_index() % image.unit_blocks();
    const int component = image.component(phase);
    int values[BLOCK_VALUES];
    if (!read_block(image, image.at<const BlockStart>(image.blocks)[thread_index()], component,
                    values)) {
        return image.refuse();
    }

    // Two more bits are kept between the passes, and the two together multiply by eight.
    UNROLL
    for (int x = 0; x < 8; ++x) {
        inverse_cosine<8, 13 - 2>(values + x);
    }
    UNROLL
    for (int y = 0; y < 8; ++y) {
        inverse_cosine<1, 13 + 2 + 3>(values + 8 * y);
    }

    const Samples samples(image, component);
    const int number = component == 0
                           ? phase
                           : phase - image.luma_blocks() - (component - 1) * image.chroma_blocks();
    const int left = 8 * (unit % image.units_across * samples.across + number % samples.across);
    const int top = 8 * (unit / image.units_across * samples.down + number / samples.across);
    UNROLL
    for (int y = 0; y < 8; ++y) {
        u32 words[2] = {0, 0};
        UNROLL
        for (int x = 0; x < 8; ++x) {
            words[x / 4] |= as_byte(values[8 * y + x] + 128) << x % 4 * 8;
        }
        *reinterpret_cast<uint2*>(samples.row(top + y) + left) = uint2{words[0], words[1]};
    }
}

// Reads a colour component at the four pixels from (x, y) on, centred on zero. Where it has half
// the samples, a pixel takes three quarters of the nearest and a quarter of the next, and
// neighbours round in opposite ways.
DEVICE void read_colour(const Image& image, int component, int x, int y, int (&colour)[4]) {
    const Samples samples(image, component);
    const int half_wide = samples.across < image.luma[0];
    const int half_tall = samples.down < image.luma[1];
    const int last_column = (image.width - 1) >> half_wide;
    const int last_row = (image.height - 1) >> half_tall;
    const u8* near = samples.row(y >> half_tall);
    if (!half_wide && !half_tall) {
        const u32 bytes = *reinterpret_cast<const u32*>(near + x);
        UNROLL
        for (int n = 0; n < 4; ++n) {
            colour[n] = int(bytes >> 8 * n & 0xff) - 128;
        }
        return;
    }
    const u8* far = half_tall ? samples.row(min(max(y / 2 + (y % 2 ? 1 : -1), 0), last_row)) : near;
    int columns[4];
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int column = min(max((x >> half_wide) - half_wide + n, 0), last_column);
        columns[n] = 3 * near[column] + far[column];
    }
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int sum =
            half_wide ? 3 * columns[1 + n / 2] + columns[n / 2 + n % 2 * 2] : 4 * columns[n];
        const int rounding =
            half_wide && half_tall ? 8 - n % 2 : 4 + 4 * (half_wide ? n % 2 : y % 2);
        colour[n] = ((sum + rounding) >> 4) - 128;
    }
}

// A thread makes four pixels of a row, as red, green and blue.
DEVICE void samples_to_pixels(TableArgs args) {
    const Image image(args);
    static_assert(JPEG_THREAD_PIXELS == 4, "the samples of a thread are one word");
    const int threads_across = (image.width + 3) / 4;
    const int x = thread_index() % threads_across * 4;
    const int y = thread_index() / threads_across;
    if (y >= image.height || image.is_refused()) {
        return;
    }
    const u32 lumas = *reinterpret_cast<const u32*>(Samples(image, 0).row(y) + x);
    int blue[4] = {};
    int red[4] = {};
    if (image.chroma_blocks() > 0) {
        read_colour(image, 1, x, y, blue);
        read_colour(image, 2, x, y, red);
    }

    // These are JFIF's weights, with 16 bits after the point.
    u32 bytes[12];
    UNROLL
    for (int n = 0; n < 4; ++n) {
        const int luma = (lumas >> 8 * n & 0xff) << 16 | 1 << 15;
        bytes[3 * n] = as_byte((luma + 91881 * red[n]) >> 16);
        bytes[3 * n + 1] = as_byte((luma - 22554 * blue[n] - 46802 * red[n]) >> 16);
        bytes[3 * n + 2] = as_byte((luma + 116130 * blue[n]) >> 16);
    }
    const u64 place = image.pixels + 3 * (u64(y) * image.width + x);
    if (place % 4 == 0 && x + 4 <= image.width) {
        UNROLL
        for (int n = 0; n < 12; n += 4) {
            *image.at<u32>(place + n) =
                bytes[n] | bytes[n + 1] << 8 | bytes[n + 2] << 16 | bytes[n + 3] << 24;
        }
        return;
    }
    UNROLL
    for (int n = 0; n < 12; ++n) {
        if (x + n / 3 < image.width) {
            *image.at<u8>(place + n) = bytes[n];
        }
    }
}

KERNEL(jpeg_samples, TableArgs, SAMPLE_THREADS, 1, blocks_to_samples)
KERNEL(jpeg_pixels, TableArgs, PLAIN_THREADS, 1, samples_to_pixels)
