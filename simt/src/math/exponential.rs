//! Exponentials, logarithms and powers.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::primitives::{
    DoubleWord, abs, clamp_max, copysign, div_newton, evaluate_polynomial, high_word, inverse_factorial,
    is_sign_negative, power_of_two, round_product, select_by_type, sign_bit,
};
use super::{Real, black_box};

#[inline(always)]
pub(super) fn exp<F: Real>(x: F) -> F {
    let (n, expm1) = reduce_exp(clamp_exp_argument(x));
    scale(F::ONE + expm1, n)
}

#[inline(always)]
pub(super) fn exp_m1<F: Real>(x: F) -> F {
    // Below `-low` the result rounds to −1, and at `high` it overflows.
    let [low, high] = [f64::from(F::FRACTION_BITS + 4), f64::from(F::BIAS) + 1.25].map(|n| F::from_f64(n * LN_2));
    let (n, expm1) = reduce_exp(-clamp_max(-clamp_max(x, high), low));
    // 2ⁿ itself may be out of range, so this computes half of the result.
    let half_scale = power_of_two::<F>(n.wrapping_sub(1));
    let half = half_scale.mul_add(expm1, half_scale - F::from_f64(0.5));
    if n == 0 { copysign(expm1, x) } else { half + half }
}

/// The hyperbolic tangent, as (e²ˣ − 1) / (e²ˣ + 1). The numerator is computed without catastrophic cancellation.
#[inline(always)]
pub(super) fn tanh<F: Real>(x: F) -> F {
    let two = F::from_f64(2.0);
    // From 20 on, it rounds to 1 even in `f64`.
    let (n, expm1) = reduce_exp(two * clamp_max(abs(x), F::from_f64(20.0)));
    let scale = power_of_two::<F>(n);
    let numerator = scale.mul_add(expm1, scale - F::ONE);
    F::from_raw(div_newton(numerator, numerator + two).to_raw() | x.to_raw() & sign_bit::<F>())
}

#[inline(always)]
pub(super) fn ln<F: Real>(x: F) -> F {
    let ((n, f), DoubleWord { high, low }) = (reduce_ln(x), get_ln_2::<F>());
    fix_special_logarithm(x, n.mul_add(high, evaluate_ln_series(f, n * low)))
}

#[inline(always)]
pub(super) fn log2<F: Real>(x: F) -> F {
    let (n, f) = reduce_ln(x);
    fix_special_logarithm(x, evaluate_ln_series(f, F::ZERO).mul_add(F::from_f64(LOG2_E), n))
}

/// ln(1 + x), as ln(high) + low / high for the exact sum `high + low`.
#[inline(always)]
pub(super) fn ln_1p<F: Real>(x: F) -> F {
    let DoubleWord { high, low } = DoubleWord::from_sum(F::ONE, x);
    let ((n, f), ln_2) = (reduce_ln(high), get_ln_2::<F>());
    let correction = if high < power_of_two(64) { div_newton(low, high) } else { F::ZERO };
    let result = n.mul_add(ln_2.high, evaluate_ln_series(f, n.mul_add(ln_2.low, correction)));
    if high == F::ONE { x } else { fix_special_logarithm(high, result) }
}

#[inline(always)]
pub(super) fn powf<F: Real>(x: F, exponent: F) -> F {
    let half = exponent * F::from_f64(0.5);
    let is_integer = exponent.floor() == exponent;
    let result = compute_power(x, DoubleWord::from_float(exponent), is_integer & (half.floor() != half));
    if (x < F::ZERO) & x.is_finite() & !is_integer { F::from_f64(f64::NAN) } else { result }
}

/// The smallest exponents multiply, so that a constant one costs an instruction or two.
#[inline(always)]
pub(super) fn powi<F: Real>(x: F, exponent: i32) -> F {
    match exponent {
        1 => x,
        2 => x * x,
        3 => x * x * x,
        4 => (x * x) * (x * x),
        _ => compute_power(x, DoubleWord::from_constant(exponent.into(), 0.0), exponent & 1 == 1),
    }
}

/// |x|ʸ as exp(y · ln|x|), with the sign of `x` if `is_odd`. The exponential magnifies the logarithm's error up to a
/// thousand times, so all of it is in double-word arithmetic.
#[inline(always)]
fn compute_power<F: Real>(x: F, y: DoubleWord<F>, is_odd: bool) -> F {
    let logarithm = compute_precise_ln(abs(x));
    let product = y * DoubleWord { high: fix_special_logarithm(abs(x), logarithm.high), ..logarithm };
    let clamped = clamp_exp_argument(product.high);
    let low = if clamped == product.high { product.low } else { F::ZERO };

    let ((n, minus_n), ln_2) = (round_product(clamped, LOG2_E), get_ln_2::<F>());
    let r = DoubleWord::from_sum(minus_n.mul_add(ln_2.high, clamped), minus_n.mul_add(ln_2.low, low));
    let leading = DoubleWord::from_sum(F::ONE, r.high);
    let trailing = (r.high * r.high).mul_add(evaluate_exp_tail(r.high), r.low.mul_add(leading.high, leading.low));
    let is_one = (y.high == F::ZERO) | (x == F::ONE) | (abs(x) == F::ONE) & !y.high.is_nan();
    let magnitude = if is_one { F::ONE } else { scale(leading.high + trailing, n) };
    if is_odd & is_sign_negative(x) { -magnitude } else { magnitude }
}

