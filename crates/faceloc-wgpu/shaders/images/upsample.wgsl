{% include "common/pixel_maker.wgsl" %}
{% include "common/double.wgsl" %}

// Doubles an image, to dlib's very bytes. The table has these two words, then a `Sample` for each
// column, and then one for each row.
const ZERO_WORD = 0u;
const FIRST_PRECISE_WORD = 1u;

struct Sample {
    // The source's column or row at or before the position.
    near: u32,
    near_share: f32,
    far_share: f32,
    precise_far_share: Wide,
}

fn sample_at(number: u32) -> Sample {
    let first = 2u + 5u * number;
    return Sample(
        table_word(first),
        bitcast<f32>(table_word(first + 1u)),
        bitcast<f32>(table_word(first + 2u)),
        Wide(table_word(first + 3u), table_word(first + 4u)),
    );
}

// A compiler may fuse or reorder arithmetic, which would change how it rounds. It cannot do that to
// a value whose bits are mixed with a zero that only the table knows.
fn as_it_is(value: vec3<f32>) -> vec3<f32> {
    return bitcast<vec3<f32>>(bitcast<vec3<u32>>(value) ^ vec3(table_word(ZERO_WORD)));
}

fn term(row_share: f32, column_share: f32, pixel: vec3<u32>) -> vec3<f32> {
    return as_it_is(as_it_is(vec3(row_share * column_share)) * vec3<f32>(pixel));
}

fn made_pixel(image: u32, x: u32, y: u32) -> vec3<u32> {
    let column = sample_at(x);
    let row = sample_at(args.result.width + y);
    let corners = source_corners(image, column.near, row.near);
    if x >= table_word(FIRST_PRECISE_WORD) {
        let right_share = double_of_bits(column.precise_far_share);
        return blend_precisely(corners, right_share, double_of_bits(row.precise_far_share));
    }
    var total = term(row.near_share, column.near_share, corners[0]);
    total = as_it_is(total + term(row.near_share, column.far_share, corners[1]));
    total = as_it_is(total + term(row.far_share, column.near_share, corners[2]));
    total = as_it_is(total + term(row.far_share, column.far_share, corners[3]));
    return vec3<u32>(clamp(total, vec3(0.0), vec3(255.0)));
}
