{% include "common/layer.wgsl" %}

// The sum of two maps, each of which is zero where it has no cell. If the layer `doubles`, each
// cell of the input counts for 2×2. Doubling alone is such a sum with an empty map.
fn cell_in(stack: Stack, strip: Strip, shift: u32) -> u32 {
    let x = strip.x >> shift;
    let y = strip.top >> shift;
    let is_inside = strip.plane < stack.planes && x < stack.width && y < stack.height;
    return cell_or_zeros(cell_of(stack, strip.plane, strip.image, x, y), is_inside);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let strip = strip_of(begin(group) * THREADS + local, 1u);
    if strip.plane >= args.output.planes {
        return;
    }
    let input = vec4<f32>(inputs[cell_in(args.input, strip, {{ 1 if doubles else 0 }}u)]);
    let other = vec4<f32>(others[cell_in(args.other, strip, 0u)]);
    finish(max(input + other, vec4(args.least_sum)), strip.plane, strip, 0u);
}
