//! Trigonometric functions.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2, SQRT_2};

use super::Real;
use super::primitives::{
    DoubleWord, abs, alternating_sign, copysign, evaluate_polynomial, inverse_factorial, is_sign_negative,
    power_of_two, round_product, select_by_type,
};

/// π/2 less its nearest `f64`, and that less its own nearest `f64`.
const FRAC_PI_2_RESIDUALS: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

/// π/4 · 2⁶⁴.
const FRAC_PI_4_FIXED: u64 = 0xc90f_daa2_2168_c235;

/// 2/π in fixed point, from its integer part on. The test below computes it.
static FRAC_2_PI_WORDS: [u64; 20] = [
    0x0000_0000_0000_0000,
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

#[inline(always)]
pub(super) fn sin_cos<F: Real>(x: F) -> (F, F) {
    let (quadrant, r) = reduce_angle(x);
    let square = r * r;
    let evaluate_tail = |term_count, first_power| {
        evaluate_polynomial(square, term_count, |k| -alternating_sign(k) * inverse_factorial(2 * k + first_power))
    };
    let sine = (r * square).mul_add(evaluate_tail(select_by_type::<F, _>(4, 8), 3), r);
    let cosine = square.mul_add(evaluate_tail(select_by_type::<F, _>(5, 8), 2), F::ONE);
    let (sine, cosine) = if quadrant & 1 == 0 { (sine, cosine) } else { (cosine, -sine) };
    let (sine, cosine) = if quadrant & 2 == 0 { (sine, cosine) } else { (-sine, -cosine) };
    (if x == F::ZERO { x } else { sine }, cosine)
}

/// Range reduction: `n` modulo 4 and `r`, such that x = n · π/2 + r, with an |r| of about π/4 at most.
#[inline(always)]
fn reduce_angle<F: Real>(x: F) -> (u32, F) {
    if abs(x) >= power_of_two(select_by_type::<F, _>(15, 30)) && x.is_finite() {
        let (quadrant, r) = reduce_large_angle(abs(x).widen());
        return if x < F::ZERO { (quadrant.wrapping_neg(), F::from_f64(-r)) } else { (quadrant, F::from_f64(r)) };
    }
    // Cody and Waite's reduction, with π/2 in three parts.
    let DoubleWord { high, low } = DoubleWord::<F>::from_constant(FRAC_PI_2, FRAC_PI_2_RESIDUALS[0]);
    let last = FRAC_PI_2 - high.widen() - low.widen() + FRAC_PI_2_RESIDUALS[0] + FRAC_PI_2_RESIDUALS[1];
    let (n, minus_n) = round_product(x, FRAC_2_PI);
    (n as u32, minus_n.mul_add(F::from_f64(last), minus_n.mul_add(low, minus_n.mul_add(high, x))))
}

/// Payne and Hanek's reduction of a finite `x` of at least 1: it multiplies by only those bits of 2/π that affect the
/// product modulo 4.
#[inline(always)]
fn reduce_large_angle(x: f64) -> (u32, f64) {
    // x = significand · 2^(first_bit − 62). Bit 64 of the table has the weight 1/2.
    let significand = x.to_bits() & ((1 << 52) - 1) | 1 << 52;
    let first_bit = ((x.to_bits() >> 52) as usize).wrapping_sub(1075 - 62) % 2048;
    let get_word = |index: usize| FRAC_2_PI_WORDS[(first_bit / 64 + index).min(FRAC_2_PI_WORDS.len() - 1)];
    let multiply = |index| {
        let window = shift_left_joined(get_word(index), get_word(index + 1), first_bit as u32 % 64);
        u128::from(significand) * u128::from(window)
    };
    // Two integer bits, and 126 of the fraction, of which cancellation leaves at least 64.
    let product = (multiply(0) << 64).wrapping_add(multiply(1)).wrapping_add(multiply(2) >> 64);
    let (quadrant, fraction) = ((product.wrapping_add(1 << 125) >> 126) as u32, (product << 2) as i128);
    let (high, low) = ((fraction.unsigned_abs() >> 64) as u64, fraction.unsigned_abs() as u64);
    let zero_count = high.leading_zeros() % 64;
    let radians = ((u128::from(shift_left_joined(high, low, zero_count)) * u128::from(FRAC_PI_4_FIXED)) >> 64) as u64;
    let r = radians as f64 * power_of_two::<f64>(-63 - zero_count as i32);
    (quadrant, if fraction < 0 { -r } else { r })
}

/// The high word of `high:low << shift`, for a `shift` under 64.
#[inline(always)]
fn shift_left_joined(high: u64, low: u64, shift: u32) -> u64 {
    high << shift | low >> 1 >> (63 - shift)
}

/// The angle of the point `(x, y)`.
#[inline(always)]
pub(super) fn atan2<F: Real>(y: F, x: F) -> F {
    let is_steep = abs(y) > abs(x);
    let (small, large) = if is_steep { (abs(x), abs(y)) } else { (abs(y), abs(x)) };
    // Two zeros have the slope 0, and two infinities the slope 1. Halving keeps a sum from overflowing.
    let (small, large) = match (small == large, large > power_of_two(F::BIAS - 1)) {
        (true, _) => (if large == F::ZERO { F::ZERO } else { F::ONE }, F::ONE),
        (false, true) => (small * F::from_f64(0.5), large * F::from_f64(0.5)),
        (false, false) => (small, large),
    };
    // Above tan(π/8), atan(t) = π/4 + atan((t − 1) / (t + 1)).
    let is_rotated = small * F::from_f64(SQRT_2 + 1.0) > large;
    let t = if is_rotated { small - large } else { small } / if is_rotated { small + large } else { large };
    let tail =
        evaluate_polynomial(t * t, select_by_type::<F, _>(9, 20), |k| -alternating_sign(k) / f64::from(2 * k + 3));
    let offset = (t * t * t).mul_add(tail, t);

    // The angle is `quarter_turns` · π/2 + `offset`.
    let reflect = |is_reflected, around, (quarter_turns, offset): (F, F)| {
        if is_reflected { (F::from_f64(around) - quarter_turns, -offset) } else { (quarter_turns, offset) }
    };
    let first_octant = (F::from_f64(if is_rotated { 0.5 } else { 0.0 }), offset);
    let (quarter_turns, offset) = reflect(is_sign_negative(x), 2.0, reflect(is_steep, 1.0, first_octant));
    let DoubleWord { high, low } = DoubleWord::from_constant(FRAC_PI_2, FRAC_PI_2_RESIDUALS[0]);
    copysign(quarter_turns.mul_add(high, quarter_turns.mul_add(low, offset)), y)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ramanujan's series: 2/π = Σ C(2n, n)³ · (42n + 5) / 2^(12n + 3). Numbers are big-endian, with a guard word.
    #[test]
    fn the_table_is_two_over_pi() {
        type Fixed = [u64; FRAC_2_PI_WORDS.len() + 1];
        let multiply_add = |a: Fixed, factor: u64, mut sum: Fixed| {
            sum.iter_mut().zip(a).rfold(0, |carry, (sum, word)| {
                let total = u128::from(word) * u128::from(factor) + u128::from(*sum) + carry;
                *sum = total as u64;
                total >> 64
            });
            sum
        };
        let (mut term, mut sum): (Fixed, Fixed) = ([0; _], [0; _]);
        term[1] = 1 << 61;
        for n in 0..250_u64 {
            sum = multiply_add(term, 42 * n + 5, sum);
            term = multiply_add(term, (2 * n + 1).pow(3), [0; _]);
            let divisor = u128::from(512 * (n + 1).pow(3));
            term.iter_mut().fold(0, |remainder, word| {
                let dividend = remainder << 64 | u128::from(*word);
                *word = (dividend / divisor) as u64;
                dividend % divisor
            });
        }
        assert_eq!(sum[..FRAC_2_PI_WORDS.len()], FRAC_2_PI_WORDS);
        // 2/π · π/4 is 1/2, to within the two roundings.
        assert!((u128::from(sum[1]) * u128::from(FRAC_PI_4_FIXED)).abs_diff(1 << 127) < 1 << 64);
    }
}
