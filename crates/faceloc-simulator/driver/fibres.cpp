#include "fibres.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <setjmp.h>
#include <ucontext.h>
#endif

#include <cstdlib>
#include <cstring>

Index threadIdx;
Index blockIdx;
Index blockDim;
Index gridDim;
char* block_memory;

namespace {
constexpr unsigned WARP_SIZE = 32;
constexpr unsigned MOST_THREADS = 1024;
constexpr int STACK_BYTES = 64 << 10;

enum State { READY, AT_BARRIER, DONE };

// The point at which a fibre or the scheduler goes on when it is resumed.
#ifdef _WIN32
using Continuation = void*;
#else
using Continuation = jmp_buf;
#endif

// A fibre is started once, and then serves the thread with its number in every block.
struct Fibre {
    Continuation continuation;
    bool started;
    State state;
    unsigned exchanges;
};

Fibre fibres[MOST_THREADS];
Continuation scheduler;
const Entry* running_kernel;
const void* running_parameter;

void serve_forever();

#ifdef _WIN32
void yield_to_scheduler() {
    SwitchToFiber(scheduler);
}

void resume(unsigned thread) {
    Fibre& fibre = fibres[thread];
    threadIdx.x = thread;
    if (!IsThreadAFiber()) {
        ConvertThreadToFiber(nullptr);
    }
    scheduler = GetCurrentFiber();
    if (!fibre.started) {
        fibre.started = true;
        const auto start = [](void*) { serve_forever(); };
        fibre.continuation = CreateFiberEx(STACK_BYTES, STACK_BYTES, 0, start, nullptr);
    }
    SwitchToFiber(fibre.continuation);
}
#else
// Switching a ucontext takes a system call, so that only starts a fibre. Later switches are jumps.
void yield_to_scheduler() {
    if (!_setjmp(fibres[threadIdx.x].continuation)) {
        _longjmp(scheduler, 1);
    }
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (_setjmp(scheduler)) {
        // The fibre has yielded.
        return;
    }
    Fibre& fibre = fibres[thread];
    if (fibre.started) {
        _longjmp(fibre.continuation, 1);
    }
    fibre.started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = malloc(STACK_BYTES);
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_stack.ss_flags = 0;
    makecontext(&context, serve_forever, 0);
    setcontext(&context);
}
#endif

void yield_as(State state) {
    fibres[threadIdx.x].state = state;
    yield_to_scheduler();
}

void serve_forever() {
    while (true) {
        running_kernel->run(running_parameter);
        yield_as(DONE);
    }
}

// Runs the lanes of a warp in turn, until each has ended or waits for the block.
void run_warp(unsigned first_thread) {
    bool any_ran = true;
    while (any_ran) {
        any_ran = false;
        for (unsigned thread = first_thread; thread < first_thread + WARP_SIZE; ++thread) {
            if (fibres[thread].state == READY) {
                any_ran = true;
                resume(thread);
            }
        }
    }
}

// Lets the threads that wait for the block go on, and tells whether there were any.
bool open_barrier() {
    bool any_waited = false;
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        if (fibres[thread].state == AT_BARRIER) {
            any_waited = true;
            fibres[thread].state = READY;
        }
    }
    return any_waited;
}

void run_block() {
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        fibres[thread].state = READY;
        fibres[thread].exchanges = 0;
    }
    do {
        for (unsigned first_thread = 0; first_thread < blockDim.x; first_thread += WARP_SIZE) {
            run_warp(first_thread);
        }
    } while (open_barrier());
}
}  // namespace

std::map<std::pair<int, std::string>, Entry>& entries() {
    static std::map<std::pair<int, std::string>, Entry> all;
    return all;
}

void meet_warp() {
    yield_as(READY);
}

void meet_block() {
    yield_as(AT_BARRIER);
}

const Words* exchange(const Words& mine) {
    // Two sets are used in turn, since the first lane goes on to the next exchange before the last
    // lane has read this one.
    static Words sets[2][WARP_SIZE];
    Words* set = sets[fibres[threadIdx.x].exchanges++ % 2];
    memcpy(set[threadIdx.x % WARP_SIZE], mine, sizeof(Words));
    meet_warp();
    return set;
}

void launch(const Entry& entry, const void* parameter, Index grid, unsigned threads,
            unsigned shared_bytes) {
    running_kernel = &entry;
    running_parameter = parameter;
    gridDim = grid;
    blockDim = {threads, 1};
    block_memory = static_cast<char*>(malloc(shared_bytes + 1));
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
            // These bytes make NaNs, so a read of what no thread has written spoils the result.
            memset(block_memory, 0xff, shared_bytes);
            run_block();
        }
    }
    free(block_memory);
}
