// Computes a depthwise convolution of any shape. Weights are f32, and are stored by row, column and
// channel.
#pragma once
#include "general/vectors.cuh"

template <class T>
DEVICE void depthwise(GeneralArgs args) {
    const OwnVector<T> own(args);
    if (!own.exists()) {
        return;
    }
    Vector<T> sums = load_floats<T>(args.bias, own.channel);
    own.for_each_tap(args, [&](int tap, const float* values) {
        const Vector<T> weights =
            load_floats<T>(args.weights, tap * args.input_depth + own.channel);
        UNROLL
        for (int n = 0; n < Vector<T>::SIZE; ++n) {
            sums.values[n] = fmaf(values[n], weights.values[n], sums.values[n]);
        }
    });
    if (sizeof(T) < sizeof(float) && args.writes_f32) {
        store_floats(args, own.maps.output, thread_index(), sums);
    } else {
        own.store(args, sums);
    }
}
