//! The building blocks of the elementary functions: bit manipulation, polynomials and double-word arithmetic.

use core::ops::{Add, Mul};

use super::{Real, black_box};

/// The bit that holds the sign.
#[inline(always)]
pub const fn sign_bit<T>() -> u64 {
    1 << (size_of::<T>() * 8 - 1)
}

#[inline(always)]
pub(super) fn abs<F: Real>(x: F) -> F {
    F::from_raw(x.to_raw() & !sign_bit::<F>())
}

/// 2ⁿ, for `n` in the normal exponent range.
#[inline(always)]
pub fn power_of_two<F: Real>(n: i32) -> F {
    F::from_raw(u64::from(n.wrapping_add(F::BIAS) as u32) << F::FRACTION_BITS)
}

/// The magnitude of `x` with the sign of `sign`.
#[inline(always)]
pub(super) fn copysign<F: Real>(x: F, sign: F) -> F {
    F::from_raw(abs(x).to_raw() | sign.to_raw() & sign_bit::<F>())
}

#[inline(always)]
pub(super) fn is_sign_negative<F: Real>(x: F) -> bool {
    x.to_raw() & sign_bit::<F>() != 0
}

/// `for_f32` or `for_f64`, whichever `F` is.
#[inline(always)]
pub(super) const fn select_by_type<F, T: Copy>(for_f32: T, for_f64: T) -> T {
    if size_of::<F>() == 4 { for_f32 } else { for_f64 }
}

/// `x · factor` rounded to an integer of under 22 bits for `f32` and 32 for `f64`: that integer, and its negation as a
/// float.
#[inline(always)]
pub(super) fn round_product<F: Real>(x: F, factor: f64) -> (i32, F) {
    // Adding a constant whose ulp is 1 rounds to an integer, which is then in the low bits of the significand.
    let shift = F::from_f64(1.5) * power_of_two(F::FRACTION_BITS as i32);
    let shifted = x.mul_add(F::from_f64(factor), shift);
    (shifted.to_raw().wrapping_sub(shift.to_raw()) as i32, shift - shifted)
}

/// 1 / `n`!.
#[inline(always)]
pub(super) fn inverse_factorial(n: u32) -> f64 {
    1.0 / (2..n + 1).fold(1.0, |product, factor| product * f64::from(factor))
}

/// (−1)ᵏ.
#[inline(always)]
pub(super) fn alternating_sign(k: u32) -> f64 {
    if k.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The high 32 bits, which hold the sign and exponent. Most 64-bit integer operations take two GPU instructions.
#[inline(always)]
pub(super) fn high_word<F: Real>(x: F) -> u32 {
    (x.to_raw() >> (size_of::<F>() * 8 - 32)) as u32
}

/// `a / b`, almost correctly rounded, for a positive `b` far from overflow and underflow. IEEE division branches for
/// the other cases, which prevents instruction-level parallelism across a thread's elements.
#[inline(always)]
pub(super) fn div_newton<F: Real>(a: F, b: F) -> F {
    // A float's bits approximate its logarithm, so negating them estimates 1 / b. With this offset the error is at most
    // 5%.
    let one = high_word(F::ONE);
    let estimate =
        (2 * one - (0.101 * f64::from(1 << (F::FRACTION_BITS % 32))) as u32).wrapping_sub(black_box(high_word(b)));
    let mut reciprocal = F::from_raw(u64::from(estimate) << (size_of::<F>() * 8 - 32));
    // Each Newton iteration squares the relative error. The last one refines the quotient itself.
    for _ in 0..if size_of::<F>() == 4 { 2 } else { 3 } {
        reciprocal = reciprocal.mul_add(b.mul_add(-reciprocal, F::ONE), reciprocal);
    }
    b.mul_add(-(a * reciprocal), a).mul_add(reciprocal, a * reciprocal)
}

/// The sum of `coefficient(k) · xᵏ` for `k` under `term_count`, by Horner's rule.
#[inline(always)]
pub(super) fn evaluate_polynomial<F: Real>(x: F, term_count: u32, coefficient: impl Fn(u32) -> f64) -> F {
    (0..term_count - 1)
        .rfold(F::from_f64(coefficient(term_count - 1)), |sum, k| sum.mul_add(x, F::from_f64(coefficient(k))))
}

/// `min(x, limit)`, propagating a NaN in `x`.
#[inline(always)]
pub(super) fn clamp_max<F: Real>(x: F, limit: F) -> F {
    if x > limit { limit } else { x }
}

/// The unevaluated sum of two floats, of which `low` is about the rounding error of `high`: a *double-word* number.
#[derive(Clone, Copy)]
pub(super) struct DoubleWord<F> {
    pub high: F,
    pub low: F,
}

impl<F: Real> DoubleWord<F> {
    #[inline(always)]
    pub fn from_float(high: F) -> Self {
        Self { high, low: F::ZERO }
    }

    /// The constant `nearest + residual`.
    #[inline(always)]
    pub fn from_constant(nearest: f64, residual: f64) -> Self {
        Self { high: F::from_f64(nearest), low: F::from_f64(nearest - F::from_f64(nearest).widen() + residual) }
    }

    /// The exact `a + b`, by Knuth's TwoSum.
    #[inline(always)]
    pub fn from_sum(a: F, b: F) -> Self {
        let high = a + b;
        let rounded_b = high - a;
        Self { high, low: (a - (high - rounded_b)) + (b - rounded_b) }
    }
}

impl<F: Real> Add for DoubleWord<F> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::from_sum(self.high, other.high);
        Self { high, low: low + (self.low + other.low) }
    }
}

impl<F: Real> Mul for DoubleWord<F> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let error = self.high.mul_add(other.high, -high);
        Self { high, low: self.high.mul_add(other.low, self.low.mul_add(other.high, error)) }
    }
}
