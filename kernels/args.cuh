// What all kernels share.
#pragma once
#include "ptx.cuh"
#include "structures.cuh"

// Tables give places as offsets into one allocation.
template <class T>
DEVICE T* in_arena(u8* arena, u64 offset) {
    return reinterpret_cast<T*>(arena + offset);
}

DEVICE float widen(float value) {
    return value;
}
DEVICE float widen(u8 value) {
    return value;
}
DEVICE void put(float& to, float value) {
    to = value;
}
DEVICE void put(f16& to, float value) {
    to = narrow(value);
}
DEVICE void put(u8& to, float value) {
    to = u8(value);
}

// This thread's place along the grid's first dimension.
DEVICE int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}
