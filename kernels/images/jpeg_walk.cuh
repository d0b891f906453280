// Finds where each block of a JPEG starts, with a thread for each span of its bits.
//
// Only the start of a restart interval is known. But a reader that starts at a wrong place soon
// falls into step with the true codes. So each thread guesses, by reading up to its span from some
// way before. A guess is right if the span before was right and ends there, and the wrong ones are
// read again.
#pragma once
#include "images/jpeg_codes.cuh"

// Shared memory starts with the four tables of codes, which take this many uint4.
constexpr int TABLE_VECTORS = 4 * CODE_ENTRIES * sizeof(Code) / sizeof(uint4);

// Codes that stay out of step are left to the CPU, once one thread would have to read this many
// spans again.
constexpr int MOST_REREADS = 256;

// Copies the tables into shared memory. Each code waits for the one before it, so these kernels
// take as long as their loads do.
DEVICE void share_tables(const Image& image) {
    BY_FOURS
    for (int n = threadIdx.x; n < TABLE_VECTORS; n += blockDim.x) {
        shared_memory()[n] = image.at<const uint4>(image.codes)[n];
    }
    __syncthreads();
}

// Reads the blocks that start from `from` on and before the bit `end`, unless they run past
// `limit`. Each is shown to `visit`, with the tally of those before it.
template <class Visit>
DEVICE Walk walk(const Image& image, Cursor from, u32 end, u32 limit, Tally tally, Visit visit) {
    Bits bits(image.at<const u32>(image.bits), from.bit);
    Cursor to = from;
    int component = image.component(from.phase);
    int values = 0;
    int difference = 0;
    // One loop over all blocks keeps the lanes of a warp together.
    while (to.bit < end) {
        const Symbol symbol(bits, reinterpret_cast<const Code*>(shared_memory()), component,
                            values == 0);
        if (bits.position > limit) {
            break;
        }
        if (values == 0) {
            difference = symbol.value;
        }
        values += symbol.step;
        if (values < BLOCK_VALUES) {
            continue;
        }

        visit(tally.blocks, BlockStart{to.bit, component == 0   ? tally.sums[0]
                                               : component == 1 ? tally.sums[1]
                                                                : tally.sums[2]});
        ++tally.blocks;
        UNROLL
        for (int n = 0; n < 3; ++n) {
            tally.sums[n] += n == component ? difference : 0;
        }
        to = Cursor{bits.position, to.phase + 1 == image.unit_blocks() ? 0 : to.phase + 1};
        component = image.component(to.phase);
        values = 0;
    }
    return Walk{from, to, tally};
}

// Walks as above, only to count the blocks.
DEVICE Walk count_blocks(const Image& image, Cursor from, u32 end, u32 limit) {
    return walk(image, from, end, limit, Tally{}, [](u32, BlockStart) {});
}

// Guesses where the first block of each span starts, and reads the span from there.
DEVICE void guess(TableArgs args) {
    const Image image(args);
    share_tables(image);
    if (thread_index() >= image.span_count) {
        return;
    }
    const CodeSpan* spans = image.at<const CodeSpan>(image.spans);
    const CodeSpan span = spans[thread_index()];
    const u32 run_up = min(u32(image.run_up), span.start - spans[span.first_span].start);
    const Cursor from =
        count_blocks(image, Cursor{span.start - run_up, 0}, span.start, span.limit).to;
    image.at<Walk>(image.walks)[thread_index()] = count_blocks(image, from, span.end, span.limit);
}

// Checks the guess of the span after each of `spans` spans, whose numbers `span` gives. A wrong
// guess is moved to where the span before it ends, and is listed. Returns how many were wrong.
template <class Number>
DEVICE u32 list_wrong_guesses(const Image& image, u32 spans, Number span, u32* list) {
    u32* count = reinterpret_cast<u32*>(shared_memory() + TABLE_VECTORS);
    if (threadIdx.x == 0) {
        *count = 0;
    }
    __syncthreads();
    Walk* walks = image.at<Walk>(image.walks);
    for (u32 n = threadIdx.x; n < spans; n += JOIN_THREADS) {
        const u32 next = span(n) + 1;
        if (next == u32(image.span_count)) {
            continue;
        }
        const Cursor guessed = walks[next].from;
        const Cursor reached = walks[next - 1].to;
        const bool is_known = image.at<const CodeSpan>(image.spans)[next].first_span == next;
        if (is_known || (guessed.bit == reached.bit && guessed.phase == reached.phase)) {
            continue;
        }
        walks[next].from = reached;
        list[atomicAdd(count, 1u)] = next;
    }
    __syncthreads();
    return *count;
}

