// The driver's functions. Each call does all its work before it returns, under one lock. Only a
// test's simQueueCopy is held back, until something waits for its stream.
//
// The card's memory is the host's, so an address on the card is an ordinary pointer.
//
// The build sets RELEASE to the CUDA version whose functions and attributes this driver has, such
// as 10010 for CUDA 10.1.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "fibres.h"
#include "machine.h"

namespace {
// Values of CUresult.
enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
};

// Values of CUdevice_attribute.
enum Attribute {
    PCI_BUS_ID = 33,
    PCI_DEVICE_ID = 34,
    PCI_DOMAIN_ID = 50,
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76,
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    // A driver refuses the attributes that came after it.
    LAST_ATTRIBUTE = RELEASE < 9000 ? 91 : (RELEASE < 10020 ? 101 : 147),
};

// Values of CUpointer_attribute.
enum PointerAttribute { CONTEXT = 1, MEMORY_TYPE = 2, DEVICE_ORDINAL = 9 };
constexpr unsigned DEVICE_MEMORY = 2;

// A context. Those that cuCtxCreate makes are not primary.
struct Context {
    int card;
};

struct Allocation {
    size_t bytes;
    Context* context;
};

struct QueuedCopy {
    void* to;
    std::vector<char> bytes;
};

// An event remembers the stream that it was recorded on.
struct Event {
    void* stream;
};

// CUDA_MEMCPY2D, of which faceloc leaves the offsets and the arrays at zero.
struct RowCopy {
    struct Side {
        size_t offsets[2];
        int memory_type;
        char* host;
        char* device;
        void* array;
        size_t pitch;
    } from, to;
    size_t row_bytes;
    size_t rows;
};

// The start of CUDA_KERNEL_NODE_PARAMS.
struct KernelLaunch {
    const Entry* kernel;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    void** parameters;
};

struct GraphNode {
    KernelLaunch launch;
    std::vector<char> parameter;
    std::vector<size_t> after;
};
using Graph = std::vector<GraphNode>;

constexpr int MOST_CARDS = 8;
constexpr int MULTIPROCESSORS = 2;
constexpr int DEFAULT_SHARED_MEMORY = 48 << 10;
constexpr unsigned MOST_GRID_ROWS = 65535;
constexpr size_t CARD_ALIGNMENT = 256;
constexpr size_t PAGE_BYTES = 4096;
// SIM_REFUSALS spares allocations up to this size, such as those of weights.
constexpr size_t SMALL_ALLOCATION = 512 << 10;

std::mutex driver_lock;
// The card whose attributes were last asked for. Every context is taken to be on this one.
Card active_card;
Context primary_contexts[MOST_CARDS];
std::map<char*, Allocation> allocations;
std::multimap<void*, QueuedCopy> queued_copies;
size_t allocated_bytes;
size_t peak_bytes;
int64_t searches;
int64_t cuts;
// A C program may call the driver while its thread is ending, so this has no destructor.
thread_local Context* context_stack[16];
thread_local int pushed_contexts;

// What a call that needs a context returns without doing anything, or else SUCCESS.
int context_error() {
    if (pushed_contexts == 0) {
        return INVALID_CONTEXT;
    }
    const bool is_lost = searches > setting("SIM_LOST_AFTER", searches);
    return is_lost ? setting("SIM_LOST_ERROR", LAUNCH_FAILED) : SUCCESS;
}

// The error that a setting names, if it applies to this tier.
int injected_error(const char* name, int target) {
    return target >= setting("SIM_BROKEN_FROM") ? setting(name) : SUCCESS;
}

int64_t cuda_version() {
    return setting("SIM_DRIVER", RELEASE);
}

// The newest version of PTX that the driver takes, in tenths: 64 is PTX 6.4.
int64_t newest_ptx() {
    const int64_t major = cuda_version() / 1000;
    const int64_t minor = cuda_version() % 1000 / 10;
    if (major >= 11) {
        return (major - 4) * 10 + minor;
    }
    if (major == 10) {
        return 63 + minor;
    }
    return major == 9 ? 60 + minor : 50;
}

// The text that follows a directive of the PTX.
const char* after(const char* ptx, const char* directive) {
    return strstr(ptx, directive) + strlen(directive);
}

// The allocation that an address lies in, or the end of the map.
auto allocation_at(char* address) {
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin()) {
        return allocations.end();
    }
    --found;
    return size_t(address - found->first) < found->second.bytes ? found : allocations.end();
}

void* allocate_aligned(size_t bytes, size_t alignment) {
#ifdef _WIN32
    return _aligned_malloc(bytes, alignment);
#else
    void* address;
    return posix_memalign(&address, alignment, bytes) == 0 ? address : nullptr;
#endif
}

void free_aligned(void* address) {
#ifdef _WIN32
    _aligned_free(address);
#else
    free(address);
#endif
}

