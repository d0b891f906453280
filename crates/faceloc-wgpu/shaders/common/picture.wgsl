// Images of packed red, green and blue. Several of one size follow each other.
struct Picture {
    // The first word of the first image.
    place: u32,
    // The words from one row to the next.
    pitch: u32,
    width: u32,
    height: u32,
}

// The first byte of a pixel is in one word, and its last byte is in that word or the next.
struct PixelPlace {
    first_word: u32,
    last_word: u32,
    shift: u32,
}

// A place beyond the right or the lower edge stands for the pixel at that edge.
fn pixel_place(picture: Picture, image: u32, x: u32, y: u32) -> PixelPlace {
    let row = image * picture.height + min(y, picture.height - 1u);
    let row_start = picture.place + row * picture.pitch;
    let offset = 3u * min(x, picture.width - 1u);
    return PixelPlace(row_start + offset / 4u, row_start + (offset + 2u) / 4u, offset % 4u * 8u);
}

fn colours_in(first_word: u32, last_word: u32, shift: u32) -> vec3<u32> {
    // A shift by 32 would count as one by 0, so the last word is shifted in two steps.
    let bits = (first_word >> shift) | ((last_word << 8u) << (24u - shift));
    return (vec3(bits) >> vec3(0u, 8u, 16u)) & vec3(255u);
}