DEVICE void add(Tally& total, Tally more) {
    total.blocks += more.blocks;
    UNROLL
    for (int n = 0; n < 3; ++n) {
        total.sums[n] += more.sums[n];
    }
}

// Returns the total of the threads before this one. This overwrites the tables in shared memory.
DEVICE Tally total_before(Tally own) {
    Tally* totals = reinterpret_cast<Tally*>(shared_memory());
    totals[threadIdx.x] = own;
    __syncthreads();
    for (u32 reach = 1; reach < JOIN_THREADS; reach *= 2) {
        if (threadIdx.x >= reach) {
            add(own, totals[threadIdx.x - reach]);
        }
        __syncthreads();
        totals[threadIdx.x] = own;
        __syncthreads();
    }
    return threadIdx.x > 0 ? totals[threadIdx.x - 1] : Tally{};
}

// Replaces each span's tally with the total of the spans before it.
DEVICE void accumulate(const Image& image) {
    Walk* walks = image.at<Walk>(image.walks);
    const int each = (image.span_count + JOIN_THREADS - 1) / JOIN_THREADS;
    const int first = threadIdx.x * each;
    const int end = min(first + each, image.span_count);
    Tally share = {};
    BY_FOURS
    for (int span = first; span < end; ++span) {
        add(share, walks[span].tally);
    }
    Tally total = total_before(share);
    BY_FOURS
    for (int span = first; span < end; ++span) {
        const Tally own = walks[span].tally;
        walks[span].tally = total;
        add(total, own);
    }
}

// One block of threads mends an image's guesses, until each span starts where the one before it
// ends.
DEVICE void join(TableArgs args) {
    const Image image(args);
    share_tables(image);
    const auto list = [&](int round) {
        return image.at<u32>(image.wrong) + round % 2 * image.span_count;
    };
    u32 count = list_wrong_guesses(image, image.span_count, [](u32 n) { return n; }, list(0));
    for (int round = 0, rereads = 0; count > 0; ++round) {
        rereads += (count + JOIN_THREADS - 1) / JOIN_THREADS;
        if (rereads > MOST_REREADS) {
            return image.refuse();
        }
        const u32* wrong = list(round);
        for (u32 n = threadIdx.x; n < count; n += JOIN_THREADS) {
            const CodeSpan span = image.at<const CodeSpan>(image.spans)[wrong[n]];
            Walk& own = image.at<Walk>(image.walks)[wrong[n]];
            own = count_blocks(image, own.from, span.end, span.limit);
        }
        __syncthreads();
        count = list_wrong_guesses(image, count, [&](u32 n) { return wrong[n]; }, list(round + 1));
    }
    accumulate(image);
}

// Writes each block's start. If every interval ends with the right number of blocks, all have been
// written.
DEVICE void index_blocks(TableArgs args) {
    const Image image(args);
    share_tables(image);
    if (thread_index() >= image.span_count || image.is_refused()) {
        return;
    }
    const CodeSpan span = image.at<const CodeSpan>(image.spans)[thread_index()];
    const Walk* walks = image.at<const Walk>(image.walks);
    // The sums start anew with each interval, and the count of blocks goes on.
    Tally before = walks[thread_index()].tally;
    UNROLL
    for (int n = 0; n < 3; ++n) {
        before.sums[n] -= walks[span.first_span].tally.sums[n];
    }

    const auto record = [&](u32 number, BlockStart block) {
        if (number < span.end_block) {
            image.at<BlockStart>(image.blocks)[number] = block;
        }
    };
    const Walk done = walk(image, walks[thread_index()].from, span.end, span.limit, before, record);
    const bool is_last = span.end == span.limit;
    if (is_last && (done.tally.blocks != span.end_block || span.limit - done.to.bit >= 8)) {
        image.refuse();
    }
}

KERNEL(jpeg_guess, TableArgs, WALK_THREADS, 1, guess)
KERNEL(jpeg_join, TableArgs, JOIN_THREADS, 1, join)
KERNEL(jpeg_index, TableArgs, WALK_THREADS, 1, index_blocks)