bool refuses_allocation(size_t bytes) {
    const bool is_too_large = int64_t(bytes) > setting("SIM_LARGEST_ALLOCATION", bytes);
    const bool is_full = allocated_bytes + bytes > active_card.megabytes << 20;
    if (is_too_large || is_full) {
        return true;
    }
    const int64_t refusals_left = setting("SIM_REFUSALS");
    if (bytes > SMALL_ALLOCATION && refusals_left > 0) {
        thread_settings["SIM_REFUSALS"] = refusals_left - 1;
        return true;
    }
    return false;
}

bool is_named(const Entry* kernel, const char* name) {
    return kernel == &entries().at({kernel->target, name});
}

// Carries out the copies that a test has queued on a stream. The legacy default stream has the
// handles 0 and 1.
void catch_up(void* stream) {
    const auto [first, end] = queued_copies.equal_range(uintptr_t(stream) == 1 ? nullptr : stream);
    for (auto copy = first; copy != end; ++copy) {
        memcpy(copy->second.to, copy->second.bytes.data(), copy->second.bytes.size());
    }
    queued_copies.erase(first, end);
}

int run_kernel(const KernelLaunch& given, void* parameter) {
    const Entry* kernel = given.kernel;
    const unsigned grid_x = given.grid[0];
    const unsigned grid_y = given.grid[1];
    const unsigned threads = given.block[0];
    const unsigned shared_bytes = given.shared_bytes;
    if (const int error = injected_error("SIM_LAUNCH_ERROR", kernel->target)) {
        const bool is_silent = error < 0;
        return is_silent ? SUCCESS : error;
    }
    const unsigned most_shared =
        std::max(active_card.shared_memory_on_request(), DEFAULT_SHARED_MEMORY);
    const bool grid_fits = grid_x > 0 && grid_y > 0 && grid_y <= MOST_GRID_ROWS;
    if (!grid_fits || threads > kernel->most_threads || shared_bytes > most_shared) {
        return INVALID_VALUE;
    }
    const char* idle_kernel = getenv("SIM_IDLE_KERNEL");
    if (idle_kernel && is_named(kernel, idle_kernel)) {
        return SUCCESS;
    }
    if (is_named(kernel, "scan_f32")) {
        ++searches;
        ++thread_counts["searches"];
    }
    for (const char* name : {"cut_warped_u8", "cut_halved_u8", "cut_resized_u8"}) {
        cuts += is_named(kernel, name) ? grid_y : 0;
    }
    launch(*kernel, parameter, {grid_x, grid_y}, threads, shared_bytes);
    return SUCCESS;
}

__attribute__((destructor)) void write_log() {
    const char* path = getenv("SIM_LOG");
    FILE* log = path ? fopen(path, "w") : nullptr;
    if (log) {
        fprintf(log, "peak %zu\nsearches %lld\n", peak_bytes, static_cast<long long>(searches));
        fprintf(log, "cuts %lld\n", static_cast<long long>(cuts));
        fclose(log);
    }
}
}  // namespace

// Takes the lock for the rest of the function, which fails unless there is a working context.
#define REQUIRE_CONTEXT()                          \
    std::lock_guard<std::mutex> held(driver_lock); \
    if (const int error = context_error())         \
    return error

