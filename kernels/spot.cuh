// What the kernels over chips share.
#pragma once
#include "maps.cuh"

// A pixel of a map, by its number among those of all chips.
struct Spot {
    int chip, y, x;

    DEVICE Spot(const View& map, int number)
        : chip(number / (map.width * map.height)),
          y(number / map.width % map.height),
          x(number % map.width) {}
};
