{% include "common/pixel_maker.wgsl" %}

// Draws a canvas by the rule of `Resized`. The table has a `Blend` for each column of the canvas,
// and then one for each row. Where the canvas stays black, both weights are zero.
struct Blend {
    sources: vec2<u32>,
    weights: vec2<u32>,
}

fn blend_at(number: u32) -> Blend {
    let first = 4u * number;
    return Blend(
        vec2(table_word(first), table_word(first + 1u)),
        vec2(table_word(first + 2u), table_word(first + 3u)),
    );
}

fn blended_row(column: Blend, y: u32) -> vec3<u32> {
    let left = source_pixel(0u, column.sources.x, y) * column.weights.x;
    let right = source_pixel(0u, column.sources.y, y) * column.weights.y;
    return (left + right) >> vec3(4u);
}

fn made_pixel(image: u32, x: u32, y: u32) -> vec3<u32> {
    let column = blend_at(x);
    let row = blend_at(args.result.width + y);
    let upper = (blended_row(column, row.sources.x) * row.weights.x) >> vec3(16u);
    let lower = (blended_row(column, row.sources.y) * row.weights.y) >> vec3(16u);
    return (upper + lower + 2u) >> vec3(2u);
}
