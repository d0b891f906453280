// The driver's functions. Nothing is queued: each call does all its work before it returns, under
// one lock. The card's memory is the host's, so an address on the card is an ordinary pointer.
//
// The build sets RELEASE to the CUDA version whose functions and attributes this driver has, such
// as 10010 for CUDA 10.1.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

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
    COMPUTE_CAPABILITY_MAJOR = 75,
    COMPUTE_CAPABILITY_MINOR = 76,
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    // A driver refuses the attributes that came after it.
    LAST_ATTRIBUTE = RELEASE < 9000 ? 91 : (RELEASE < 10020 ? 101 : 147),
};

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
std::map<void*, size_t> allocation_sizes;
size_t allocated_bytes;
size_t peak_bytes;
int64_t searches;
thread_local int pushed_contexts;

// Contexts, streams and events have no state, so all their handles point here.
char any_object;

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

__attribute__((destructor)) void write_log() {
    const char* path = getenv("SIM_LOG");
    FILE* log = path ? fopen(path, "w") : nullptr;
    if (log) {
        fprintf(log, "peak %zu\nsearches %lld\n", peak_bytes, static_cast<long long>(searches));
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

int cuDevicePrimaryCtxRetain(void** context, int) {
    *context = &any_object;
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

int cuCtxPushCurrent_v2(void*) {
    ++pushed_contexts;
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
    allocation_sizes[*address] = bytes;
    allocated_bytes += bytes;
    peak_bytes = std::max(peak_bytes, allocated_bytes);
    return SUCCESS;
}

int cuMemFree_v2(void* address) {
    REQUIRE_CONTEXT();
    allocated_bytes -= allocation_sizes.at(address);
    allocation_sizes.erase(address);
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
    memcpy(to, from, bytes);
    return SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void*) {
    REQUIRE_CONTEXT();
    memcpy(to, from, bytes);
    return SUCCESS;
}

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, void*) {
    REQUIRE_CONTEXT();
    memset(to, value, bytes);
    return SUCCESS;
}

// Streams and events.

int cuStreamCreate(void** stream, unsigned) {
    REQUIRE_CONTEXT();
    *stream = &any_object;
    return SUCCESS;
}

int cuStreamSynchronize(void*) {
    REQUIRE_CONTEXT();
    return SUCCESS;
}

int cuStreamDestroy_v2(void*) {
    return SUCCESS;
}

int cuEventCreate(void** event, unsigned) {
    REQUIRE_CONTEXT();
    *event = &any_object;
    return SUCCESS;
}

int cuEventRecord(void*, void*) {
    REQUIRE_CONTEXT();
    return SUCCESS;
}

int cuEventElapsedTime(float* milliseconds, void*, void*) {
    *milliseconds = 0;
    return SUCCESS;
}

int cuEventDestroy_v2(void*) {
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
    launch(*kernel, parameters[0], {grid_x, grid_y}, threads, shared_bytes);
    return SUCCESS;
}
}
