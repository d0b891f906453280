// The driver's functions. Everything is done at once, under one lock. src/lib.rs lists the settings.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "fibres.h"

// The CUDA version whose functions and attributes this build has.
#ifndef RELEASE
#define RELEASE 13000
#endif

#ifdef _WIN32
#define posix_memalign(address, alignment, bytes) !(*address = _aligned_malloc(bytes, alignment))
#define free _aligned_free
#endif

namespace {
struct Card {
    char name[64];
    int major, minor;
    size_t megabytes;
};

// Tests that share a process set and count for their own thread.
// They are never destroyed, which mingw-w64 would do after freeing them.
using Numbers = std::map<std::string, int64_t>;
thread_local Numbers &own_settings = *new Numbers, &own_counts = *new Numbers;

int64_t setting(const char* name, int64_t otherwise = 0) {
    if (own_settings.count(name)) return own_settings[name];
    return getenv(name) ? atoll(getenv(name)) : otherwise;
}

// The newest PTX that a driver takes, in tenths.
int64_t newest_ptx(int64_t driver) {
    const int64_t major = driver / 1000, minor = driver % 1000 / 10;
    return major >= 11 ? (major - 4) * 10 + minor : major == 10 ? 63 + minor : major == 9 ? 60 + minor : 50;
}

std::vector<Card> cards() {
    std::vector<Card> all;
    const char* text = getenv("SIM_CARDS") ? getenv("SIM_CARDS") : "Simulated H100,9,0,8000";
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    Card card;
    for (int used; sscanf(text, "%63[^,],%d,%d,%zu%n", card.name, &card.major, &card.minor, &card.megabytes, &used) == 4;) {
        if (!visible || *visible) all.push_back(card);
        text += used + (text[used] == ';');
    }
    return all;
}

std::mutex lock;
std::map<void*, size_t> allocations;
size_t allocated, peak;
int64_t searches;
Card active;
thread_local int contexts;

int broken(const char* how, int target) { return target >= setting("SIM_BROKEN_FROM") ? setting(how) : 0; }
int shared_limit() { return active.major >= 9 ? 227 << 10 : active.major == 8 ? 99 << 10 : active.major == 7 ? 64 << 10 : 0; }

__attribute__((destructor)) void report() {
    if (FILE* log = getenv("SIM_LOG") ? fopen(getenv("SIM_LOG"), "w") : nullptr) {
        fprintf(log, "peak %zu\nsearches %lld\n", peak, static_cast<long long>(searches));
        fclose(log);
    }
}
}  // namespace

// What needs a context fails without one, and everything fails once the device is lost.
#define IN_CONTEXT                                     \
    std::lock_guard<std::mutex> held(lock);            \
    if (contexts == 0) return 201;                     \
    if (searches > setting("SIM_LOST_AFTER", searches)) return setting("SIM_LOST_ERROR", 719);

extern "C" {
void simSet(const char* name, int64_t value) { own_settings[name] = value; }
int64_t simTake(const char* name) { return std::exchange(own_counts[name], 0); }

int cuDriverGetVersion(int* version) { return *version = setting("SIM_DRIVER", RELEASE), 0; }
int cuInit(unsigned) { return cards().empty() ? 100 : setting("SIM_INIT_ERROR"); }
int cuDeviceGetCount(int* count) { return *count = cards().size(), 0; }
int cuDeviceGet(int* device, unsigned ordinal) { return *device = ordinal, ordinal < cards().size() ? 0 : 101; }
int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "%s", cards()[device].name), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = cards()[device].megabytes << 20, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    std::lock_guard<std::mutex> held(lock);
    if (attribute > (RELEASE < 9000 ? 91 : RELEASE < 10020 ? 101 : 147)) return 1;
    active = cards()[device];
    *value = attribute == 75 ? active.major : attribute == 76 ? active.minor : attribute == 97 ? shared_limit() : 2;
    return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &active, 0; }
