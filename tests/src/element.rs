//! The reference sums and products of the element types that have matrix products.

use warpmat::MatmulElement;

use crate::TestValue;

/// An element type that has every operation.
pub trait TestElement: TestValue + MatmulElement {
    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self;

    /// `self as` each of the three types.
    fn casts(self) -> (i32, f32, f64);

    /// The same value, in the type of a sum.
    fn as_total(self) -> Self::Total;

    /// Unary `-`.
    fn negated(self) -> Self;

    /// Whether `self` is the sum of these products, within warpmat's documented error bound.
    fn is_dot_of(self, terms: impl Iterator<Item = (Self, Self)>) -> bool;

    /// Whether `total` is the sum of `terms`, within warpmat's documented error bound.
    fn is_sum(total: Self::Total, terms: &[Self]) -> bool;
}

impl TestElement for i32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }

    fn casts(self) -> (i32, f32, f64) {
        (self, self as f32, self.into())
    }

    fn as_total(self) -> i64 {
        self.into()
    }

    fn negated(self) -> Self {
        self.wrapping_neg()
    }

    fn is_dot_of(self, terms: impl Iterator<Item = (Self, Self)>) -> bool {
        self == terms.map(|(a, b)| i128::from(a) * i128::from(b)).sum::<i128>() as i32
    }

    fn is_sum(total: i64, terms: &[Self]) -> bool {
        i128::from(total) == terms.iter().copied().map(i128::from).sum()
    }
}

macro_rules! float {
    ($($type:ident)*) => {$(
        impl TestElement for $type {
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            fn casts(self) -> (i32, f32, f64) {
                (self as i32, self as f32, self as f64)
            }

            fn as_total(self) -> Self {
                self
            }

            fn negated(self) -> Self {
                -self
            }

            fn is_dot_of(self, terms: impl Iterator<Item = (Self, Self)>) -> bool {
                let sum = CompensatedSum::from_products(terms.map(|(a, b)| (a.into(), b.into())));
                sum.is_within_tolerance(self.into(), (sum.count + 2) as f64 * f64::from(Self::EPSILON) / 2.0)
            }

            fn is_sum(total: Self, terms: &[Self]) -> bool {
                let rounding_count = (terms.len().next_power_of_two().ilog2() + 2).min(4);
                let sum = CompensatedSum::from_products(terms.iter().map(|&term| (term.into(), 1.0)));
                sum.is_within_tolerance(total.into(), f64::from(rounding_count) * f64::from(Self::EPSILON) / 2.0)
            }
        }
    )*};
}

float!(f32 f64);

/// A dot product in twice the precision of `f64`: `naive` is the running sum, and `compensation` its rounding error.
#[derive(Default)]
struct CompensatedSum {
    naive: f64,
    compensation: f64,
    magnitude: f64,
    count: usize,
}

impl CompensatedSum {
    fn from_products(terms: impl Iterator<Item = (f64, f64)>) -> Self {
        terms.fold(Self::default(), |sum, (a, b)| {
            let product = a * b;
            let naive = sum.naive + product;
            let added = naive - sum.naive;
            let compensation =
                sum.compensation + a.mul_add(b, -product) + (sum.naive - (naive - added)) + (product - added);
            Self { naive, compensation, magnitude: sum.magnitude + product.abs(), count: sum.count + 1 }
        })
    }

    /// Whether the error of `value` is at most `tolerance` × `magnitude`. NaN passes only if `naive` is NaN.
    fn is_within_tolerance(&self, value: f64, tolerance: f64) -> bool {
        if !self.naive.is_finite() {
            return value.bits_eq(self.naive);
        }
        (value - self.naive - self.compensation).abs() <= tolerance * self.magnitude
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compensated_sum_recovers_rounding_error() {
        let terms = [1.0, 1e-17, -1.0].map(|term| (term, 1.0));
        assert!(CompensatedSum::from_products(terms.into_iter()).is_within_tolerance(1e-17, 0.0));
        assert!(!CompensatedSum::from_products(terms.into_iter()).is_within_tolerance(0.0, 1e-18));
    }

    #[test]
    fn wrong_values_and_nans_fail() {
        let terms = || [(3.0, 5.0), (1.0, 1.0)].into_iter();
        assert!(16.0_f32.is_dot_of(terms()));
        assert!(!16.0001_f32.is_dot_of(terms()));
        assert!(!f32::NAN.is_dot_of(terms()));
        assert!(!f64::is_sum(f64::NAN, &[f64::INFINITY]));
    }
}
