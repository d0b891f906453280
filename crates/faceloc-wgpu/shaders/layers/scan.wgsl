{% include "common/basics.wgsl" %}
{% include "common/stack.wgsl" %}

// Adds the scores that are above the threshold to the list of candidates, each with its details.
// The list's first word counts them, also those for which it has no room.
struct Args {
    // Both are in f32.
    scores: Stack,
    details: Stack,
    images: u32,
    first_job: u32,
    level_and_head: u32,
    score_channels: u32,
    first_detail: u32,
    detail_channels: u32,
    threshold: f32,
    // The rows that are read, and the number that the first of them is reported with.
    first_row: u32,
    rows: u32,
    reported_row: u32,
    list: u32,
    room: u32,
}

const CANDIDATE_WORDS = 5u;

@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

fn value_of(stack: Stack, channel: u32, image: u32, x: u32, y: u32) -> f32 {
    return values[4u * cell_of(stack, channel / 4u, image, x, y) + channel % 4u];
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group) * THREADS + local;
    let channel = number % args.score_channels;
    let cell = number / args.score_channels;
    let x = cell % args.scores.width;
    let line = cell / args.scores.width;
    let row = line % args.rows;
    let image = line / args.rows;
    if image >= args.images {
        return;
    }
    let y = args.first_row + row;
    let score = value_of(args.scores, channel, image, x, y);
    if !(score > args.threshold) {
        return;
    }
    let entry = atomicAdd(&counts[args.list], 1u);
    if entry >= args.room {
        return;
    }
    let first = args.list + 1u + entry * (CANDIDATE_WORDS + args.detail_channels);
    words[first] = ((args.first_job + image) << 16u) | channel;
    words[first + 1u] = args.level_and_head;
    words[first + 2u] = x;
    words[first + 3u] = args.reported_row + row;
    words[first + 4u] = bitcast<u32>(score);
    for (var detail = 0u; detail < args.detail_channels; detail++) {
        let value = value_of(args.details, args.first_detail + detail, image, x, y);
        words[first + CANDIDATE_WORDS + detail] = bitcast<u32>(value);
    }
}
