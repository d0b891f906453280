// For operations in which a thread makes one value of a map that is stored as conv_f32.cuh says.
#pragma once
#include "args.cuh"

struct Cell {
    u8* arena;
    Map map;
    int channels, x, channel, y;

    DEVICE Cell(u8* arena, const Map& map, int channels)
        : arena(arena), map(map), channels(channels) {
        x = thread_index() % map.plane, channel = thread_index() / map.plane % channels;
        y = thread_index() / map.plane / channels;
    }

    // This cell's channel in a row of the input.
    DEVICE const float* input_row(int row) const {
        return in_arena<const float>(arena, map.input) +
               ((long long)row * channels + channel) * map.input_plane;
    }

    // Stores what `value` gives, or zero past the map's width.
    template <class Value>
    DEVICE void store(Value value) const {
        if (y < map.height) {
            in_arena<float>(arena, map.output)[thread_index()] = x < map.width ? value() : 0.0f;
        }
    }
};
