// Computes MMOD's first two layers from a canvas, in one kernel: 5 x 5 at stride 2, from 3 to 16 to
// 32 channels. The map between them is the largest of all, and never leaves the registers: the sums
// of one product are laid out as the next one's operand.
//
// Five pixels of three channels are 15 consecutive halves, so a row of the first filter is one
// product of depth 16. Each quad of lanes computes four pixels of the first layer and gets three
// more from the next quad, which gives it two pixels of the second. The last quad has no next, so a
// strip is 14 pixels wide.
#pragma once
#include "fused/strip.cuh"

// One strip's part of a canvas row starts this many uint4 after that of the strip before.
constexpr int STEM_ADVANCE = 21;

// The second layer's weights come first, as in strip_conv.cuh, then the first's by row and output.
constexpr int STEM_SECOND_BYTES = 25 * 4 * WEIGHT_BLOCK;
constexpr int STEM_BYTES = STEM_SECOND_BYTES + 5 * 2 * WEIGHT_BLOCK;

// Holds a canvas row as the operand of the first layer, for a quad's pixels 0 and 2, and 1 and 3.
struct StemRow {
    uint4 tiles[2];

    // A pixel is 3 words on from the last, and a quad 12: the eight quads fall into different
    // banks.
    DEVICE void read(const u32* words) {
        UNROLL
        for (int tile = 0; tile < 2; ++tile, words += 3) {
            tiles[tile] = uint4{words[0], words[6], words[4], words[10]};
        }
    }
};

// Computes one row of the first layer from five rows of the canvas, and lays it out as the five
// taps of the second layer.
DEVICE void stem_taps(const StemRow* rows, const uint2 (&weights)[5][2], const float2* bias,
                      uint4 (&taps)[1][5]) {
    u32 pixels[7][2];
    UNROLL
    for (int block = 0; block < 2; ++block) {
        const float2 pair = bias[block * 4];
        UNROLL
        for (int tile = 0; tile < 2; ++tile) {
            float sums[4] = {pair.x, pair.y, pair.x, pair.y};
            UNROLL
            for (int row = 0; row < 5; ++row) {
                mma(sums, rows[row].tiles[tile], weights[row][block]);
            }
            pixels[tile][block] = pack_relu(sums[0], sums[1]);
            pixels[tile + 2][block] = pack_relu(sums[2], sums[3]);
        }
        UNROLL
        for (int n = 0; n < 3; ++n) {
            pixels[4 + n][block] = __shfl_down_sync(~0u, pixels[n][block], 4);
        }
    }
    UNROLL
    for (int tap = 0; tap < 5; ++tap) {
        taps[0][tap] =
            uint4{pixels[tap][0], pixels[tap + 2][0], pixels[tap][1], pixels[tap + 2][1]};
    }
}

// `args.bias` holds the second layer's 32 biases, then the first's 16. Shared memory holds the
// weights, those biases, and then four canvas rows for each warp.
template <class Product>
DEVICE void strip_stem(ConvArgs args) {
    const int lane = threadIdx.x % 32;
    const int quad = lane / 4;
    const int quad_lane = lane % 4;
    float* biases = reinterpret_cast<float*>(shared_memory() + STEM_BYTES / 16);
    uint4* staged = shared_memory() + STEM_BYTES / 16 + 12 + threadIdx.x / 32 * 4 * STEM_ROW;
    if (threadIdx.x < 48) {
        biases[threadIdx.x] = static_cast<const float*>(args.bias)[threadIdx.x];
    }
    const u32 weights = stage_weights<Product>(static_cast<const uint4*>(args.weights), STEM_BYTES);
    const float2* bias = reinterpret_cast<const float2*>(biases) + quad_lane;
    const u32* words = reinterpret_cast<const u32*>(staged) + quad * 12 + quad_lane;
    uint2 first_weights[5][2];
    UNROLL
    for (int at = 0; at < 10; ++at) {
        first_weights[at / 2][at % 2] =
            load_weights(weights + STEM_SECOND_BYTES + at * WEIGHT_BLOCK);
    }

    for_each_task(args, [&](const Task task) {
        const LayerMaps& maps = task.maps;
        const int column = task.strip * STEM_ADVANCE + lane;
        const int x = (task.strip * STEM_PAIRS + quad) * 2;
        const u32 height = lane < STEM_ROW && column < maps.input_plane ? maps.input_height : 0;
        int y = task.first_row * 4 - 1;
        const uint4* from = in_arena<const uint4>(args.arena, maps.input) +
                            (long long)y * maps.input_plane + column;
        uint4 fetched[4];
        const auto fetch = [&] {
            UNROLL
            for (int n = 0; n < 4; ++n, ++y, from += maps.input_plane) {
                fetched[n] = load_if(u32(y) < height, from);
            }
        };
        // Hands the four fetched rows to the whole warp, and starts on the next four.
        const auto stage = [&] {
            __syncwarp();
            UNROLL
            for (int n = 0; n < 4; ++n) {
                if (lane < STEM_ROW) {
                    staged[n * STEM_ROW + lane] = fetched[n];
                }
            }
            __syncwarp();
            fetch();
        };
        StemRow rows[7];
        fetch();
        stage();
        UNROLL
        for (int n = 0; n < 3; ++n) {
            rows[n].read(words + (n + 1) * STEM_ROW * 4);
        }

        Window<3, 32, 1> window;
        ROLLED
        for (int step = -2; step < args.rows; ++step) {
            stage();
            uint4 even[1][5];
            uint4 odd[1][5];
            UNROLL
            for (int n = 0; n < 2; ++n) {
                rows[3 + n].read(words + n * STEM_ROW * 4);
            }
            stem_taps(rows, first_weights, bias + 16, even);
            window.advance(bias);
            Product::template add<96>(window.sums, even, weights);
            UNROLL
            for (int n = 2; n < 4; ++n) {
                rows[3 + n].read(words + n * STEM_ROW * 4);
            }
            stem_taps(rows + 2, first_weights, bias + 16, odd);
            Product::wait(window.sums);
            Product::template add<64>(window.sums, odd, weights + 15 * 4 * WEIGHT_BLOCK);
            UNROLL
            for (int n = 0; n < 3; ++n) {
                rows[n] = rows[n + 4];
            }
            Product::wait(window.sums);
            const int row = task.first_row + step;
            if (step >= 0 && row < maps.end_row && x < maps.width && quad < STEM_PAIRS) {
                uint4* to = in_arena<uint4>(args.arena, maps.output) + u64(row) * 2 * maps.plane +
                            x * 2 + quad_lane;
                window.store(0, to, maps.plane, x + 1 < maps.width);
            }
        }
    });
}
