//! The error function, from two Taylor series.

use core::f64::consts::FRAC_2_SQRT_PI;

use super::Real;
use super::exponential::exp;
use super::primitives::{
    abs, alternating_sign, clamp_max, copysign, evaluate_polynomial, inverse_factorial, select_by_type,
};

/// The point about which the second series expands.
const CENTER: f64 = 2.0;

/// The Taylor coefficients of g(x) = exp(x²) · erfc(x) about [`CENTER`].
///
/// They follow from g′ = 2x·g − 2/√π. That recurrence is unstable, but its error grows as exp(x²), which the factor
/// exp(−x²) cancels.
const COEFFICIENTS: [f64; 35] = {
    // Laplace's continued fraction gives g itself.
    let (mut denominator, mut level) = (CENTER, 200);
    while level > 0 {
        denominator = CENTER + 0.5 * level as f64 / denominator;
        level -= 1;
    }
    let mut terms = [0.5 * FRAC_2_SQRT_PI / denominator; _];
    terms[1] = 2.0 * CENTER * terms[0] - FRAC_2_SQRT_PI;
    let mut n = 2;
    while n < terms.len() {
        terms[n] = 2.0 * (CENTER * terms[n - 1] + terms[n - 2]) / n as f64;
        n += 1;
    }
    terms
};

#[inline(always)]
pub(super) fn erf<F: Real>(x: F) -> F {
    // erf(x) = 2/√π · (x − x³/3 + x⁵/(5·2!) − …). Taking x out of the first term keeps most of it exact.
    let coefficient = |k| FRAC_2_SQRT_PI * alternating_sign(k) * inverse_factorial(k) / f64::from(2 * k + 1);
    let series = evaluate_polynomial(x * x, select_by_type::<F, _>(11, 19), |k| coefficient(k) - f64::from(k == 0));
    let near_zero = x.mul_add(series, x);

    // From this limit on, the result rounds to 1.
    let magnitude = clamp_max(abs(x), F::from_f64(select_by_type::<F, _>(4.0, 6.0)));
    let term_count = select_by_type::<F, _>(17, COEFFICIENTS.len() as u32);
    let scaled = evaluate_polynomial(magnitude - F::from_f64(CENTER), term_count, |k| COEFFICIENTS[k as usize]);
    if magnitude < F::ONE { near_zero } else { copysign(exp(-magnitude * magnitude).mul_add(-scaled, F::ONE), x) }
}
