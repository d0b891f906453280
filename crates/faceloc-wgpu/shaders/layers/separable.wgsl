{% include "common/layer.wgsl" %}
{% include "common/depthwise_strip.wgsl" %}

// A depthwise layer and the 1×1 layer after it. The map between them is never stored.
//
// The teams of a workgroup share their strips, and together they have all planes of the output. In
// each round, every team filters one plane of the input into workgroup memory. Then each multiplies
// all those planes by its own weights. The depthwise layer's weights follow those of the other.
{% set strip_rows = depthwise.strip_rows %}
const TEAMS = {{ tile.teams }}u;
const TEAM_SIZE = THREADS / TEAMS;
const PLANES = {{ tile.planes }}u;
const ROUND_WEIGHTS = 4u * TEAMS;

var<workgroup> filtered: array<array<vec4<f32>, THREADS>, {{ strip_rows }}>;
var<workgroup> staged: array<vec4<f32>, TEAMS * PLANES * ROUND_WEIGHTS>;

fn plane_weights() -> u32 {
    return BEFORE_FILTERS + 4u * args.input.planes;
}

// A plane beyond the last is computed like the last, and is not stored.
fn weights_of(plane: u32) -> u32 {
    return min(plane, args.output.planes - 1u) * plane_weights();
}

fn stage(first_input: u32, local: u32) {
    for (var slot = local; slot < TEAMS * PLANES * ROUND_WEIGHTS; slot += THREADS) {
        let number = min(4u * first_input + slot % ROUND_WEIGHTS, 4u * args.input.planes - 1u);
        staged[slot] = weights[weights_of(slot / ROUND_WEIGHTS) + BEFORE_FILTERS + number];
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group);
    let team = local / TEAM_SIZE;
    let member = local % TEAM_SIZE;
    let strip = strip_of(number * TEAM_SIZE + member, {{ strip_rows }}u);
    {% for plane in range(tile.planes) %}
    let biases_{{ plane }} = weights[weights_of(team * PLANES + {{ plane }}u)];
    {% for row in range(strip_rows) %}
    var sums_{{ plane }}_{{ row }} = biases_{{ plane }};
    {% endfor %}
    {% endfor %}

    let depthwise_weights = args.output.planes * plane_weights();
    for (var first_input = 0u; first_input < args.input.planes; first_input += TEAMS) {
        let own_input = min(first_input + team, args.input.planes - 1u);
        let own = depthwise_strip(depthwise_weights, own_input, strip.image, strip.x, strip.top);
        workgroupBarrier();
        {% for row in range(strip_rows) %}
        filtered[{{ row }}][local] = own[{{ row }}];
        {% endfor %}
        stage(first_input, local);
        workgroupBarrier();

        let steps = min(TEAMS, args.input.planes - first_input);
        for (var step = 0u; step < steps; step++) {
            {% for row in range(strip_rows) %}
            let input_{{ row }} = filtered[{{ row }}][step * TEAM_SIZE + member];
            {% endfor %}
            let first_slot = team * PLANES * ROUND_WEIGHTS + 4u * step;
            {% for lane in "xyzw" %}
            {% set slot = loop.index0 %}
            {% for plane in range(tile.planes) %}
            {
                let weight = staged[first_slot + {{ plane }}u * ROUND_WEIGHTS + {{ slot }}u];
                {% for row in range(strip_rows) %}
                sums_{{ plane }}_{{ row }} = fma(vec4(input_{{ row }}.{{ lane }}), weight, sums_{{ plane }}_{{ row }});
                {% endfor %}
            }
            {% endfor %}
            {% endfor %}
        }
    }

    {% for plane in range(tile.planes) %}
    if strip.plane == 0u && team * PLANES + {{ plane }}u < args.output.planes {
        let plane = team * PLANES + {{ plane }}u;
        let slopes = weights[weights_of(plane) + 1u];
        {% for row in range(strip_rows) %}
        finish(activated(sums_{{ plane }}_{{ row }}, slopes), plane, strip, {{ row }}u);
        {% endfor %}
    }
    {% endfor %}
}
