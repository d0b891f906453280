// Runs a grid one block at a time, with each thread as a fibre.
#pragma once
#include <map>
#include <string>

struct Index { unsigned x, y; };
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern char* block_memory;

struct Entry {
    int target;
    unsigned most_threads;
    void (*run)(const void* parameter);
};

// By target and name.
std::map<std::pair<int, std::string>, Entry>& entries();

void launch(const Entry& entry, const void* parameter, Index grid, unsigned threads, unsigned shared_bytes);

// Lets the warp's other lanes catch up.
void meet_warp();
void meet_block();

// Gives this lane's 12 words to the warp, and returns those of all 32 lanes.
union Word { float real; unsigned bits; };
using Words = Word[12];
const Words* exchange(const Words& mine);
