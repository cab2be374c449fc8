//! Each element type's test data, and its reference operators.

use fastrand::Rng;
use warpmat::{Element, bf16, f16};

/// An element type under test.
pub trait TestValue: Element {
    /// A sentinel that corrupts any result computed from it.
    const POISON: Self;
    /// The type's boundary and special values.
    const SPECIAL: &[Self];
    /// `+`, `-`, `*` and `/`.
    const OPERATORS: [fn(Self, Self) -> Self; 4];

    /// Any integer but 0, or a float in [−1, 1].
    fn random(rng: &mut Rng) -> Self;

    /// Equal bits, or both NaN.
    fn bits_eq(self, other: Self) -> bool {
        self.to_raw() == other.to_raw() || [self, other].iter().all(|value| value.partial_cmp(value).is_none())
    }
}

macro_rules! impl_integer {
    ($($type:ident: $poison:expr, $special:expr;)*) => {$(
        impl TestValue for $type {
            const POISON: Self = $poison;
            const SPECIAL: &[Self] = &$special;
            const OPERATORS: [fn(Self, Self) -> Self; 4] =
                [Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul, Self::wrapping_div];

            fn random(rng: &mut Rng) -> Self {
                // Shifted, so that quotients are not all 0 and ±1.
                let value = rng.$type(..) >> rng.u32(..Self::BITS / 4 * 3);
                if value == 0 { 1 } else { value }
            }
        }
    )*};
}

impl_integer! {
    u8: 0xa7, [0, 1, 2, 127, 128, 254, 255];
    i32: 0x5eed_dead, [i32::MIN, i32::MIN + 1, -65_537, -7, -1, 0, 1, 2, 16_777_217, i32::MAX];
    i64: 0x5eed_dead_5eed_dead, [i64::MIN, i64::MIN + 1, -(1 << 32), -7, -1, 0, 1, 1 << 31, (1 << 53) + 1, i64::MAX];
}

macro_rules! impl_float {
    ($($type:ident: $from_f64:expr;)*) => {$(
        impl TestValue for $type {
            const POISON: Self = Self::NAN;
            const SPECIAL: &[Self] = &[
                Self::NEG_INFINITY, Self::MIN, $from_f64(-3.0), $from_f64(-0.0), $from_f64(0.0), Self::from_bits(1),
                Self::from_bits(Self::MIN_POSITIVE.to_bits() / 3), Self::MIN_POSITIVE, Self::EPSILON, $from_f64(0.1),
                $from_f64(1.0), Self::MAX, Self::INFINITY, Self::NAN,
            ];
            const OPERATORS: [fn(Self, Self) -> Self; 4] = [|a, b| a + b, |a, b| a - b, |a, b| a * b, |a, b| a / b];

            fn random(rng: &mut Rng) -> Self {
                $from_f64(rng.f64() * 2.0 - 1.0)
            }
        }
    )*};
}

impl_float! {
    f16: f16::from_f64_const;
    bf16: bf16::from_f64_const;
    f32: round_to_f32;
    f64: std::convert::identity;
}

const fn round_to_f32(value: f64) -> f32 {
    value as f32
}
