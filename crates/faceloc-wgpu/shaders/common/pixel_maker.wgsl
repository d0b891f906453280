{% include "common/basics.wgsl" %}
{% include "common/picture.wgsl" %}

// The frame of every shader that makes one picture from another. The shader that includes this
// defines `made_pixel`.
struct Args {
    source: Picture,
    result: Picture,
    images: u32,
    // The first word of the shader's own table in the arena.
    table: u32,
    // Whether the source is the kept image, and not in the arena.
    reads_kept: u32,
}

@group(0) @binding(0) var<storage, read_write> arena: array<u32>;
@group(0) @binding(2) var<storage, read_write> results: array<u32>;
@group(1) @binding(0) var<storage, read> kept: array<u32>;

fn table_word(number: u32) -> u32 {
    return arena[args.table + number];
}

fn source_pixel(image: u32, x: u32, y: u32) -> vec3<u32> {
    let place = pixel_place(args.source, image, x, y);
    if args.reads_kept != 0u {
        return colours_in(kept[place.first_word], kept[place.last_word], place.shift);
    }
    return colours_in(arena[place.first_word], arena[place.last_word], place.shift);
}

// A pixel, the one to its right, and the two below those.
fn source_corners(image: u32, x: u32, y: u32) -> array<vec3<u32>, 4> {
    return array(
        source_pixel(image, x, y),
        source_pixel(image, x + 1u, y),
        source_pixel(image, x, y + 1u),
        source_pixel(image, x + 1u, y + 1u),
    );
}

// A thread makes four pixels, which are three whole words.
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group) * THREADS + local;
    let threads_in_row = args.result.pitch / 3u;
    let row = number / threads_in_row;
    let image = row / args.result.height;
    if image >= args.images {
        return;
    }
    var pixels = vec4(0u);
    for (var offset = 0u; offset < 4u; offset++) {
        let x = min(number % threads_in_row * 4u + offset, args.result.width - 1u);
        let colours = made_pixel(image, x, row % args.result.height);
        pixels = vec4(pixels.yzw, colours.x | (colours.y << 8u) | (colours.z << 16u));
    }
    let place = args.result.place + 3u * number;
    results[place] = pixels.x | (pixels.y << 24u);
    results[place + 1u] = (pixels.y >> 8u) | (pixels.z << 16u);
    results[place + 2u] = (pixels.z >> 16u) | (pixels.w << 8u);
}
