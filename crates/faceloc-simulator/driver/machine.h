// The simulated machine as a test has set it up. src/lib.rs lists the settings.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

// Only api.cpp includes this file.
namespace {
// Tests that share a process have settings and counts for their own thread. The maps are never
// destroyed, because mingw-w64 would run their destructors after it has freed them.
using Numbers = std::map<std::string, int64_t>;
thread_local Numbers& thread_settings = *new Numbers;
thread_local Numbers& thread_counts = *new Numbers;

// This thread's value of a setting, or else the environment's, or else `otherwise`.
int64_t setting(const char* name, int64_t otherwise = 0) {
    if (thread_settings.count(name)) {
        return thread_settings[name];
    }
    const char* text = getenv(name);
    return text ? atoll(text) : otherwise;
}

struct Card {
    char name[64];
    int major;
    int minor;
    size_t megabytes;

    // The most shared memory that a kernel can ask for. Cards before Volta grant no such request.
    int shared_memory_on_request() const {
        if (major >= 9) {
            return 227 << 10;
        }
        if (major == 8) {
            return 99 << 10;
        }
        return major == 7 ? 64 << 10 : 0;
    }
};

// The cards that the driver sees. An empty CUDA_VISIBLE_DEVICES hides all, and any other hides
// none.
std::vector<Card> cards() {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && *visible == '\0') {
        return {};
    }
    const char* text = getenv("SIM_CARDS");
    if (!text) {
        text = "Simulated H100,9,0,8000";
    }
    std::vector<Card> all;
    Card card;
    int length;
    while (sscanf(text, "%63[^,],%d,%d,%zu%n", card.name, &card.major, &card.minor, &card.megabytes,
                  &length) == 4) {
        all.push_back(card);
        text += length;
        if (*text == ';') {
            ++text;
        }
    }
    return all;
}
}  // namespace
