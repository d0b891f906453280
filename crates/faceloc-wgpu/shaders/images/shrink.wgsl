{% include "common/basics.wgsl" %}

// Makes some rows of a pyramid's level from the level before it.

// Where a level lies. Rows that are not stored may lie outside the arena.
struct Surface {
    // The cell of the first image's top left pixel.
    origin: u32,
    // The cells from one row to the next, and from one image to the next.
    pitch: u32,
    image_step: u32,
    width: u32,
}

struct Args {
    source: Surface,
    result: Surface,
    images: u32,
    first_row: u32,
    rows: u32,
    // The first entry of the table, which has one for each column and then one for each row.
    table: u32,
    source_height: u32,
}

struct Sample {
    // The source's column or row at or before the position.
    near: u32,
    far_share: f32,
}

@group(0) @binding(0) var<storage, read_write> sources: array<vec4<{{ element }}>>;
@group(0) @binding(1) var<storage, read_write> samples: array<Sample>;
@group(0) @binding(2) var<storage, read_write> results: array<vec4<{{ element }}>>;

fn cell_of(surface: Surface, image: u32, x: u32, y: u32) -> u32 {
    return surface.origin + image * surface.image_step + y * surface.pitch + x;
}

fn blended_row(image: u32, column: Sample, y: u32) -> vec4<f32> {
    let far_column = min(column.near + 1u, args.source.width - 1u);
    let near = vec4<f32>(sources[cell_of(args.source, image, column.near, y)]);
    let far = vec4<f32>(sources[cell_of(args.source, image, far_column, y)]);
    return fma(far - near, vec4(column.far_share), near);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group) * THREADS + local;
    let line = number / args.result.width;
    let image = line / args.rows;
    if image >= args.images {
        return;
    }
    let x = number % args.result.width;
    let y = args.first_row + line % args.rows;
    let column = samples[args.table + x];
    let row = samples[args.table + args.result.width + y];
    let upper = blended_row(image, column, row.near);
    let lower = blended_row(image, column, min(row.near + 1u, args.source_height - 1u));
    let value = fma(lower - upper, vec4(row.far_share), upper);
    results[cell_of(args.result, image, x, y)] = vec4<{{ element }}>(value);
}
