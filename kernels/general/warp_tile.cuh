// What the dense layers in f16 share: a warp's step on the tensor cores, and the way from its sums
// to the stored result.
//
// The columns of the weights are shuffled, so that a lane's sums in four blocks of 8 outputs are
// eight channels in a row, which is one vector. A lane has such a vector for an upper and a lower
// pixel, eight apart, in each tile of 16 pixels.
#pragma once
#include "common/halves.cuh"
#include "general/vectors.cuh"

// Holds what a lane gives the tensor cores in one step, which takes 32 halves of each of 32 pixels.
// The lane has eight of those halves for every eighth pixel.
template <int BLOCKS>
struct ConvStep {
    uint4 pixels[4];
    uint4 weights[BLOCKS];

    // `from` is this lane's place in the step's weights, which are stored by block and lane.
    DEVICE void load_weights(const uint4* from) {
        UNROLL
        for (int block = 0; block < BLOCKS; ++block) {
            weights[block] = load(from + 32 * block);
        }
    }

    // Adds the step's products to the sums of two tiles of 16 pixels, as two halves of its depth.
    DEVICE void multiply(float (&sums)[2][4 * BLOCKS]) const {
        UNROLL
        for (int at = 0; at < 4 * BLOCKS; ++at) {
            const int tile = at / BLOCKS % 2;
            const int block = at % BLOCKS;
            const uint4 upper = pixels[2 * tile];
            const uint4 lower = pixels[2 * tile + 1];
            const uint4 weight = weights[block];
            if (at < 2 * BLOCKS) {
                mma(sums[tile] + 4 * block, uint4{upper.x, lower.x, upper.y, lower.y},
                    uint2{weight.x, weight.y});
            } else {
                mma(sums[tile] + 4 * block, uint4{upper.z, lower.z, upper.w, lower.w},
                    uint2{weight.z, weight.w});
            }
        }
    }
};

constexpr int NO_PIXEL = -1;

// A pixel of the output, and where its biases start among the layer's.
struct Place {
    // The pixel's number among those of all maps of the stack, or NO_PIXEL.
    int pixel;
    int first_bias;
};

// Holds a lane's sums in TILES tiles of 16 pixels and OUTPUTS outputs. Each step goes through all
// of its vectors before the next begins, so that their loads are in flight together.
template <int TILES, int OUTPUTS>
struct LaneSums {
    enum : int { PIXELS = 2 * TILES, VECTORS = PIXELS * OUTPUTS / 32 };

    float sums[TILES][OUTPUTS / 2];
    // The caller sets these two: the lane's pixels, and the first of the warp's outputs.
    Place places[PIXELS];
    int first_output;

    DEVICE float& sum(int vector, int value) {
        const int n = vector % PIXELS;
        return sums[n / 2][vector / PIXELS * 16 + value / 2 * 4 + n % 2 * 2 + value % 2];
    }

    DEVICE Vector<f16> get(int vector) {
        Vector<f16> result;
        UNROLL
        for (int value = 0; value < 8; ++value) {
            result.values[value] = sum(vector, value);
        }
        return result;
    }

    DEVICE void set(int vector, const Vector<f16>& to) {
        UNROLL
        for (int value = 0; value < 8; ++value) {
            sum(vector, value) = to.values[value];
        }
    }

    DEVICE int channel(int vector) const {
        return first_output + int(threadIdx.x % 4) * 8 + vector / PIXELS * 32;
    }

    DEVICE bool exists(const Operands& maps, int vector) const {
        return places[vector % PIXELS].pixel != NO_PIXEL &&
               channel(vector) < maps.output.pixel_step;
    }

    // A vector's number among those of the output.
    DEVICE int index(const Operands& maps, int vector) const {
        const int first = places[vector % PIXELS].pixel * (maps.output.pixel_step >> 3);
        return first + (channel(0) >> 3) + vector / PIXELS * 4;
    }

    DEVICE Vector<f16> biases(const GeneralArgs& args, int vector) const {
        return load_floats<f16>(args.bias, places[vector % PIXELS].first_bias + channel(vector));
    }

    DEVICE void start_at_biases(const GeneralArgs& args) {
        UNROLL
        for (int vector = 0; vector < VECTORS; ++vector) {
            set(vector, biases(args, vector));
        }
    }

    // Sets the sums to their biases, and adds the entry's other map if there is one.
    DEVICE void start(const GeneralArgs& args, const Operands& maps) {
        if (maps.other.width == 0) {
            start_at_biases(args);
            return;
        }
        const uint4* other = in_arena<const uint4>(args.arena, maps.other.offset);
        uint4 added[VECTORS];
        UNROLL
        for (int vector = 0; vector < VECTORS; ++vector) {
            added[vector] = load_if(exists(maps, vector), other + index(maps, vector));
        }
        UNROLL
        for (int vector = 0; vector < VECTORS; ++vector) {
            Vector<f16> initial = biases(args, vector);
            add_stored(initial, added[vector]);
            set(vector, initial);
        }
    }

    DEVICE void apply_slopes(const GeneralArgs& args) {
        if (!args.slopes) {
            return;
        }
        UNROLL
        for (int vector = 0; vector < VECTORS; ++vector) {
            Vector<f16> result = get(vector);
            scale_negatives(result, load_floats<f16>(args.slopes, channel(vector)));
            set(vector, result);
        }
    }

    // Applies the activation, and stores the results in f16. A kernel that may also make scores
    // says so, and then stores in f32 if its arguments ask for that.
    template <bool MAY_MAKE_SCORES = false>
    DEVICE void store(const GeneralArgs& args, const Operands& maps) {
        apply_slopes(args);
        if (MAY_MAKE_SCORES && args.writes_f32) {
            UNROLL
            for (int vector = 0; vector < VECTORS; ++vector) {
                if (exists(maps, vector)) {
                    store_floats(args, maps.output, index(maps, vector), get(vector));
                }
            }
            return;
        }
        const u32 floor = halves_floor(args.floor);
        uint4* output = in_arena<uint4>(args.arena, maps.output.offset);
        UNROLL
        for (int vector = 0; vector < VECTORS; ++vector) {
            const uint4 halves = halves_max(packed(get(vector)), uint4{floor, floor, floor, floor});
            store_if(exists(maps, vector), output + index(maps, vector), halves);
        }
    }
};
