// What the general kernels share. They run an operation of any shape, in f32 or in f16 with f32
// sums.
//
// Maps are stored as pixels: by row, column and channel. A pixel is a whole number of vectors of 16
// bytes, and is zero past its channels. A table entry is a stack of `count` maps of one size, which
// lie end to end, so that even the small maps of chips fill a launch.
#pragma once
#include "common/basics.cuh"

// Holds the channels that one load brings, as floats.
template <class T>
struct Vector {
    // The oldest compiler warns of a static constant here.
    enum : int { SIZE = VECTOR_BYTES / sizeof(T) };
    float values[SIZE];
};

DEVICE void unpack(uint4 bits, Vector<float>& vector) {
    vector = {{__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
               __uint_as_float(bits.w)}};
}

DEVICE void unpack(uint4 bits, Vector<f16>& vector) {
    const u32 words[4] = {bits.x, bits.y, bits.z, bits.w};
    UNROLL
    for (int n = 0; n < 4; ++n) {
        vector.values[2 * n] = widen(f16{static_cast<unsigned short>(words[n])});
        vector.values[2 * n + 1] = widen(f16{static_cast<unsigned short>(words[n] >> 16)});
    }
}

DEVICE uint4 packed(const Vector<float>& vector) {
    const float* values = vector.values;
    return uint4{__float_as_uint(values[0]), __float_as_uint(values[1]), __float_as_uint(values[2]),
                 __float_as_uint(values[3])};
}

DEVICE uint4 packed(const Vector<f16>& vector) {
    const float* values = vector.values;
    return uint4{pack(values[0], values[1]), pack(values[2], values[3]), pack(values[4], values[5]),
                 pack(values[6], values[7])};
}

// Loads a vector's worth of weights or biases, which are always f32.
template <class T>
DEVICE Vector<T> load_floats(const void* floats, int first) {
    Vector<T> vector;
    UNROLL
    for (int at = 0; at < Vector<T>::SIZE; at += 4) {
        const float4 four =
            *reinterpret_cast<const float4*>(static_cast<const float*>(floats) + first + at);
        vector.values[at] = four.x;
        vector.values[at + 1] = four.y;
        vector.values[at + 2] = four.z;
        vector.values[at + 3] = four.w;
    }
    return vector;
}

// Adds stored values to a vector.
template <class T>
DEVICE void add_stored(Vector<T>& sums, uint4 bits) {
    Vector<T> more;
    unpack(bits, more);
    UNROLL
    for (int n = 0; n < Vector<T>::SIZE; ++n) {
        sums.values[n] += more.values[n];
    }
}

template <class T>
DEVICE void add_products(Vector<T>& sums, const Vector<T>& values, const Vector<T>& weights) {
    UNROLL
    for (int n = 0; n < Vector<T>::SIZE; ++n) {
        sums.values[n] = fmaf(values.values[n], weights.values[n], sums.values[n]);
    }
}

// For each channel, the value of the channel that has the number `input` within its group.
template <int GROUP, class T>
DEVICE Vector<T> group_inputs(const Vector<T>& values, int input) {
    Vector<T> inputs;
    UNROLL
    for (int n = 0; n < Vector<T>::SIZE; ++n) {
        inputs.values[n] = values.values[n - n % GROUP + input];
    }
    return inputs;
}

template <class T>
DEVICE void scale_negatives(Vector<T>& sums, const Vector<T>& slopes) {
    UNROLL
    for (int n = 0; n < Vector<T>::SIZE; ++n) {
        float& sum = sums.values[n];
        sum = sum < 0.0f ? sum * slopes.values[n] : sum;
    }
}

// Applies the layer's PReLU, if it has one, to the vector that starts at `channel`. A ReLU is the
// floor that is applied when a result is stored.
template <class T>
DEVICE void apply_slopes(const GeneralArgs& args, int channel, Vector<T>& sums) {
    if (args.slopes) {
        scale_negatives(sums, load_floats<T>(args.slopes, channel));
    }
}

// Applies the floor, and stores the result in f32 as the vector with this index in the output.
// That is how scores are stored, even by a kernel that computes in f16.
template <class T>
DEVICE void store_floats(const GeneralArgs& args, const View& output, int index,
                         const Vector<T>& result) {
    float4* to = in_arena<float4>(args.arena, output.offset) + index * (Vector<T>::SIZE / 4);
    const auto value = [&](int n) { return fmaxf(result.values[n], args.floor); };
    UNROLL
    for (int at = 0; at < Vector<T>::SIZE; at += 4) {
        to[at / 4] = float4{value(at), value(at + 1), value(at + 2), value(at + 3)};
    }
}

