// Computes a dense layer with many channels in f16, and adds the other map of its entry if there is
// one. Both sides of the matrix product go through shared memory, and are copied there while
// earlier steps are multiplied.
//
// A step takes TILED_DEPTH channels at one tap. The taps of those channels come first, and then the
// next channels. The weights are stored by step and output, as the lines of tiled_pixels.cuh.
//
// `Product` multiplies, and gives the shape of a block. `Pixels` brings the pixels' lines.
#pragma once
#include "fused/tiled_pixels.cuh"

DEVICE Place place_at(const GeneralArgs& args, const Operands& maps, const View& positions,
                      int position) {
    const View& output = maps.output;
    const Spot spot(positions, position);
    const bool exists = spot.map < maps.count && spot.y < output.height && spot.x < output.width;
    const int pixel = (spot.map * output.height + spot.y) * output.width + spot.x;
    // There is a bit for each edge that the pixel touches: top, bottom, left and right.
    const int edges = (spot.y == 0) | (spot.y == output.height - 1) << 1 | (spot.x == 0) << 2 |
                      (spot.x == output.width - 1) << 3;
    return {exists ? pixel : NO_PIXEL, edges * args.edge_step};
}

// Blocks that make the outputs of the same pixels follow each other, so those pixels are read from
// memory once. The table has an entry for each blockIdx.y.
template <class Product, template <class> class Pixels, int OUTPUTS, int STAGES>
DEVICE void tiled_conv(GeneralArgs args) {
    constexpr int WEIGHT_VECTORS = OUTPUTS * LINE_BYTES / VECTOR_BYTES;
    // The products of Product::LAG steps may still be running, and they keep their stages.
    constexpr int AHEAD = STAGES - 1 - Product::LAG;
    const Operands maps = table_of<Operands>(args)[blockIdx.y];
    const View positions = Pixels<Product>::positions(maps);
    const int first_output = blockIdx.x % args.output_blocks * OUTPUTS;
    const int first = blockIdx.x / args.output_blocks * Product::PIXELS;
    if (first >= maps.count * positions.width * positions.height) {
        return;
    }

    const u32 weight_lines = shared_address(shared_memory());
    const Pixels<Product> pixels(args, maps, first, weight_lines + STAGES * OUTPUTS * LINE_BYTES);
    const uint4* weights = static_cast<const uint4*>(args.weights) + first_output * 8 + threadIdx.x;
    TiledStep fetched;
    const auto fetch = [&] {
        if (fetched.channel < args.input_depth) {
            pixels.fetch(args, maps.input, fetched);
            const u32 to = weight_lines + (fetched.stage * WEIGHT_VECTORS + threadIdx.x) * 16;
            UNROLL
            for (int at = 0; at < WEIGHT_VECTORS; at += Product::THREADS) {
                if (at + Product::THREADS <= WEIGHT_VECTORS || at + threadIdx.x < WEIGHT_VECTORS) {
                    copy_async_if(true, to + at * 16, weights + at);
                }
            }
            weights += args.output_blocks * WEIGHT_VECTORS;
            fetched.advance(args, STAGES);
        }
        commit_copies();
    };
    ROLLED
    for (int step = 0; step < AHEAD; ++step) {
        fetch();
    }

    LaneSums<Product::TILES, OUTPUTS> own;
    own.first_output = first_output;
    UNROLL
    for (int n = 0; n < 2 * Product::TILES; ++n) {
        const int in_block = threadIdx.x / 32 * 16 * Product::TILES + threadIdx.x % 32 / 4 + 8 * n;
        own.places[n] = place_at(args, maps, positions, first + in_block);
    }

    own.start(args, maps);

    // No product is running yet. This keeps the compiler from setting a sum while one is.
    Product::wait(own.sums);
    TiledStep step;
    ROLLED
    do {
        wait_for_copies<AHEAD - 1>();
        Product::publish();
        __syncthreads();
        const u32 own_weights = weight_lines + step.stage * OUTPUTS * LINE_BYTES;
        Product::template add<OUTPUTS>(own.sums, pixels.lines_of(step), own_weights, fetch);
        step.advance(args, STAGES);
    } while (step.channel < args.input_depth);
    Product::wait(own.sums);
    own.store(args, maps);
}

// The name has the way of the pixels, the pixels and the outputs of a block, and the number of
// stages. A multiprocessor holds `blocks` blocks.
#define TILED_KERNEL(Product, name, Pixels, pixels, outputs, stages, blocks) \
    KERNEL(tiled_##name##_m##pixels##_n##outputs##_s##stages, GeneralArgs,   \
           Product<pixels>::THREADS, blocks, tiled_conv<Product<pixels>, Pixels, outputs, stages>)
