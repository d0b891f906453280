{% include "common/basics.wgsl" %}
{% include "common/stack.wgsl" %}

// The frame of every shader that computes a layer.
struct Args {
    input: Stack,
    // The map that is added, if there is one.
    other: Stack,
    output: Stack,
    images: u32,
    // The least value of a sum of two maps.
    least_sum: f32,
}

alias Output = vec4<{{ output_element }}>;

@group(0) @binding(0) var<storage, read_write> inputs: array<vec4<{{ input_element }}>>;
@group(0) @binding(1) var<storage, read_write> others: array<vec4<{{ other_element }}>>;
@group(0) @binding(2) var<storage, read_write> outputs: array<Output>;
// A convolution's weights lie plane by plane of its outputs. Each plane has its biases, then its
// slopes, and then its filters.
@group(1) @binding(0) var<storage, read> weights: array<vec4<f32>>;

const BEFORE_FILTERS = 2u;

// Every activation multiplies negative sums by a slope, which is 1 for none and 0 for a ReLU.
fn activated(sums: vec4<f32>, slopes: vec4<f32>) -> vec4<f32> {
    return select(sums, sums * slopes, sums < vec4(0.0));
}

// Some cells of the output that lie below each other. Neighbouring threads take neighbouring
// strips, so they read and write neighbouring memory.
struct Strip {
    x: u32,
    top: u32,
    image: u32,
    // How often the numbers have gone through all the strips of a plane.
    plane: u32,
}

fn strip_of(number: u32, rows: u32) -> Strip {
    let strips_down = div_ceil(args.output.height, rows);
    let line = number / args.output.width;
    let map = line / strips_down;
    let top = line % strips_down * rows;
    return Strip(number % args.output.width, top, map % args.images, map / args.images);
}

// Stores a convolution's result, unless its row is below the map.
fn finish(result: vec4<f32>, plane: u32, strip: Strip, row: u32) {
    if strip.top + row >= args.output.height {
        return;
    }
    let cell = cell_of(args.output, plane, strip.image, strip.x, strip.top + row);
    {% if adds %}
    let other = vec4<f32>(others[cell - args.output.place + args.other.place]);
    outputs[cell] = Output(max(result + other, vec4(args.least_sum)));
    {% else %}
    outputs[cell] = Output(result);
    {% endif %}
}
