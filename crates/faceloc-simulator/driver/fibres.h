// Runs a kernel on the CPU. The blocks of its grid run one after another, and each thread of a
// block is a fibre that gives way wherever a real thread would have to wait for others.
#pragma once
#include <map>
#include <string>

// CUDA's built-in variables, for the thread that is running.
struct Index {
    unsigned x;
    unsigned y;
};
extern Index threadIdx;
extern Index blockIdx;
extern Index blockDim;
extern Index gridDim;

// The shared memory of the block that is running.
extern char* block_memory;

// A kernel of one tier.
struct Entry {
    // The tier, such as 75 for sm75.
    int target;
    unsigned most_threads;
    size_t parameter_bytes;
    void (*run)(const void* parameter);
};

// Every kernel, by its tier and its name.
std::map<std::pair<int, std::string>, Entry>& entries();

// Runs the whole grid before it returns.
void launch(const Entry& entry, const void* parameter, Index grid, unsigned threads,
            unsigned shared_bytes);

// Lets the other lanes of this warp run up to the same point.
void meet_warp();

// Lets the other threads of this block run up to the same point.
void meet_block();

union Word {
    float real;
    unsigned bits;
};

// The most that one lane shows to its warp at once, which is its operands of a matrix product.
using Words = Word[12];

// Shows this lane's words to the warp, and returns those of all 32 lanes.
const Words* exchange(const Words& mine);
