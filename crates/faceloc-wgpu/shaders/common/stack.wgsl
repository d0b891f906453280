// The maps of several images. Each four channels are a *plane* of vectors, in which the images
// follow each other, row by row. Channels beyond the last are zero.
struct Stack {
    // The first vector of the first plane.
    place: u32,
    width: u32,
    height: u32,
    planes: u32,
}

fn plane_step(stack: Stack) -> u32 {
    return args.images * stack.height * stack.width;
}

// A column or a row before the first wraps around, and so does the result.
fn cell_of(stack: Stack, plane: u32, image: u32, x: u32, y: u32) -> u32 {
    return stack.place + ((plane * args.images + image) * stack.height + y) * stack.width + x;
}

// The arena starts with zeros, which stand for whatever lies outside a map.
fn cell_or_zeros(cell: u32, is_inside: bool) -> u32 {
    return select(0u, cell, is_inside);
}
