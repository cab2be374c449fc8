//! The library's own semiring products, written as a user would write them.

use warpmat_simt::Param;
use warpmat_simt::math::{self, Real};
use warpmat_simt::operator::{Min, Operator};

use crate::Number;
use crate::custom::{Semiring, semiring};

/// The tropical semiring. A NaN propagates.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct MinPlus;

#[semiring(types(i32, f32, f64))]
impl<T: Number> Semiring<T> for MinPlus {
    fn identity(self) -> T {
        T::convert_from(f64::INFINITY)
    }

    fn add(self, left: T, right: T) -> T {
        Min.apply(left, right)
    }

    fn multiply(self, a: T, b: T) -> T {
        a.plus(b)
    }
}

/// [`MinPlus`] with the minimum in one instruction, which also orders −0 below +0.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct MinPlusSm80;

#[semiring(arch = "sm_80")]
impl Semiring<f32> for MinPlusSm80 {
    fn identity(self) -> f32 {
        f32::INFINITY
    }

    fn add(self, left: f32, right: f32) -> f32 {
        math::minimum_f32(left, right)
    }

    fn multiply(self, a: f32, b: f32) -> f32 {
        a + b
    }
}

/// The sum of squared differences.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Euclidean {
    /// Whether the result is that sum, and not its square root.
    pub is_squared: bool,
}

#[semiring(types(f32, f64))]
impl<T: Real> Semiring<T> for Euclidean {
    fn identity(self) -> T {
        T::ZERO
    }

    fn add(self, left: T, right: T) -> T {
        left + right
    }

    fn multiply(self, a: T, b: T) -> T {
        (a - b).square()
    }

    fn accumulate(self, sum: T, a: T, b: T) -> T {
        (a - b).mul_add(a - b, sum)
    }

    fn finish(self, sum: T) -> T {
        if self.is_squared { sum } else { sum.sqrt() }
    }
}

/// The sum of absolute differences.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Manhattan;

#[semiring(types(f32, f64))]
impl<T: Real> Semiring<T> for Manhattan {
    fn identity(self) -> T {
        T::ZERO
    }

    fn add(self, left: T, right: T) -> T {
        left + right
    }

    fn multiply(self, a: T, b: T) -> T {
        (a - b).abs()
    }
}
