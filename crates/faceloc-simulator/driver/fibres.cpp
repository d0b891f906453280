#include "fibres.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <setjmp.h>
#include <ucontext.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <cstring>

Index threadIdx, blockIdx, blockDim, gridDim;
char* block_memory;

namespace {
enum State { READY, AT_BARRIER, DONE };

#ifdef _WIN32
using Place = void*;
#else
using Place = jmp_buf;
#endif

struct Fibre {
    Place place;
    bool started;
    State state;
    unsigned exchanges;
} fibres[1024];

constexpr int STACK_BYTES = 64 << 10;
Place scheduler;
const Entry* running;
const void* parameter;
Words words[2][32];

void serve();

#ifdef _WIN32
void to_scheduler() { SwitchToFiber(scheduler); }

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (!IsThreadAFiber()) ConvertThreadToFiber(nullptr);
    scheduler = GetCurrentFiber();
    if (!fibres[thread].started) fibres[thread].place = CreateFiberEx(STACK_BYTES, STACK_BYTES, 0, [](void*) { serve(); }, nullptr);
    fibres[thread].started = true;
    SwitchToFiber(fibres[thread].place);
}
#else
// swapcontext makes a system call each time, so it only starts a fibre.
void to_scheduler() {
    if (!_setjmp(fibres[threadIdx.x].place)) _longjmp(scheduler, 1);
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (_setjmp(scheduler)) return;
    if (fibres[thread].started) _longjmp(fibres[thread].place, 1);
    fibres[thread].started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
}
#endif

void pause(State state) {
    fibres[threadIdx.x].state = state;
    to_scheduler();
}

void serve() {
    for (;; pause(DONE)) running->run(parameter);
}

// Runs each warp until it ends or waits for the block, and tells whether any waits.
bool run_to_barrier() {
    for (unsigned first = 0; first < blockDim.x; first += 32) {
        for (bool any = true; any;) {
            any = false;
            for (unsigned thread = first; thread < first + 32; ++thread) {
                if (fibres[thread].state == READY) any = true, resume(thread);
            }
        }
    }
    bool waits = false;
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        if (fibres[thread].state == AT_BARRIER) waits = true, fibres[thread].state = READY;
    }
    return waits;
}
}  // namespace

std::map<std::pair<int, std::string>, Entry>& entries() {
    static std::map<std::pair<int, std::string>, Entry> all;
    return all;
}

void meet_warp() { pause(READY); }
void meet_block() { pause(AT_BARRIER); }

const Words* exchange(const Words& mine) {
    // Two sets in turn, since the first lane goes on to the next exchange before the last has read this one.
    Words* set = words[fibres[threadIdx.x].exchanges++ % 2];
    memcpy(set[threadIdx.x % 32], mine, sizeof(Words));
    meet_warp();
    return set;
}

void launch(const Entry& entry, const void* given, Index grid, unsigned threads, unsigned shared_bytes) {
    running = &entry, parameter = given, gridDim = grid, blockDim = {threads, 1};
    block_memory = static_cast<char*>(malloc(shared_bytes + 1));
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
            memset(block_memory, 0xff, shared_bytes);
            std::for_each(fibres, fibres + threads, [](Fibre& fibre) { fibre.state = READY, fibre.exchanges = 0; });
            while (run_to_barrier()) {}
        }
    }
    free(block_memory);
}
