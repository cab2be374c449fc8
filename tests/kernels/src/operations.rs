//! Safe operations, written as a user would write them.

#![forbid(unsafe_code)]

use warpmat_kernels::custom::{Reduce, Semiring, Window, map, reduce, semiring, stencil};
use warpmat_simt::math::{Half, Real};
use warpmat_simt::{Param, Scalar, Value, f16};

/// `a * x + y`.
#[map(types(f32, f64))]
pub fn scale_add<T: Scalar>(x: T, y: T, #[uniform] a: T) -> T {
    a * x + y
}

/// The quotient and the remainder. It panics on a zero `divisor`, such as padding would be.
#[map]
pub fn divide(dividend: u8, divisor: u8) -> (u8, i32) {
    (dividend / divisor, (dividend % divisor).into())
}

/// Has six inputs of every width.
#[map]
pub fn mix(a: u8, b: f16, c: i32, d: f32, e: i64, f: f64) -> (f64, f16) {
    (f64::from(a) + f64::from(c) + f64::from(d) + e as f64 + f, f16::round_from(b.widen() * 2.0))
}

/// Calls each elementary function as a method of a concrete type.
#[map]
pub fn call_methods(x: f32, y: f32) -> (f32, f32, f32, f32, f32, f32) {
    (
        x.exp() + x.exp_m1(),
        x.ln() + x.ln_1p() + x.log2(),
        x.sin() + y.cos(),
        x.tan() + x.tanh() + x.erf(),
        x.powf(y) + y.powi(5),
        x.atan2(y) + x.hypot(y),
    )
}

/// `1 / √x`.
#[map(types(f32, f64))]
pub fn inverse_root<T: Real>(x: T) -> T {
    x.rsqrt()
}

/// The sum of squared differences.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct SquaredError;

#[reduce(types(f32, f64))]
impl<T: Real> Reduce<(T, T)> for SquaredError {
    type State = T;
    type Output = T;

    fn identity(self) -> T {
        T::ZERO
    }

    fn map(self, (x, y): (T, T)) -> T {
        (x - y).square()
    }

    fn combine(self, left: T, right: T) -> T {
        left + right
    }

    fn finish(self, sum: T) -> T {
        sum
    }
}

/// A polynomial hash of bytes, which depends on their order, and whether they are all odd. It panics on a zero byte.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct RollingHash {
    /// The polynomial's variable.
    pub base: u32,
}

/// The state of [`RollingHash`], with fields of three widths.
#[derive(Clone, Copy, Value)]
pub struct HashState {
    is_odd: u8,
    hash: u64,
    power: u32,
}

#[reduce]
impl Reduce<u8> for RollingHash {
    type State = HashState;
    type Output = (i32, u8);

    fn identity(self) -> HashState {
        HashState { is_odd: 1, hash: 0, power: 1 }
    }

    fn map(self, byte: u8) -> HashState {
        assert!(byte != 0, "the byte is zero");
        HashState { is_odd: byte % 2, hash: byte.into(), power: self.base }
    }

    fn combine(self, left: HashState, right: HashState) -> HashState {
        let hash = left.hash.wrapping_mul(right.power.into()).wrapping_add(right.hash);
        HashState { is_odd: left.is_odd & right.is_odd, hash, power: left.power.wrapping_mul(right.power) }
    }

    fn finish(self, state: HashState) -> (i32, u8) {
        (state.hash as i32, state.is_odd)
    }
}

/// A step of the heat equation with a source term.
#[stencil(types(f32, f64))]
pub fn diffuse<T: Real>(u: Window<T, 3>, source: T, #[uniform] rate: T) -> T {
    let neighbors = u.at(-1, 0) + u.at(1, 0) + u.at(0, -1) + u.at(0, 1);
    rate.mul_add(T::from_f64(-4.0).mul_add(u.at(0, 0), neighbors), u.at(0, 0)) + source
}

/// Two fields that evolve, and a constant one, with three radii. Every element of each window counts, differently.
#[stencil]
pub fn scramble(a: Window<i32, 5>, b: u8, key: Window<u8, 3>) -> (i32, u8) {
    let hash = a.0.as_flattened().iter().fold(i32::from(b), |hash, &value| hash.wrapping_mul(31).wrapping_add(value));
    let key = key.0.as_flattened().iter().fold(0_u8, |hash, &value| hash.wrapping_mul(7).wrapping_add(value));
    (hash, b.wrapping_add(key) ^ hash as u8)
}

/// The difference across the widest window, in another type.
#[stencil]
pub fn differentiate(a: Window<u8, 9>) -> i32 {
    i32::from(a.at(4, -3)) - i32::from(a.at(-4, 4))
}

/// Counts steps, and panics if two neighbours are at different ones, as the invalid margin of a tile is.
#[stencil]
pub fn count_steps(steps: Window<i32, 3>) -> i32 {
    assert!(steps.at(-1, -1) == steps.at(1, 1), "the window has values of different steps");
    steps.at(0, 0) + 1
}

/// The last non-zero `a >> b`, plus `offset`. Its sum is not commutative, and it panics on a zero of either operand.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct LastShift {
    /// What `finish` adds.
    pub offset: i32,
}

#[semiring]
impl Semiring<i32> for LastShift {
    fn identity(self) -> i32 {
        0
    }

    fn add(self, left: i32, right: i32) -> i32 {
        if right == 0 { left } else { right }
    }

    fn multiply(self, a: i32, b: i32) -> i32 {
        assert!(a != 0 && b != 0, "an operand is zero");
        a >> (b & 31)
    }

    fn finish(self, sum: i32) -> i32 {
        sum + self.offset
    }
}
