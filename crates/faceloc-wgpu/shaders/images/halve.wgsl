{% include "common/pixel_maker.wgsl" %}

// One halving by the rule of `Halved`. The table has the left and the top of the source's window.
fn made_pixel(image: u32, x: u32, y: u32) -> vec3<u32> {
    let left = table_word(0u) + 2u * x;
    let top = table_word(1u) + 2u * y;
    var weights = array(1u, 4u, 6u, 4u, 1u);
    var total = vec3(0u);
    for (var row = 0u; row < 5u; row++) {
        for (var column = 0u; column < 5u; column++) {
            total += weights[row] * weights[column] * source_pixel(0u, left + column, top + row);
        }
    }
    return total >> vec3(8u);
}