extern "C" {

// For tests.

void simSet(const char* name, int64_t value) {
    thread_settings[name] = value;
}

int64_t simTake(const char* name) {
    return std::exchange(thread_counts[name], 0);
}

// Queues a copy to the card, as a producer of frames would.
void simQueueCopy(void* to, const char* from, size_t bytes, void* stream) {
    std::lock_guard<std::mutex> held(driver_lock);
    queued_copies.insert({stream, {to, {from, from + bytes}}});
}

// The driver and its cards.

int cuDriverGetVersion(int* version) {
    *version = cuda_version();
    return SUCCESS;
}

int cuInit(unsigned) {
    return cards().empty() ? NO_DEVICE : setting("SIM_INIT_ERROR");
}

int cuDeviceGetCount(int* count) {
    *count = cards().size();
    return SUCCESS;
}

int cuDeviceGet(int* device, unsigned ordinal) {
    *device = ordinal;
    return ordinal < cards().size() ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetName(char* name, int size, int device) {
    snprintf(name, size, "%s", cards()[device].name);
    return SUCCESS;
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
    *bytes = cards()[device].megabytes << 20;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    std::lock_guard<std::mutex> held(driver_lock);
    if (attribute > LAST_ATTRIBUTE) {
        return INVALID_VALUE;
    }
    active_card = cards()[device];
    switch (attribute) {
        case PCI_BUS_ID:
            *value = device + 1;
            break;
        case PCI_DEVICE_ID:
        case PCI_DOMAIN_ID:
            *value = 0;
            break;
        case COMPUTE_CAPABILITY_MAJOR:
            *value = active_card.major;
            break;
        case COMPUTE_CAPABILITY_MINOR:
            *value = active_card.minor;
            break;
        case MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
            *value = active_card.shared_memory_on_request();
            break;
        default:
            // faceloc asks for no other attribute.
            *value = MULTIPROCESSORS;
    }
    return SUCCESS;
}

// Contexts.

int cuDevicePrimaryCtxRetain(Context** context, int card) {
    primary_contexts[card].card = card;
    *context = &primary_contexts[card];
    return SUCCESS;
}

int cuCtxCreate_v2(Context** context, unsigned, int card) {
    *context = context_stack[pushed_contexts++] = new Context{card};
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease(int) {
    return SUCCESS;
}

#if RELEASE >= 11000
int cuDevicePrimaryCtxRelease_v2(int) {
    return SUCCESS;
}
#endif

int cuCtxPushCurrent_v2(Context* context) {
    context_stack[pushed_contexts++] = context;
    return SUCCESS;
}

int cuCtxPopCurrent_v2(void**) {
    --pushed_contexts;
    return SUCCESS;
}

// Memory.

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
    REQUIRE_CONTEXT();
    const size_t most_shown = setting("SIM_FREE_MEGABYTES", active_card.megabytes) << 20;
    *total_bytes = active_card.megabytes << 20;
    *free_bytes = std::min(*total_bytes - allocated_bytes, most_shown);
    return SUCCESS;
}

int cuMemAlloc_v2(void** address, size_t bytes) {
    REQUIRE_CONTEXT();
    if (refuses_allocation(bytes)) {
        ++thread_counts["refusals"];
        return OUT_OF_MEMORY;
    }
    thread_counts["allocated"] += bytes;
    *address = allocate_aligned(bytes, CARD_ALIGNMENT);
    if (!*address) {
        return OUT_OF_MEMORY;
    }
    // These bytes make NaNs, so a read of what nothing has written spoils the result.
    memset(*address, 0xff, bytes);
    allocations[static_cast<char*>(*address)] = {bytes, context_stack[pushed_contexts - 1]};
    allocated_bytes += bytes;
    peak_bytes = std::max(peak_bytes, allocated_bytes);
    return SUCCESS;
}

int cuMemFree_v2(char* address) {
    REQUIRE_CONTEXT();
    allocated_bytes -= allocations.at(address).bytes;
    allocations.erase(address);
    free_aligned(address);
    return SUCCESS;
}

int cuMemHostAlloc(void** address, size_t bytes, unsigned) {
    REQUIRE_CONTEXT();
    *address = allocate_aligned(bytes, PAGE_BYTES);
    return *address ? SUCCESS : OUT_OF_MEMORY;
}

int cuMemFreeHost(void* address) {
    free_aligned(address);
    return SUCCESS;
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void*) {
    REQUIRE_CONTEXT();
    thread_counts["uploaded"] += bytes;
    memcpy(to, from, bytes);
    return SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void*) {
    REQUIRE_CONTEXT();
    memcpy(to, from, bytes);
    return SUCCESS;
}

int cuMemcpy2DAsync_v2(const RowCopy* copy, void*) {
    REQUIRE_CONTEXT();
    thread_counts["read"] += copy->rows * copy->row_bytes;
    for (size_t row = 0; row < copy->rows; ++row) {
        memcpy(copy->to.host + row * copy->to.pitch, copy->from.device + row * copy->from.pitch,
               copy->row_bytes);
    }
    return SUCCESS;
}

int cuMemGetAddressRange_v2(char** start, size_t* bytes, char* address) {
    REQUIRE_CONTEXT();
    auto found = allocation_at(address);
    if (found == allocations.end()) {
        return NOT_FOUND;
    }
    *start = found->first;
    *bytes = found->second.bytes;
    return SUCCESS;
}

// Like a real driver, this leaves the values alone for an address that it does not know.
int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, char* address) {
    std::lock_guard<std::mutex> held(driver_lock);
    auto found = allocation_at(address);
    if (found == allocations.end()) {
        return SUCCESS;
    }
    Context* context = found->second.context;
    for (unsigned n = 0; n < count; ++n) {
        if (attributes[n] == CONTEXT) {
            *static_cast<Context**>(values[n]) = context;
        } else {
            *static_cast<int*>(values[n]) =
                attributes[n] == MEMORY_TYPE ? DEVICE_MEMORY : context->card;
        }
    }
    return SUCCESS;
}

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, void*) {
    REQUIRE_CONTEXT();
    memset(to, value, bytes);
    return SUCCESS;
}

// Streams and events.

// A stream has no state, so its handle only has to differ from all others.
int cuStreamCreate(char** stream, unsigned) {
    REQUIRE_CONTEXT();
    *stream = new char;
    return SUCCESS;
}

