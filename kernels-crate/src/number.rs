//! How each element type is stored, and the arithmetic that differs between them.

use core::convert::identity;
use core::fmt::LowerExp;

use warpmat_simt::math::{self, Half, Real};
use warpmat_simt::{Scalar, bf16, f16};

use crate::Float;
use crate::float::cast_scalar;

/// A type that a matrix can store.
pub trait Stored: Scalar {
    /// The type that its arithmetic is done in: `i32` for `u8`, `f32` for `f16` and `bf16`, and else itself.
    type Compute: Number;
    /// The narrowest access of the element-wise kernels: a `u32` of several narrow elements, or else one element.
    type Word: Scalar;

    /// One.
    const ONE: Self;

    /// The exact conversion to the compute type.
    fn to_compute(self) -> Self::Compute;
    /// `value`, wrapped if it is an integer, and else rounded to nearest.
    fn from_compute(value: Self::Compute) -> Self;
}

/// A number as warpmat computes with it: integers wrap, and floats round to nearest.
pub trait Number: Stored<Compute = Self, Word = Self> + LowerExp {
    /// Whether this is an integer type, for which division by zero is an error.
    const IS_INTEGER: bool;

    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self - other`.
    fn minus(self, other: Self) -> Self;
    /// `self * other`.
    fn multiplies(self, other: Self) -> Self;
    /// `self / other`. Integer division by zero returns zero.
    fn divides(self, other: Self) -> Self;
    /// `self * factor + addend`, in one instruction and with one rounding.
    fn multiply_add(self, factor: Self, addend: Self) -> Self;
    /// `self as f64`.
    fn to_f64(self) -> f64;
    /// `value as Self`.
    fn convert_from<T: Number>(value: T) -> Self;

    /// Whether it is a NaN.
    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! impl_stored {
    ($([$($generics:tt)*] $type:ty: $compute:ty, $word:ty, $one:expr, $to_compute:expr, $from_compute:expr;)*) => {$(
        impl<$($generics)*> Stored for $type {
            type Compute = $compute;
            type Word = $word;

            const ONE: Self = $one;

            #[inline(always)]
            fn to_compute(self) -> $compute {
                $to_compute(self)
            }

            #[inline(always)]
            fn from_compute(value: $compute) -> Self {
                $from_compute(value)
            }
        }
    )*};
}

impl_stored! {
    [] u8: i32, u32, 1, i32::from, i32_to_u8;
    [] f16: f32, u32, f16::ONE, Half::widen, Half::round_from;
    [] bf16: f32, u32, bf16::ONE, Half::widen, Half::round_from;
    [] i32: Self, Self, 1, identity, identity;
    [] i64: Self, Self, 1, identity, identity;
    [F: Float] F: Self, Self, <F as Real>::ONE, identity, identity;
}

#[inline(always)]
fn i32_to_u8(value: i32) -> u8 {
    value as u8
}

macro_rules! impl_integer {
    ($($type:ty)*) => {$(
        impl Number for $type {
            const IS_INTEGER: bool = true;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn multiplies(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            #[inline(always)]
            fn divides(self, other: Self) -> Self {
                if other == 0 { 0 } else { self.wrapping_div(other) }
            }

            #[inline(always)]
            fn multiply_add(self, factor: Self, addend: Self) -> Self {
                math::count_operations::<Self>(2);
                self.wrapping_mul(factor).wrapping_add(addend)
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn convert_from<T: Number>(value: T) -> Self {
                cast_scalar!(value: T as Self)
            }
        }
    )*};
}

impl_integer!(i32 i64);

impl<F: Float> Number for F {
    const IS_INTEGER: bool = false;

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn multiplies(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn divides(self, other: Self) -> Self {
        self / other
    }

    #[inline(always)]
    fn multiply_add(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.widen()
    }

    #[inline(always)]
    fn convert_from<T: Number>(value: T) -> Self {
        F::cast_from(value)
    }
}
