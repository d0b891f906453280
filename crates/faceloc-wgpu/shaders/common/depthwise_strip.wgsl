// Computes a strip of a depthwise layer, or of one in pairs of channels. Its weights start at
// `first_weight`. `x` and `top` count in the layer's result.
{% set rows = depthwise.rows %}
{% set columns = depthwise.columns %}
{% set strip_rows = depthwise.strip_rows %}
{% set tap_weights = 2 if depthwise.is_paired else 1 %}
const DEPTHWISE_WEIGHTS = BEFORE_FILTERS + {{ rows.kernel * columns.kernel * tap_weights }}u;

alias Filtered = array<vec4<f32>, {{ strip_rows }}>;

fn depthwise_strip(first_weight: u32, plane: u32, image: u32, x: u32, top: u32) -> Filtered {
    let own_weights = first_weight + plane * DEPTHWISE_WEIGHTS;
    let left = x * {{ columns.stride }}u - {{ columns.pad }}u;
    let first_row = top * {{ rows.stride }}u - {{ rows.pad }}u;
    let window = cell_of(args.input, plane, image, left, first_row);
    let biases = weights[own_weights];
    {% for row in range(strip_rows) %}
    var sums_{{ row }} = biases;
    {% endfor %}

    // A narrow window is written out, so that all its values are fetched at once.
    {% set is_narrow = columns.kernel <= 3 %}
    {% for number in range(columns.kernel if is_narrow else 1) %}
    {% if is_narrow %}
    {
        let column = {{ number }}u;
    {% else %}
    for (var column = 0u; column < {{ columns.kernel }}u; column++) {
    {% endif %}
        let has_column = left + column < args.input.width;
        {% for y in range((strip_rows - 1) * rows.stride + rows.kernel) if y % rows.stride < rows.kernel %}
        let is_inside_{{ y }} = has_column & (first_row + {{ y }}u < args.input.height);
        let cell_{{ y }} = window + column + {{ y }}u * args.input.width;
        let input_{{ y }} = vec4<f32>(inputs[cell_or_zeros(cell_{{ y }}, is_inside_{{ y }})]);
        {% endfor %}
        let filters = own_weights + BEFORE_FILTERS + column * {{ rows.kernel * tap_weights }}u;
        {% for tap in range(rows.kernel) %}
        {% for lanes in (["xxzz", "yyww"] if depthwise.is_paired else ["xyzw"]) %}
        {
            let weight = weights[filters + {{ tap * tap_weights + loop.index0 }}u];
            {% for row in range(strip_rows) %}
            sums_{{ row }} = fma(input_{{ row * rows.stride + tap }}.{{ lanes }}, weight, sums_{{ row }});
            {% endfor %}
        }
        {% endfor %}
        {% endfor %}
    }
    {% endfor %}

    let slopes = weights[own_weights + 1u];
    return Filtered(
        {% for row in range(strip_rows) %}
        activated(sums_{{ row }}, slopes),
        {% endfor %}
    );
}
