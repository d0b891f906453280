{% include "common/layer.wgsl" %}

// A dense layer whose window is its whole input, such as an encoder's last one. A workgroup
// computes one plane of outputs for a few images, and its threads share the long sums.
var<workgroup> parts: array<array<vec4<f32>, THREADS>, {{ images }}>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group);
    // Workgroups with the same weights follow each other, and so find them in the cache.
    let groups_for_images = div_ceil(args.images, {{ images }}u);
    let plane = number / groups_for_images;
    let first_image = number % groups_for_images * {{ images }}u;
    let area = args.input.width * args.input.height;
    let vectors = args.input.planes * area;
    let own_weights = plane * (BEFORE_FILTERS + 4u * vectors);

    {% for image in range(images) %}
    var sums_{{ image }} = vec4(0.0);
    let map_{{ image }} = args.input.place + min(first_image + {{ image }}u, args.images - 1u) * area;
    {% endfor %}
    for (var vector = local; vector < vectors; vector += THREADS) {
        let offset = vector / area * plane_step(args.input) + vector % area;
        {% for lane in "xyzw" %}
        let weight_{{ lane }} = weights[own_weights + BEFORE_FILTERS + {{ loop.index0 }}u * vectors + vector];
        {% endfor %}
        {% for image in range(images) %}
        let input_{{ image }} = vec4<f32>(inputs[map_{{ image }} + offset]);
        {% for lane in "xyzw" %}
        sums_{{ image }} = fma(vec4(input_{{ image }}.{{ lane }}), weight_{{ lane }}, sums_{{ image }});
        {% endfor %}
        {% endfor %}
    }
    {% for image in range(images) %}
    parts[{{ image }}][local] = sums_{{ image }};
    {% endfor %}
    workgroupBarrier();

    if local < {{ images }}u && first_image + local < args.images {
        var sums = weights[own_weights];
        for (var part = 0u; part < THREADS; part++) {
            sums += parts[local][part];
        }
        let strip = Strip(0u, 0u, first_image + local, plane);
        finish(activated(sums, weights[own_weights + 1u]), plane, strip, 0u);
    }
}
