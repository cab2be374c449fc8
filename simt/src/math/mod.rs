//! Arithmetic that `core` lacks.
//!
//! A GPU has no accurate instruction for the elementary functions, and device code has no C library. Those here are
//! generic over `f32` and `f64`, and use only correctly rounded operations, so the emulator's results are bit-identical.
//! They avoid branches, and so warp divergence, except on very large angles and in [`Real::fmod`].

mod algebraic;
mod erf;
mod exponential;
mod primitives;
mod trigonometric;

use core::ops::Neg;

#[doc(hidden)]
pub use self::primitives::{power_of_two, sign_bit};
use crate::{Scalar, bf16, f16, sys};

macro_rules! provided_methods {
    ($($(#[$doc:meta])* fn $name:ident($this:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name(self $(, $argument: $type)*) -> $result {
            let $this = self;
            $body
        }
    )*};
}

/// `f32` or `f64`. Each method keeps subnormals, has Rust's meaning for arguments of any magnitude, and but for
/// [`rsqrt`](Self::rsqrt) gives the same bits on a GPU and on the emulator, a NaN's payload aside. A method that states
/// no error bound is exact or correctly rounded. The bounds are tested on samples, and are not proved.
///
/// In the body of a `#[kernel]`, a `#[device]` function or a safe operation, `value.exp()` and the like call these
/// methods, with no import but for `round`. In any other function the host's build would call those of `std` on an `f32`
/// or an `f64`: write `Real::exp(value)` there.
pub trait Real: Scalar + Neg<Output = Self> {
    /// 1.0.
    const ONE: Self;
    /// The stored bits of the significand.
    const FRACTION_BITS: u32;
    /// The exponent bias.
    const BIAS: i32;

    /// `value`, rounded to nearest. Generic code writes its constants with this.
    fn from_f64(value: f64) -> Self;
    /// The exact conversion to `f64`.
    fn widen(self) -> f64;
    /// `self * factor + addend`, in one instruction and with one rounding. rustc never fuses the two by itself.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The largest integer that is at most `self`.
    fn floor(self) -> Self;
    /// The smallest integer that is at least `self`.
    fn ceil(self) -> Self;
    /// The nearest integer, with ties away from zero.
    fn round(self) -> Self;

    provided_methods! {
        /// 1 / √x, to within 2.5 ulps. For `f32` it is the GPU's approximate instruction, whose last bits the emulator
        /// does not reproduce.
        fn rsqrt(x) -> Self {
            match size_of::<Self>() {
                4 => Self::from_raw(sys::rsqrt_f32(f32::from_raw(x.to_raw())).to_raw()),
                _ => x.sqrt().recip(),
            }
        }
        /// The absolute value.
        fn abs(x) -> Self { primitives::abs(x) }
        /// 1 or −1 by the sign bit, or a NaN.
        fn signum(x) -> Self { if x.is_nan() { x } else { primitives::copysign(Self::ONE, x) } }
        /// x².
        fn square(x) -> Self { x * x }
        /// 1 / x.
        fn recip(x) -> Self { Self::ONE / x }
        /// Whether it is a NaN.
        fn is_nan(x) -> bool { x.partial_cmp(&x).is_none() }
        /// Whether it is neither infinite nor a NaN.
        fn is_finite(x) -> bool { x.abs() < Self::from_f64(f64::INFINITY) }
        /// `x % divisor`. A GPU's own `%` of floats is inexact for large quotients.
        fn fmod(x, divisor: Self) -> Self { algebraic::fmod(x, divisor) }
        /// √(x² + other²) without intermediate overflow, to within 1.5 ulps.
        fn hypot(x, other: Self) -> Self { algebraic::hypot(x, other) }
        /// eˣ, to within 1.5 ulps.
        fn exp(x) -> Self { exponential::exp(x) }
        /// eˣ − 1, to within 2.5 ulps.
        fn exp_m1(x) -> Self { exponential::exp_m1(x) }
        /// The natural logarithm, to within 1.5 ulps.
        fn ln(x) -> Self { exponential::ln(x) }
        /// ln(1 + x), to within 1.5 ulps.
        fn ln_1p(x) -> Self { exponential::ln_1p(x) }
        /// The logarithm to base 2, to within 2.5 ulps. It is exact for a power of two.
        fn log2(x) -> Self { exponential::log2(x) }
        /// x to a real power, to within 1.5 ulps.
        fn powf(x, exponent: Self) -> Self { exponential::powf(x, exponent) }
        /// x to an integer power, to within 2.5 ulps.
        fn powi(x, exponent: i32) -> Self { exponential::powi(x, exponent) }
        /// The hyperbolic tangent, to within 3 ulps.
        fn tanh(x) -> Self { exponential::tanh(x) }
        /// The error function, to within 2 ulps.
        fn erf(x) -> Self { erf::erf(x) }
        /// The sine and the cosine, for the cost of one.
        fn sin_cos(x) -> (Self, Self) { trigonometric::sin_cos(x) }
        /// The sine, to within 2 ulps.
        fn sin(x) -> Self { x.sin_cos().0 }
        /// The cosine, to within 2 ulps.
        fn cos(x) -> Self { x.sin_cos().1 }
        /// The tangent, to within 4 ulps.
        fn tan(x) -> Self {
            let (sine, cosine) = x.sin_cos();
            sine / cosine
        }
        /// The angle of the point `(other, self)`, from −π to π, to within 2.5 ulps.
        fn atan2(y, other: Self) -> Self { trigonometric::atan2(y, other) }
    }
}