int cuCtxPushCurrent_v2(void*) { return ++contexts, 0; }
int cuCtxPopCurrent_v2(void**) { return --contexts, 0; }
int cuDevicePrimaryCtxRelease(int) { return 0; }
#if RELEASE >= 11000
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
#endif
#if RELEASE >= 9000
int cuFuncSetAttribute(void*, int, int bytes) { return bytes <= shared_limit() ? 0 : 1; }
#endif

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT
    *total = active.megabytes << 20;
    return *free = std::min<size_t>(*total - allocated, setting("SIM_FREE_MEGABYTES", active.megabytes) << 20), 0;
}

// New memory is all NaN, so that reading what nothing wrote shows.
int cuMemAlloc_v2(void** address, size_t bytes) {
    IN_CONTEXT
    const bool too_large = int64_t(bytes) > setting("SIM_LARGEST_ALLOCATION", bytes);
    if (too_large || allocated + bytes > active.megabytes << 20) return ++own_counts["refusals"], 2;
    if (bytes > 1 << 19 && setting("SIM_REFUSALS") > 0) {
        own_settings["SIM_REFUSALS"] = setting("SIM_REFUSALS") - 1;
        return ++own_counts["refusals"], 2;
    }
    own_counts["allocated"] += bytes;
    if (posix_memalign(address, 256, bytes)) return 2;
    memset(*address, 0xff, bytes);
    allocated += allocations[*address] = bytes;
    peak = std::max(peak, allocated);
    return 0;
}

int cuMemFree_v2(void* address) {
    IN_CONTEXT
    allocated -= allocations.at(address), allocations.erase(address);
    return free(address), 0;
}

int cuMemHostAlloc(void** address, size_t bytes, unsigned) { IN_CONTEXT return posix_memalign(address, 4096, bytes) ? 2 : 0; }
int cuMemFreeHost(void* address) { return free(address), 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void*) { IN_CONTEXT return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void*) { IN_CONTEXT return memcpy(to, from, bytes), 0; }
int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, void*) { IN_CONTEXT return memset(to, value, bytes), 0; }
int cuStreamCreate(void** stream, unsigned) { IN_CONTEXT return *stream = &active, 0; }
int cuStreamSynchronize(void*) { IN_CONTEXT return 0; }
int cuStreamDestroy_v2(void*) { return 0; }
int cuEventCreate(void** event, unsigned) { IN_CONTEXT return *event = &active, 0; }
int cuEventRecord(void*, void*) { IN_CONTEXT return 0; }
int cuEventElapsedTime(float* milliseconds, void*, void*) { return *milliseconds = 0, 0; }
int cuEventDestroy_v2(void*) { return 0; }

// A module is its target. As a real driver does, this refuses code that is too new for it or for the card.
int cuModuleLoadData(int64_t* module, const char* ptx) {
    IN_CONTEXT
    const char* target = strstr(ptx, ".target sm_");
    const int64_t compute = active.major * 10 + active.minor, driver = setting("SIM_DRIVER", RELEASE);
    *module = atoll(target + 11);
    if (lround(10 * atof(strstr(ptx, ".version ") + 9)) > newest_ptx(driver)) return driver < 11010 ? 218 : 222;
    if (*module > compute || (target[13] == 'a' && *module != compute)) return 209;
    return broken("SIM_LOAD_ERROR", *module);
}

int cuModuleUnload(int64_t) { return 0; }

int cuModuleGetFunction(const Entry** function, int64_t module, const char* name) {
    IN_CONTEXT
    const auto found = entries().find({module, name});
    return found == entries().end() ? 500 : (*function = &found->second, 0);
}

int cuLaunchKernel(const Entry* entry, unsigned x, unsigned y, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned shared, void*, void** parameters, void**) {
    IN_CONTEXT
    if (const int error = broken("SIM_LAUNCH_ERROR", entry->target)) return std::max(error, 0);
    if (x == 0 || y == 0 || y > 65535 || threads > entry->most_threads) return 1;
    if (shared > unsigned(std::max(shared_limit(), 48 << 10))) return 1;
    if (const char* idle = getenv("SIM_IDLE_KERNEL"); idle && entry == &entries().at({entry->target, idle})) return 0;
    if (entry == &entries().at({entry->target, "scan_f32"})) ++searches, ++own_counts["searches"];
    return launch(*entry, parameters[0], {x, y}, threads, shared), 0;
}
}
