// A Vulkan driver that passes its calls on to Mesa's lavapipe, calls that a discrete GPU, and fails
// where the environment says so. src/lib.rs lists the variables.
//
// It needs no Vulkan header, since it touches only a few fields.
#include <dlfcn.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

using Function = void (*)();
using Finder = Function (*)(void*, const char*);

enum Result { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4, UNKNOWN = -13 };
constexpr uint32_t DISCRETE_GPU = 2;

// The starts of VkPhysicalDeviceProperties, VkPhysicalDeviceProperties2 and VkMemoryAllocateInfo.
struct Properties {
    uint32_t api_version, driver_version, vendor, device, type;
};
struct Properties2 {
    uint32_t type;
    void* next;
    Properties properties;
};
struct Allocation {
    uint32_t type;
    void* next;
    uint64_t bytes;
};

// lavapipe's own functions.
Finder real_find_for_device;
void (*real_properties)(void*, Properties*);
void (*real_properties2)(void*, Properties2*);
int (*real_create_device)(void*, void*, void*, void*);
int (*real_allocate)(void*, const Allocation*, void*, void*);
int (*real_create_pipelines)(void*, uint64_t, uint32_t, void*, void*, uint64_t*);
int (*real_submit)(void*, uint32_t, void*, uint64_t);
int (*real_wait_until_idle)(void*);
int (*real_read_semaphore)(void*, uint64_t, uint64_t*);

std::atomic<long long> submissions;
std::atomic<bool> is_lost;

long long setting(const char* name, long long otherwise) {
    const char* text = getenv(name);
    return text ? atoll(text) : otherwise;
}

// Tells the test of a step, and crashes or is asked to end there if it is meant to.
void reach(const std::string& step) {
    fprintf(stderr, "the simulated Vulkan driver is %s\n", step.c_str());
    const char* fatal = getenv("SIM_VULKAN_CRASH");
    if (fatal && step == fatal) {
        _Exit(EXIT_FAILURE + 100);
    }
    const char* interrupted = getenv("SIM_VULKAN_INTERRUPT");
    if (interrupted && step == interrupted) {
        raise(SIGTERM);
    }
}

void* in_lavapipe(const char* name) {
    static void* library = (reach("starting"), dlopen("libvulkan_lvp.so", RTLD_NOW));
    return library ? dlsym(library, name) : nullptr;
}

void properties(void* gpu, Properties* result) {
    real_properties(gpu, result);
    result->type = DISCRETE_GPU;
}

void properties2(void* gpu, Properties2* result) {
    real_properties2(gpu, result);
    result->properties.type = DISCRETE_GPU;
}

int create_device(void* gpu, void* info, void* allocator, void* device) {
    reach("opening");
    is_lost = false;
    return real_create_device(gpu, info, allocator, device);
}

int allocate(void* device, const Allocation* info, void* allocator, void* memory) {
    if ((long long)info->bytes > setting("SIM_VULKAN_LARGEST_ALLOCATION", INT64_MAX)) {
        return OUT_OF_DEVICE_MEMORY;
    }
    return real_allocate(device, info, allocator, memory);
}

int create_pipelines(void* device, uint64_t cache, uint32_t count, void* infos, void* allocator,
                     uint64_t* pipelines) {
    if (setting("SIM_VULKAN_NO_SHADERS", 0)) {
        pipelines[0] = 0;
        return UNKNOWN;
    }
    return real_create_pipelines(device, cache, count, infos, allocator, pipelines);
}

int submit(void* queue, uint32_t count, void* infos, uint64_t fence) {
    if (++submissions <= setting("SIM_VULKAN_LOST_AFTER", INT64_MAX)) {
        return real_submit(queue, count, infos, fence);
    }
    // A card that is lost no longer touches memory.
    real_wait_until_idle(queue);
    is_lost = true;
    return setting("SIM_VULKAN_LOST_IN_WAIT", 0) ? 0 : DEVICE_LOST;
}

int read_semaphore(void* device, uint64_t semaphore, uint64_t* value) {
    return is_lost ? DEVICE_LOST : real_read_semaphore(device, semaphore, value);
}

// Keeps the function that was `found`, and returns ours in its place.
template <typename F>
Function swap(Function found, F& real, F ours) {
    real = reinterpret_cast<F>(found);
    return reinterpret_cast<Function>(ours);
}

Function find_for_device(void* device, const char* name);

Function replaced(Function found, const std::string& name) {
    if (!found) {
        return nullptr;
    }
    if (name == "vkGetDeviceProcAddr") {
        return swap(found, real_find_for_device, find_for_device);
    }
    if (name == "vkGetPhysicalDeviceProperties") {
        return swap(found, real_properties, properties);
    }
    if (name == "vkGetPhysicalDeviceProperties2" || name == "vkGetPhysicalDeviceProperties2KHR") {
        return swap(found, real_properties2, properties2);
    }
    if (name == "vkCreateDevice") {
        return swap(found, real_create_device, create_device);
    }
    if (name == "vkAllocateMemory") {
        return swap(found, real_allocate, allocate);
    }
    if (name == "vkCreateComputePipelines") {
        return swap(found, real_create_pipelines, create_pipelines);
    }
    if (name == "vkQueueSubmit") {
        return swap(found, real_submit, submit);
    }
    if (name == "vkQueueWaitIdle") {
        return swap(found, real_wait_until_idle, reinterpret_cast<int (*)(void*)>(found));
    }
    if (name == "vkGetSemaphoreCounterValue" || name == "vkGetSemaphoreCounterValueKHR") {
        return swap(found, real_read_semaphore, read_semaphore);
    }
    return found;
}

Function find_for_device(void* device, const char* name) {
    return replaced(real_find_for_device(device, name), name);
}

}  // namespace

extern "C" int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
    void* negotiate = in_lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion");
    return negotiate ? reinterpret_cast<int (*)(uint32_t*)>(negotiate)(version) : UNKNOWN;
}

extern "C" Function vk_icdGetInstanceProcAddr(void* instance, const char* name) {
    const Finder find = reinterpret_cast<Finder>(in_lavapipe("vk_icdGetInstanceProcAddr"));
    return find ? replaced(find(instance, name), name) : nullptr;
}
