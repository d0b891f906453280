{% include "common/pixel_maker.wgsl" %}
{% include "common/wide.wgsl" %}

// Cuts a chip by the rule of `Warp`. The table has the origin, the step across and the step down,
// each as an x and a y of 64 bits.

// The column or row at or before a place, and the weight of the next one.
struct Place {
    near: u32,
    far_weight: u32,
}

fn table_number(number: u32) -> Wide {
    return Wide(table_word(2u * number), table_word(2u * number + 1u));
}

fn place_on(axis: u32, column: u32, row: u32) -> Place {
    let across = wide_multiple(table_number(2u + axis), column);
    let down = wide_multiple(table_number(4u + axis), row);
    let place = wide_sum(table_number(axis), wide_sum(across, down));
    // A place before the image becomes a huge number, and so is outside like one after it. One that
    // is too far away for 32 bits is brought nearer, and stays outside.
    let high = bitcast<u32>(clamp(bitcast<i32>(place.high), -0x400000, 0x400000));
    return Place((high << 8u) | (place.low >> 24u), (place.low >> 16u) & 255u);
}

fn pixel_or_black(x: u32, y: u32) -> vec3<u32> {
    let is_inside = x < args.source.width && y < args.source.height;
    return select(vec3(0u), source_pixel(0u, x, y), is_inside);
}

fn weighted(near: vec3<u32>, far: vec3<u32>, far_weight: u32) -> vec3<u32> {
    return near * (256u - far_weight) + far * far_weight;
}

fn blended_row(x: Place, y: u32) -> vec3<u32> {
    return weighted(pixel_or_black(x.near, y), pixel_or_black(x.near + 1u, y), x.far_weight);
}

fn made_pixel(image: u32, column: u32, row: u32) -> vec3<u32> {
    let x = place_on(0u, column, row);
    let y = place_on(1u, column, row);
    let total = weighted(blended_row(x, y.near), blended_row(x, y.near + 1u), y.far_weight);
    return (total + 32768u) >> vec3(16u);
}
