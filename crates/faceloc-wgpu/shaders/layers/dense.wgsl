{% include "common/layer.wgsl" %}

// A dense convolution of any shape.
//
// A thread computes a strip for a few planes of outputs. In each *step* it reads one column of one
// plane of the input, and uses each value for all the rows whose windows hold it. The threads of a
// workgroup form *teams*, which share their strips and differ in their planes. They bring the
// weights of a few steps into workgroup memory together, and such steps are a *stage*.
//
// Loops are written out by the template, since not every driver would unroll them.
{% set lanes = ["x", "y", "z", "w"][:input_lanes] %}
{% set read_rows = (tile.rows - 1) * rows.stride + rows.kernel %}
const TEAMS = {{ tile.teams }}u;
const TEAM_SIZE = THREADS / TEAMS;
const PLANES = {{ tile.planes }}u;
const STAGE_STEPS = {{ stage_steps }}u;
// A single output has the weights of four inputs in a vector. Otherwise each input has a vector.
{% set tap_weights = 1 if is_single else input_lanes %}
const STEP_WEIGHTS = {{ rows.kernel * tap_weights }}u;
const STAGE_WEIGHTS = STAGE_STEPS * STEP_WEIGHTS;

alias Factor = vec4<{{ factor }}>;

var<workgroup> staged: array<Factor, TEAMS * PLANES * STAGE_WEIGHTS>;

fn all_steps() -> u32 {
    return args.input.planes * {{ columns.kernel }}u;
}

// A plane beyond the last is computed like the last, and is not stored.
fn weights_of(plane: u32) -> u32 {
    return min(plane, args.output.planes - 1u) * (BEFORE_FILTERS + all_steps() * STEP_WEIGHTS);
}

fn stage(first_plane: u32, first_step: u32, local: u32) {
    let last = all_steps() * STEP_WEIGHTS - 1u;
    for (var slot = local; slot < TEAMS * PLANES * STAGE_WEIGHTS; slot += THREADS) {
        let filters = weights_of(first_plane + slot / STAGE_WEIGHTS) + BEFORE_FILTERS;
        let number = min(first_step * STEP_WEIGHTS + slot % STAGE_WEIGHTS, last);
        staged[slot] = Factor(weights[filters + number]);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group);
    // Workgroups with the same strips follow each other, and so find their input in the cache.
    let groups_for_planes = div_ceil(args.output.planes, TEAMS * PLANES);
    let group_plane = number % groups_for_planes * TEAMS * PLANES;
    let team = local / TEAM_SIZE;
    let first_plane = group_plane + team * PLANES;
    let first_strip = number / groups_for_planes * TEAM_SIZE;
    let strip = strip_of(first_strip + local % TEAM_SIZE, {{ tile.rows }}u);

    let left = strip.x * {{ columns.stride }}u - {{ columns.pad }}u;
    let top = strip.top * {{ rows.stride }}u - {{ rows.pad }}u;
    {% for y in range(read_rows) %}
    let has_row_{{ y }} = top + {{ y }}u < args.input.height;
    {% endfor %}
    {% for plane in range(tile.planes) %}
    let biases_{{ plane }} = weights[weights_of(first_plane + {{ plane }}u)];
    {% for row in range(tile.rows) %}
    var sums_{{ plane }}_{{ row }} = biases_{{ plane }};
    {% endfor %}
    {% endfor %}

    var window = cell_of(args.input, 0u, strip.image, left, top);
    var column = 0u;
    for (var first_step = 0u; first_step < all_steps(); first_step += STAGE_STEPS) {
        workgroupBarrier();
        stage(group_plane, first_step, local);
        workgroupBarrier();

        // Products in f16 are summed in f16 for one stage only.
        {% set total = "part" if factor == "f16" else "sums" %}
        {% for plane in range(tile.planes) if factor == "f16" %}
        {% for row in range(tile.rows) %}
        var part_{{ plane }}_{{ row }} = Factor();
        {% endfor %}
        {% endfor %}
        let steps = min(STAGE_STEPS, all_steps() - first_step);
        for (var step = 0u; step < steps; step++) {
            let has_column = left + column < args.input.width;
            {% for y in range(read_rows) if y % rows.stride < rows.kernel %}
            let cell_{{ y }} = window + column + {{ y }}u * args.input.width;
            let input_{{ y }} = Factor(inputs[cell_or_zeros(cell_{{ y }}, has_column & has_row_{{ y }})]);
            {% endfor %}
            let first_slot = team * PLANES * STAGE_WEIGHTS + step * STEP_WEIGHTS;
            {% for tap in range(rows.kernel) %}
            {% for lane in range(tap_weights) %}
            {% for plane in range(tile.planes) %}
            {
                let weight = staged[first_slot + {{ plane }}u * STAGE_WEIGHTS + {{ tap * tap_weights + lane }}u];
                {% for row in range(tile.rows) %}
                {% set input = "input_" ~ (row * rows.stride + tap) %}
                {% set factors = input if is_single else "Factor(" ~ input ~ "." ~ lanes[lane] ~ ")" %}
                {{ total }}_{{ plane }}_{{ row }} = fma({{ factors }}, weight, {{ total }}_{{ plane }}_{{ row }});
                {% endfor %}
            }
            {% endfor %}
            {% endfor %}
            {% endfor %}
            column++;
            if column == {{ columns.kernel }}u {
                column = 0u;
                window += plane_step(args.input);
            }
        }
        {% for plane in range(tile.planes) if factor == "f16" %}
        {% for row in range(tile.rows) %}
        sums_{{ plane }}_{{ row }} += vec4<f32>(part_{{ plane }}_{{ row }});
        {% endfor %}
        {% endfor %}
    }

    {% for plane in range(tile.planes) %}
    if strip.plane == 0u && first_plane + {{ plane }}u < args.output.planes {
        let plane = first_plane + {{ plane }}u;
        let slopes = weights[weights_of(plane) + 1u];
        {% for row in range(tile.rows) %}
        {% set sums = "sums_" ~ plane ~ "_" ~ row %}
        {% set sums = "vec4(dot(" ~ sums ~ ", vec4(1.0)), 0.0, 0.0, 0.0)" if is_single else sums %}
        finish(activated({{ sums }}, slopes), plane, strip, {{ row }}u);
        {% endfor %}
    }
    {% endfor %}
}
