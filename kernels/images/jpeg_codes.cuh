// Reads the Huffman codes of a baseline JPEG. crates/faceloc-cuda/src/program/jpeg/codes.rs makes
// the tables.
#pragma once
#include "common/basics.cuh"

using Code = unsigned short;

constexpr int BLOCK_VALUES = 64;

// Reads the coded bits, which are big-endian. The reader loads up to three words ahead.
struct Bits {
    const u32* next;
    u32 position;
    u32 high;
    u32 low;
    u32 ahead;

    DEVICE Bits(const u32* words, u32 position)
        : next(words + position / 32 + 3), position(position) {
        high = swapped(next[-3]);
        low = swapped(next[-2]);
        ahead = next[-1];
    }

    static DEVICE u32 swapped(u32 word) {
        return __byte_perm(word, 0, 0x0123);
    }

    // Returns the next 32 bits.
    DEVICE u32 window() const {
        return (u64(high) << 32 | low) << position % 32 >> 32;
    }

    // Moves on by fewer than 32 bits.
    DEVICE void skip(u32 count) {
        if (position % 32 + count >= 32) {
            high = low;
            low = swapped(ahead);
            ahead = *next++;
        }
        position += count;
    }
};

// A symbol is a code and the number that follows it.
struct Symbol {
    // The symbol covers `step` values of its block. The last is `value`, and the others are zero.
    int step;
    int value;

    // Brightness and then colour each have a table for a block's first value, and one for the
    // others.
    DEVICE Symbol(Bits& bits, const Code* tables, int component, bool is_first) {
        const int table = (component > 0 ? 2 * CODE_ENTRIES : 0) + (is_first ? 0 : CODE_ENTRIES);
        const u32 window = bits.window();
        const int index = max(int(window >> 22), int(window >> 16) - (0x10000 - CODE_ENTRIES));
        const u32 entry = tables[table + index];
        const u32 length = entry & 31;
        const u32 largest = (1 << (entry >> 5 & 15)) - 1;
        const u32 number = window >> (32 - length) & largest;
        step = entry >> 9;
        value = 2 * number > largest ? number : number - largest;
        bits.skip(length);
    }
};

// This is the image that a block of threads works on.
struct Image : Jpeg {
    u8* arena;

    DEVICE Image(TableArgs args) : Jpeg(table_of<Jpeg>(args)[blockIdx.y]), arena(args.arena) {}

    template <class T>
    DEVICE T* at(u64 place) const {
        return in_arena<T>(arena, place);
    }

    DEVICE int luma_blocks() const {
        return luma[0] * luma[1];
    }

    DEVICE int chroma_blocks() const {
        return chroma[0] * chroma[1];
    }

    DEVICE int unit_blocks() const {
        return luma_blocks() + 2 * chroma_blocks();
    }

    // Returns the component of a block, by its number in its unit.
    DEVICE int component(int phase) const {
        return (phase >= luma_blocks()) + (phase >= luma_blocks() + chroma_blocks());
    }

    // Leaves the image to the CPU. Later kernels then skip it.
    DEVICE void refuse() const {
        *at<u8>(refusal) = 1;
    }

    DEVICE bool is_refused() const {
        return *at<const u8>(refusal);
    }
};
