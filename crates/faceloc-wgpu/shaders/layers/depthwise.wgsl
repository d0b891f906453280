{% include "common/layer.wgsl" %}
{% include "common/depthwise_strip.wgsl" %}

// A depthwise layer, or one in pairs of channels. If it `pools`, only the largest value of each
// 2×2 results is stored.
{% set stored_rows = depthwise.strip_rows // 2 if pools else depthwise.strip_rows %}
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let strip = strip_of(begin(group) * THREADS + local, {{ stored_rows }}u);
    if strip.plane >= args.output.planes {
        return;
    }
    {% if pools %}
    let left = depthwise_strip(0u, strip.plane, strip.image, 2u * strip.x, 2u * strip.top);
    let right = depthwise_strip(0u, strip.plane, strip.image, 2u * strip.x + 1u, 2u * strip.top);
    {% for row in range(stored_rows) %}
    let upper_{{ row }} = max(left[{{ 2 * row }}], right[{{ 2 * row }}]);
    let lower_{{ row }} = max(left[{{ 2 * row + 1 }}], right[{{ 2 * row + 1 }}]);
    finish(max(upper_{{ row }}, lower_{{ row }}), strip.plane, strip, {{ row }}u);
    {% endfor %}
    {% else %}
    let results = depthwise_strip(0u, strip.plane, strip.image, strip.x, strip.top);
    {% for row in range(stored_rows) %}
    finish(results[{{ row }}], strip.plane, strip, {{ row }}u);
    {% endfor %}
    {% endif %}
}
