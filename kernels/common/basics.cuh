// The helpers that all kernels share.
//
// Each kernel has one parameter, which starts with the address of the arena and the place of its
// table there. The table has an entry for each image or map that the launch works on.
#pragma once
// The other two files use the types of this one.
#include "common/ptx.cuh"

#include "common/constants.cuh"
#include "common/structures.cuh"

// Turns a place, which is an offset into the arena, into a pointer.
template <class T>
DEVICE T* in_arena(u8* arena, u64 offset) {
    return reinterpret_cast<T*>(arena + offset);
}

template <class Entry, class Args>
DEVICE const Entry* table_of(const Args& args) {
    return in_arena<const Entry>(args.arena, args.table);
}

// Points to the first channel of a pixel.
template <class T>
DEVICE T* pixel_at(u8* base, const View& view, int x, int y) {
    return in_arena<T>(base, view.offset) + (long long)y * view.row_step +
           (long long)x * view.pixel_step;
}

// Returns this thread's place along the grid's first dimension.
DEVICE int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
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

// Returns the mean for the value with this index in a row of packed red, green and blue.
template <class Args>
DEVICE float mean_of(const Args& args, int at) {
    return at % 3 == 0 ? args.mean[0] : at % 3 == 1 ? args.mean[1] : args.mean[2];
}

DEVICE int first_task_of(const LayerMaps& entry) {
    return entry.first_task;
}

DEVICE int first_task_of(const UnitMaps& entry) {
    return entry.maps.first_task;
}

// Finds the entry that a task belongs to, where the tasks of all entries are numbered in turn.
template <class Entry>
DEVICE Entry entry_of_task(const Entry* entries, int count, int task) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        if (first_task_of(entries[middle]) <= task) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return entries[low];
}
