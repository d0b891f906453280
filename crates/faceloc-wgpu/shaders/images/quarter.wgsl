{% include "common/pixel_maker.wgsl" %}

// The mean of a block of 4×4 pixels, rounded half up.
fn made_pixel(image: u32, x: u32, y: u32) -> vec3<u32> {
    var total = vec3(8u);
    {% for row in range(4) %}
    {% for column in range(4) %}
    total += source_pixel(image, 4u * x + {{ column }}u, 4u * y + {{ row }}u);
    {% endfor %}
    {% endfor %}
    return total >> vec3(4u);
}
