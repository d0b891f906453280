// Adds two maps. Where one has fewer rows, columns or channels than the other, it counts as zero.
#pragma once
#include "general/vectors.cuh"

template <class T>
DEVICE void sum(GeneralArgs args) {
    const OwnVector<T> own(args);
    if (!own.exists()) {
        return;
    }
    const uint4 first = own.load(args, own.maps.input, own.spot.y, own.spot.x);
    const uint4 second = own.load(args, own.maps.other, own.spot.y, own.spot.x);
    Vector<T> result;
    unpack(first, result);
    add_stored(result, second);
    own.store(args, result);
}