int cuStreamSynchronize(void* stream) {
    REQUIRE_CONTEXT();
    catch_up(stream);
    return SUCCESS;
}

int cuStreamWaitEvent(void*, Event* event, unsigned) {
    REQUIRE_CONTEXT();
    catch_up(event->stream);
    return SUCCESS;
}

int cuStreamDestroy_v2(char* stream) {
    delete stream;
    return SUCCESS;
}

int cuEventCreate(Event** event, unsigned) {
    REQUIRE_CONTEXT();
    *event = new Event;
    return SUCCESS;
}

int cuEventRecord(Event* event, void* stream) {
    REQUIRE_CONTEXT();
    event->stream = stream;
    return SUCCESS;
}

int cuEventSynchronize(Event* event) {
    return cuStreamSynchronize(event->stream);
}

int cuEventElapsedTime(float* milliseconds, void*, void*) {
    *milliseconds = 0;
    return SUCCESS;
}

int cuEventDestroy_v2(Event* event) {
    delete event;
    return SUCCESS;
}

// Modules and kernels. A module's handle is the number of its tier.

// Like a real driver, this refuses code that is too new for itself or for the card.
int cuModuleLoadData(int64_t* module, const char* ptx) {
    REQUIRE_CONTEXT();
    if (lround(10 * atof(after(ptx, ".version "))) > newest_ptx()) {
        // The more exact code came with CUDA 11.1.
        return cuda_version() < 11010 ? INVALID_PTX : UNSUPPORTED_PTX_VERSION;
    }
    char* suffix;
    const int target = strtol(after(ptx, ".target sm_"), &suffix, 10);
    const int compute = active_card.major * 10 + active_card.minor;
    // Code for a target such as sm_90a runs on that very architecture, and on no later one.
    const bool fits_card = *suffix == 'a' ? target == compute : target <= compute;
    if (!fits_card) {
        return NO_BINARY_FOR_GPU;
    }
    *module = target;
    return injected_error("SIM_LOAD_ERROR", target);
}

int cuModuleUnload(int64_t) {
    return SUCCESS;
}

int cuModuleGetFunction(const Entry** kernel, int64_t module, const char* name) {
    REQUIRE_CONTEXT();
    const auto found = entries().find({module, name});
    if (found == entries().end()) {
        return NOT_FOUND;
    }
    *kernel = &found->second;
    return SUCCESS;
}

#if RELEASE >= 9000
// The only attribute that faceloc sets is the most shared memory of a kernel.
int cuFuncSetAttribute(void*, int, int bytes) {
    return bytes <= active_card.shared_memory_on_request() ? SUCCESS : INVALID_VALUE;
}
#endif

int cuLaunchKernel(const Entry* kernel, unsigned grid_x, unsigned grid_y, unsigned,
                   unsigned threads, unsigned, unsigned, unsigned shared_bytes, void*,
                   void** parameters, void**) {
    REQUIRE_CONTEXT();
    const KernelLaunch given = {kernel, {grid_x, grid_y}, {threads}, shared_bytes, parameters};
    return run_kernel(given, parameters[0]);
}

#if RELEASE >= 12000
// Graphs. A node's handle is one more than its number.

int cuGraphCreate(Graph** graph, unsigned) {
    REQUIRE_CONTEXT();
    *graph = new Graph;
    return SUCCESS;
}

int cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* after, size_t count,
                            const KernelLaunch* launch) {
    const char* parameter = static_cast<const char*>(launch->parameters[0]);
    graph->push_back({*launch,
                      {parameter, parameter + launch->kernel->parameter_bytes},
                      {after, after + count}});
    *node = graph->size();
    return SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph** ready, const Graph* graph, unsigned long long) {
    if (const int error = setting("SIM_GRAPH_ERROR")) {
        return error;
    }
    *ready = new Graph(*graph);
    return SUCCESS;
}

// This always runs the last node that may run, so a missing dependency spoils the result.
int cuGraphLaunch(Graph* graph, void*) {
    REQUIRE_CONTEXT();
    ++thread_counts["replays"];
    std::vector<bool> has_run(graph->size());
    const auto is_done = [&](size_t handle) { return bool(has_run[handle - 1]); };
    for (size_t handle = graph->size(); handle > 0; --handle) {
        GraphNode& node = (*graph)[handle - 1];
        if (is_done(handle) || !std::all_of(node.after.begin(), node.after.end(), is_done)) {
            continue;
        }
        if (const int error = run_kernel(node.launch, node.parameter.data())) {
            return error;
        }
        has_run[handle - 1] = true;
        handle = graph->size() + 1;
    }
    return SUCCESS;
}

int cuGraphExecDestroy(Graph* graph) {
    delete graph;
    return SUCCESS;
}

int cuGraphDestroy(Graph* graph) {
    delete graph;
    return SUCCESS;
}
#endif
}
