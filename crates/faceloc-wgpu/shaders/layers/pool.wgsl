{% include "common/layer.wgsl" %}

// The largest value of each window, or its mean. The padding counts as zeros.
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let strip = strip_of(begin(group) * THREADS + local, 1u);
    if strip.plane >= args.output.planes {
        return;
    }
    let left = strip.x * {{ axis.stride }}u - {{ axis.pad }}u;
    let top = strip.top * {{ axis.stride }}u - {{ axis.pad }}u;
    var result = vec4({{ "-3.4e38" if is_max else "0.0" }});
    for (var row = 0u; row < {{ axis.kernel }}u; row++) {
        for (var column = 0u; column < {{ axis.kernel }}u; column++) {
            let x = left + column;
            let y = top + row;
            let is_inside = x < args.input.width && y < args.input.height;
            let cell = cell_of(args.input, strip.plane, strip.image, x, y);
            let value = vec4<f32>(inputs[cell_or_zeros(cell, is_inside)]);
            result = {{ "max(result, value)" if is_max else "result + value" }};
        }
    }
    {% if not is_max %}
    result /= {{ axis.kernel * axis.kernel }}.0;
    {% endif %}
    finish(result, strip.plane, strip, 0u);
}
