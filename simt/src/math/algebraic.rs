//! The functions that need no series.

use super::Real;
use super::primitives::{abs, copysign, high_word, power_of_two};

/// √(x² + y²). The operands are scaled by a power of two, so that neither square overflows or underflows.
#[inline(always)]
pub(super) fn hypot<F: Real>(x: F, y: F) -> F {
    let (small, large) = if abs(x) < abs(y) { (abs(x), abs(y)) } else { (abs(y), abs(x)) };
    let exponent = ((high_word(large) >> (F::FRACTION_BITS % 32)) as i32 - F::BIAS).clamp(1 - F::BIAS, F::BIAS - 1);
    let (a, b) = (large * power_of_two(-exponent), small * power_of_two(-exponent));
    let infinity = F::from_f64(f64::INFINITY);
    if (small == infinity) | (large == infinity) {
        infinity
    } else {
        a.mul_add(a, b * b).sqrt() * power_of_two(exponent)
    }
}

/// The exact remainder of the truncated division, by long division with digits of almost a whole significand.
#[inline(always)]
pub(super) fn fmod<F: Real>(x: F, y: F) -> F {
    if !x.is_finite() | y.is_nan() | (y == F::ZERO) {
        return F::from_f64(f64::NAN);
    }
    let (mut remainder, digit_bits) = (abs(x), F::FRACTION_BITS as i32 - 1);
    while remainder >= abs(y) {
        let mut divisor = abs(y);
        while remainder * power_of_two(-digit_bits) > divisor {
            divisor *= power_of_two(digit_bits - 1);
        }
        // The rounded quotient may be 1 too large. Either way the result is representable, and so exact.
        remainder = (remainder / divisor).floor().mul_add(-divisor, remainder);
        if remainder < F::ZERO {
            remainder += divisor;
        }
    }
    copysign(remainder, x)
}