// Locates a pixel by its number among those of all maps of a stack.
struct Spot {
    int map;
    int y;
    int x;

    DEVICE Spot(const View& view, u32 number) {
        const u32 row = number / view.width;
        map = row / view.height;
        y = row - map * view.height;
        x = number - row * view.width;
    }
};

// Loads the vector at `channel` of a pixel in one of a stack's maps, or zeros if the map has no
// such pixel or channel.
template <class T>
DEVICE uint4 load_vector(u8* arena, const View& view, int map, int y, int x, int channel) {
    const bool inside =
        u32(y) < u32(view.height) && u32(x) < u32(view.width) && channel < view.pixel_step;
    // A stack has fewer than 2^31 values.
    const u32 index = (u32(map * view.height + y) * view.width + x) * view.pixel_step + channel;
    return inside ? *reinterpret_cast<const uint4*>(in_arena<const T>(arena, view.offset) + index)
                  : uint4{0, 0, 0, 0};
}

// In all general kernels but the dense convolutions, a thread makes one vector of the output. The
// table has an entry for each blockIdx.y.
template <class T>
struct OwnVector {
    Operands maps;
    int channel;
    Spot spot;

    DEVICE explicit OwnVector(const GeneralArgs& args)
        : maps(table_of<Operands>(args)[blockIdx.y]),
          channel(u32(thread_index()) % vectors_in_pixel() * Vector<T>::SIZE),
          spot(maps.output, u32(thread_index()) / vectors_in_pixel()) {}

    DEVICE u32 vectors_in_pixel() const {
        return u32(maps.output.pixel_step) / Vector<T>::SIZE;
    }

    DEVICE bool exists() const {
        return spot.map < maps.count;
    }

    // Loads this vector's channels at any pixel of one of its inputs.
    DEVICE uint4 load(const GeneralArgs& args, const View& view, int y, int x) const {
        return load_vector<T>(args.arena, view, spot.map, y, x, channel);
    }

    // Calls `visit` with the number and the input values of each tap of this vector's window.
    // Padding is zero.
    template <class Visit>
    DEVICE void for_each_tap(const GeneralArgs& args, Visit visit) const {
        // This many loads are in flight together, which is a row of the most common window.
        constexpr int AT_ONCE = 3;
        const int top = spot.y * args.stride[0] - args.pad[0];
        const int left = spot.x * args.stride[1] - args.pad[1];
        ROLLED
        for (int row = 0; row < args.kernel[0]; ++row) {
            ROLLED
            for (int first = 0; first < args.kernel[1]; first += AT_ONCE) {
                uint4 loaded[AT_ONCE];
                UNROLL
                for (int n = 0; n < AT_ONCE; ++n) {
                    loaded[n] = load(args, maps.input, top + row,
                                     left + min(first + n, args.kernel[1] - 1));
                }
                UNROLL
                for (int n = 0; n < AT_ONCE; ++n) {
                    if (n > 0 && first + n >= args.kernel[1]) {
                        break;
                    }
                    Vector<T> tap;
                    unpack(loaded[n], tap);
                    visit(row * args.kernel[1] + first + n, tap);
                }
            }
        }
    }

    // Applies the floor, and stores this vector in the type of the input.
    DEVICE void store(const GeneralArgs& args, Vector<T> result) const {
        UNROLL
        for (int n = 0; n < Vector<T>::SIZE; ++n) {
            result.values[n] = fmaxf(result.values[n], args.floor);
        }
        in_arena<uint4>(args.arena, maps.output.offset)[thread_index()] = packed(result);
    }
};

// In a dense convolution, the low bits of blockIdx.y choose a block of outputs, and the others an
// entry of the table.
DEVICE int own_output_block(const GeneralArgs& args) {
    return blockIdx.y & ((1 << args.block_bits) - 1);
}

DEVICE Operands own_operands(const GeneralArgs& args) {
    return table_of<Operands>(args)[blockIdx.y >> args.block_bits];
}

// Returns the number of pixels in all outputs of a stack.
DEVICE int output_pixels(const Operands& maps) {
    return maps.count * maps.output.width * maps.output.height;
}
