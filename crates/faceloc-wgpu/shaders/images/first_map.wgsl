{% include "common/basics.wgsl" %}
{% include "common/picture.wgsl" %}

// Makes first maps, which show a picture at some place and are zero elsewhere.
struct Args {
    source: Picture,
    mean: vec3<f32>,
    scale: f32,
    images: u32,
    // The column and the row of a map at which its picture starts. The row may be above the map,
    // and then wraps around.
    left: u32,
    top: u32,
    place: u32,
    width: u32,
    height: u32,
}

@group(0) @binding(0) var<storage, read_write> arena: array<u32>;
@group(0) @binding(2) var<storage, read_write> maps: array<vec4<{{ element }}>>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let number = begin(group) * THREADS + local;
    let row = number / args.width;
    let image = row / args.height;
    if image >= args.images {
        return;
    }
    let x = number % args.width - args.left;
    let y = row % args.height - args.top;
    var value = vec3(0.0);
    if x < args.source.width && y < args.source.height {
        let place = pixel_place(args.source, image, x, y);
        let colours = colours_in(arena[place.first_word], arena[place.last_word], place.shift);
        value = (vec3<f32>(colours) - args.mean) * args.scale;
    }
    maps[args.place + number] = vec4<{{ element }}>(vec4(value, 0.0));
}
