// Takes the largest value or the mean of each window. Padding is zero, and counts for both.
#pragma once
#include "general/vectors.cuh"

template <class T, bool IS_MEAN>
DEVICE void pool(GeneralArgs args) {
    const OwnVector<T> own(args);
    if (!own.exists()) {
        return;
    }
    const float minus_infinity = __uint_as_float(0xff800000u);
    Vector<T> result;
    UNROLL
    for (int n = 0; n < Vector<T>::SIZE; ++n) {
        result.values[n] = IS_MEAN ? 0.0f : minus_infinity;
    }
    own.for_each_tap(args, [&](int, const Vector<T>& tap) {
        UNROLL
        for (int n = 0; n < Vector<T>::SIZE; ++n) {
            float& so_far = result.values[n];
            so_far = IS_MEAN ? so_far + tap.values[n] : fmaxf(so_far, tap.values[n]);
        }
    });
    if (IS_MEAN) {
        const float share = 1.0f / (args.kernel[0] * args.kernel[1]);
        UNROLL
        for (int n = 0; n < Vector<T>::SIZE; ++n) {
            result.values[n] *= share;
        }
    }
    own.store(args, result);
}
