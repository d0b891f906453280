// Whole numbers of 64 bits, which WGSL lacks. Sums and products wrap around.
struct Wide {
    low: u32,
    high: u32,
}

fn wide_is_zero(value: Wide) -> bool {
    return (value.low | value.high) == 0u;
}

fn wide_is_less(first: Wide, second: Wide) -> bool {
    return first.high < second.high || (first.high == second.high && first.low < second.low);
}

fn wide_sum(first: Wide, second: Wide) -> Wide {
    let low = first.low + second.low;
    return Wide(low, first.high + second.high + u32(low < first.low));
}

fn wide_difference(first: Wide, second: Wide) -> Wide {
    return Wide(first.low - second.low, first.high - second.high - u32(first.low < second.low));
}

fn wide_product(first: u32, second: u32) -> Wide {
    let first_low = first & 0xffffu;
    let first_high = first >> 16u;
    let second_low = second & 0xffffu;
    let second_high = second >> 16u;
    let outer = Wide(first_low * second_low, first_high * second_high);
    let one_middle = wide_shifted_left(Wide(first_low * second_high, 0u), 16u);
    let other_middle = wide_shifted_left(Wide(first_high * second_low, 0u), 16u);
    return wide_sum(outer, wide_sum(one_middle, other_middle));
}

fn wide_multiple(value: Wide, factor: u32) -> Wide {
    return wide_sum(wide_product(value.low, factor), Wide(0u, value.high * factor));
}

// `bits` is less than 64.
fn wide_shifted_left(value: Wide, bits: u32) -> Wide {
    if bits >= 32u {
        return Wide(0u, value.low << (bits - 32u));
    }
    return Wide(value.low << bits, (value.high << bits) | ((value.low >> 1u) >> (31u - bits)));
}

fn wide_shifted_right(value: Wide, bits: u32) -> Wide {
    if bits >= 64u {
        return Wide(0u, 0u);
    }
    if bits >= 32u {
        return Wide(value.high >> (bits - 32u), 0u);
    }
    return Wide((value.low >> bits) | ((value.high << 1u) << (31u - bits)), value.high >> bits);
}

fn wide_leading_zeros(value: Wide) -> u32 {
    if value.high != 0u {
        return countLeadingZeros(value.high);
    }
    return 32u + countLeadingZeros(value.low);
}
