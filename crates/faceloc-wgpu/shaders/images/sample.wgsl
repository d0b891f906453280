{% include "common/pixel_maker.wgsl" %}
{% include "common/double.wgsl" %}

// Samples a chip by the rule of `Halved`, from the last of its halves. The table has the left, the
// top, the width and the height of the source's window. Then it has the origin, the step across and
// the step down, each as an x and a y in f64.
fn table_double(number: u32) -> Double {
    return double_of_bits(Wide(table_word(4u + 2u * number), table_word(5u + 2u * number)));
}

fn place_on(axis: u32, column: u32, row: u32) -> Double {
    let across = product(table_double(2u + axis), double_of(column));
    let down = product(table_double(4u + axis), double_of(row));
    return sum(sum(across, down), table_double(axis));
}

fn has_both_neighbours(place: Double, side: u32) -> bool {
    return !place.is_negative && truncated(place) < max(side, 1u) - 1u;
}

fn made_pixel(image: u32, column: u32, row: u32) -> vec3<u32> {
    let x = place_on(0u, column, row);
    let y = place_on(1u, column, row);
    if !has_both_neighbours(x, table_word(2u)) || !has_both_neighbours(y, table_word(3u)) {
        return vec3(0u);
    }
    let left = truncated(x);
    let top = truncated(y);
    let corners = source_corners(0u, table_word(0u) + left, table_word(1u) + top);
    return blend_precisely(corners, difference(x, double_of(left)), difference(y, double_of(top)));
}
