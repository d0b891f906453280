// What every shader starts with. Each shader is a template, which src/shaders.rs fills in.
//
// A shader declares `Args`, and first calls `begin`. It may bind the arena three times, as bindings
// 0 to 2 of group 0, with whatever types it needs there. Group 1 is a buffer that is only read: a
// layer's weights, or a kept image.
{% if half %}
enable f16;
{% endif %}

const THREADS = {{ threads }}u;

// A dispatch has some workgroups of up to four launches. A large launch is cut into several
// dispatches so that none takes long, and small ones that do not depend on each other share one.
struct Share {
    first_group: u32,
    groups: u32,
    @align(16) @size(112) args: Args,
}

@group(0) @binding(3) var<uniform> shares: array<Share, 4>;

var<private> args: Args;

// Sets `args`, and returns the workgroup's number in its launch.
fn begin(group: vec3<u32>) -> u32 {
    var share = 0u;
    var number = group.x;
    // A shader that never shares a dispatch is faster for knowing where its arguments are.
    {% if may_share %}
    while share < 3u && number >= shares[share].groups {
        number -= shares[share].groups;
        share++;
    }
    {% endif %}
    args = shares[share].args;
    return shares[share].first_group + number;
}

fn div_ceil(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}
