// Computes a convolution of any shape whose groups have GROUP channels, which is 1 or 2. Weights
// are f32, and are stored by row, column, input of a group and channel.
#pragma once
#include "general/vectors.cuh"

template <class T, int GROUP>
DEVICE void depthwise(GeneralArgs args) {
    const OwnVector<T> own(args);
    if (!own.exists()) {
        return;
    }
    Vector<T> sums = load_floats<T>(args.bias, own.channel);
    own.for_each_tap(args, [&](int tap, const Vector<T>& values) {
        UNROLL
        for (int input = 0; input < GROUP; ++input) {
            const Vector<T> inputs = group_inputs<GROUP>(values, input);
            const int first = (tap * GROUP + input) * args.input_depth + own.channel;
            add_products(sums, inputs, load_floats<T>(args.weights, first));
        }
    });
    apply_slopes(args, own.channel, sums);
    if (sizeof(T) < sizeof(float) && args.writes_f32) {
        store_floats(args, own.maps.output, thread_index(), sums);
    } else {
        own.store(args, sums);
    }
}