macro_rules! real {
    ($type:ident) => {
        impl Real for $type {
            const ONE: Self = 1.0;
            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: i32 = Self::MAX_EXP - 1;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            real!($type: mul_add(factor, addend) = 2, sqrt() = 0, floor() = 0, ceil() = 0, round() = 0);
        }
    };
    ($type:ident: $($name:ident($($argument:ident),*) = $operations:literal),*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self),*) -> Self {
            #[cfg(target_arch = "nvptx64")]
            return sys::intrinsics::$type::$name(self, $($argument),*);
            #[cfg(not(target_arch = "nvptx64"))]
            {
                count_operations::<Self>($operations);
                $type::$name(self, $($argument),*)
            }
        }
    )*};
}

real!(f32);
real!(f64);

/// IEEE 754's `minimum`, in one instruction: a NaN propagates, and −0 is less than +0. Needs `arch = "sm_80"`.
#[inline(always)]
#[track_caller]
pub fn minimum_f32(a: f32, b: f32) -> f32 {
    sys::minimum_f32(a, b)
}

/// `f16` or `bf16`, whose conversions here take a GPU a few instructions and no branch.
pub trait Half: Scalar {
    /// The exact conversion to `f32`.
    fn widen(self) -> f32;
    /// `value`, rounded to nearest with ties to even. A NaN may lose its sign and payload.
    fn round_from(value: f32) -> Self;
}

impl Half for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        sys::widen_f16(self)
    }

    #[inline(always)]
    fn round_from(value: f32) -> Self {
        sys::round_to_f16(value)
    }
}

/// A `bf16` is the high half of an `f32`. The instructions that convert it need `sm_80` or later.
impl Half for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn round_from(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
        Self::from_bits(if value.is_nan() { 0x7fff } else { rounded as u16 })
    }
}

/// Tells the profiler that this thread does `count` operations on `T`. On a GPU it is a no-op.
///
/// The profiler counts [`Real::mul_add`], as two, and the tensor cores' products. It cannot see a plain `a * b`.
#[inline(always)]
#[cfg_attr(target_arch = "nvptx64", expect(unused_variables))]
pub fn count_operations<T: Scalar>(count: usize) {
    #[cfg(not(target_arch = "nvptx64"))]
    sys::count_operations(T::DTYPE, count);
}

/// An optimisation barrier: returns `value`, opaque to LLVM. Its computation is not sunk below this point, and its uses
/// are not hoisted above it: either would raise register pressure.
#[inline(always)]
pub fn black_box<T: Scalar>(value: T) -> T {
    sys::black_box(value)
}
