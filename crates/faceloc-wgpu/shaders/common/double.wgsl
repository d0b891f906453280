{% include "common/wide.wgsl" %}

// Double precision in whole numbers, since many cards have no f64. dlib truncates such results to
// bytes, so each sum and product is rounded exactly as a processor rounds it. There is no infinity
// and no NaN.
//
// The value is `mantissa` times 2 to the `exponent`. A mantissa is zero, or has its 53 bits from
// bit 62 down.
struct Double {
    mantissa: Wide,
    exponent: i32,
    is_negative: bool,
}

// The lowest bit of a mantissa's 53.
const LAST_BIT = 1024u;

// The nearest double to a value whose mantissa is less than 2 to the 63. A tie goes to the even
// one.
fn rounded(mantissa: Wide, exponent: i32, is_negative: bool) -> Double {
    if wide_is_zero(mantissa) {
        return Double(mantissa, 0, false);
    }
    let shift = wide_leading_zeros(mantissa) - 1u;
    let exact = wide_shifted_left(mantissa, shift);
    let is_odd = (exact.low & LAST_BIT) != 0u;
    var kept = wide_sum(exact, Wide(LAST_BIT / 2u - 1u + u32(is_odd), 0u));
    kept.low &= ~(LAST_BIT - 1u);
    let carry = kept.high >> 31u;
    return Double(wide_shifted_right(kept, carry), exponent - i32(shift) + i32(carry), is_negative);
}

fn double_of_bits(bits: Wide) -> Double {
    let biased = (bits.high >> 20u) & 0x7ffu;
    let hidden_bit = u32(biased != 0u) << 20u;
    let mantissa = Wide(bits.low, (bits.high & 0xfffffu) | hidden_bit);
    return rounded(mantissa, i32(max(biased, 1u)) - 1075, (bits.high >> 31u) != 0u);
}

fn double_of(whole: u32) -> Double {
    return rounded(Wide(whole, 0u), 0, false);
}

// The whole part of a value's magnitude, or the largest u32 if that is less.
fn truncated(value: Double) -> u32 {
    if wide_is_zero(value.mantissa) {
        return 0u;
    }
    if value.exponent > -31 {
        return 0xffffffffu;
    }
    return wide_shifted_right(value.mantissa, u32(-value.exponent)).low;
}

fn product(first: Double, second: Double) -> Double {
    let lowest = wide_product(first.mantissa.low, second.mantissa.low);
    let one_middle = wide_product(first.mantissa.low, second.mantissa.high);
    let other_middle = wide_product(first.mantissa.high, second.mantissa.low);
    let middle = wide_sum(wide_sum(one_middle, other_middle), Wide(lowest.high, 0u));
    let highest = wide_product(first.mantissa.high, second.mantissa.high);
    var upper_half = wide_sum(highest, Wide(middle.high, 0u));
    // Rounding needs to know only whether any of the lower half is set.
    upper_half.low |= u32((lowest.low | middle.low) != 0u);
    let exponent = first.exponent + second.exponent + 64;
    return rounded(upper_half, exponent, first.is_negative != second.is_negative);
}

fn sum(first: Double, second: Double) -> Double {
    if wide_is_zero(first.mantissa) {
        return second;
    }
    if wide_is_zero(second.mantissa) {
        return first;
    }
    let is_level = first.exponent == second.exponent;
    if first.exponent < second.exponent || (is_level && wide_is_less(first.mantissa, second.mantissa)) {
        return ordered_sum(second, first);
    }
    return ordered_sum(first, second);
}

// Both are shifted right by one more bit, which leaves room for a carry.
fn ordered_sum(larger: Double, smaller: Double) -> Double {
    let shift = min(u32(larger.exponent - smaller.exponent) + 1u, 63u);
    let large = wide_shifted_right(larger.mantissa, 1u);
    var small = wide_shifted_right(smaller.mantissa, shift);
    small.low |= u32(wide_is_less(wide_shifted_left(small, shift), smaller.mantissa));
    if larger.is_negative != smaller.is_negative {
        return rounded(wide_difference(large, small), larger.exponent + 1, larger.is_negative);
    }
    return rounded(wide_sum(large, small), larger.exponent + 1, larger.is_negative);
}

fn difference(first: Double, second: Double) -> Double {
    return sum(first, Double(second.mantissa, second.exponent, !second.is_negative));
}

fn blend_two(first: Double, second: Double, first_share: Double, second_share: Double) -> Double {
    return sum(product(first_share, first), product(second_share, second));
}

// Blends four pixels as dlib does: across first, and rounded down at the end. `corners` are the
// upper left, upper right, lower left and lower right one.
fn blend_precisely(corners: array<vec3<u32>, 4>, right_share: Double, lower_share: Double) -> vec3<u32> {
    let left_share = difference(double_of(1u), right_share);
    let upper_share = difference(double_of(1u), lower_share);
    // DirectX's older compiler cannot write to a component that a variable chooses.
    var blended: vec3<u32>;
    for (var colour = 0; colour < 3; colour++) {
        let upper = blend_two(double_of(corners[0][colour]), double_of(corners[1][colour]), left_share, right_share);
        let lower = blend_two(double_of(corners[2][colour]), double_of(corners[3][colour]), left_share, right_share);
        let value = blend_two(upper, lower, upper_share, lower_share);
        blended = vec3(blended.yz, select(min(truncated(value), 255u), 0u, value.is_negative));
    }
    return blended;
}