/// The series of [`evaluate_ln_series`], with its first two terms in double-word arithmetic.
#[inline(always)]
fn compute_precise_ln<F: Real>(x: F) -> DoubleWord<F> {
    /// 2/3 less its nearest `f64`.
    const TWO_THIRDS_RESIDUAL: f64 = f64::EPSILON / 6.0;

    let ((n, f), half) = (reduce_ln(x), F::from_f64(0.5));
    let denominator = DoubleWord::from_sum(F::from_f64(2.0), f);
    let high = div_newton(f, denominator.high);
    let residual = high.mul_add(-denominator.low, high.mul_add(-denominator.high, f));
    // 1 / (2 + f) is (1 − s) / 2.
    let s = DoubleWord { high, low: residual * high.mul_add(-half, half) };
    let square = s * s;
    let tail = evaluate_polynomial(square.high, select_by_type::<F, _>(5, 11), |k| 2.0 / f64::from(2 * k + 5));
    let factor = DoubleWord::from_constant(2.0 / 3.0, TWO_THIRDS_RESIDUAL) + DoubleWord::from_float(square.high * tail);
    let sum = DoubleWord::from_float(n) * get_ln_2()
        + (DoubleWord { high: s.high + s.high, low: s.low + s.low } + s * square * factor);
    DoubleWord::from_sum(sum.high, sum.low)
}

/// Beyond this range, eˣ underflows to 0 or overflows to infinity.
#[inline(always)]
fn clamp_exp_argument<F: Real>(x: F) -> F {
    let limit = F::from_f64(f64::from(F::BIAS + F::FRACTION_BITS as i32 + 2) * LN_2);
    -clamp_max(-clamp_max(x, limit), limit)
}

/// x · 2ⁿ. The power itself may be out of range, so it is applied as two factors.
#[inline(always)]
fn scale<F: Real>(x: F, n: i32) -> F {
    x * power_of_two(n >> 1) * power_of_two(n.wrapping_sub(n >> 1))
}

/// Range reduction: `n` and `expm1`, such that eˣ = 2ⁿ · (1 + expm1).
#[inline(always)]
fn reduce_exp<F: Real>(x: F) -> (i32, F) {
    let ((n, minus_n), DoubleWord { high, low }) = (round_product(x, LOG2_E), get_ln_2::<F>());
    let r = minus_n.mul_add(low, minus_n.mul_add(high, x));
    let tail = evaluate_exp_tail(r);
    (n, (r * r).mul_add(tail, r))
}

/// (eʳ − 1 − r) / r² = 1/2! + r/3! + …, for an |r| of at most ln(2) / 2.
#[inline(always)]
fn evaluate_exp_tail<F: Real>(r: F) -> F {
    evaluate_polynomial(r, select_by_type::<F, _>(6, 12), |k| inverse_factorial(k + 2))
}

/// Range reduction: `n` and `f`, such that x = 2ⁿ · (1 + f), with 1 + f between √½ and √2.
#[inline(always)]
fn reduce_ln<F: Real>(x: F) -> (F, F) {
    let (normal, scale_exponent) = if x < power_of_two(1 - F::BIAS) { (x * power_of_two(64), 64) } else { (x, 0) };
    let offset_bits = high_word(normal).wrapping_sub(high_word(F::from_f64(FRAC_1_SQRT_2)));
    let n = offset_bits as i32 >> (F::FRACTION_BITS % 32);
    let f = F::from_raw(normal.to_raw().wrapping_sub((n as u64) << F::FRACTION_BITS)) - F::ONE;
    (F::from_f64(f64::from(n - scale_exponent)), f)
}

/// ln(1 + f) + `addend`, which is small.
#[inline(always)]
fn evaluate_ln_series<F: Real>(f: F, addend: F) -> F {
    // ln(1 + f) = 2s + 2s³/3 + 2s⁵/5 + …, where s = f / (2 + f). Taking 2s as f − sf keeps the largest term exact.
    let s = div_newton(f, f + F::from_f64(2.0));
    let tail = evaluate_polynomial(s * s, select_by_type::<F, _>(4, 10), |k| 2.0 / f64::from(2 * k + 3));
    f + s.mul_add((s * s).mul_add(tail, -f), addend)
}

/// `result` if `x` is positive and finite, and else the logarithm of `x`.
#[inline(always)]
fn fix_special_logarithm<F: Real>(x: F, result: F) -> F {
    // As unsigned integers, NaNs and negative values compare above infinity. For those, ∞ · x + ∞ gives the required
    // NaN.
    let infinity = F::from_f64(f64::INFINITY);
    let result = if black_box(high_word(x)) >= high_word(infinity) { x.mul_add(infinity, infinity) } else { result };
    if x == F::ZERO { -infinity } else { result }
}

#[inline(always)]
fn get_ln_2<F: Real>() -> DoubleWord<F> {
    DoubleWord::from_constant(LN_2, 2.319_046_813_846_299_6e-17)
}
