//! The types that a matrix can hold.

use std::ops::Neg;

use bytemuck::Pod;
use half::{bf16, f16};
use warpmat_kernels::{Number, Stored, round_to_odd};
use warpmat_simt::Scalar;

use crate::plan::Products;

/// `u8`, `i32`, `i64`, [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
/// Every operation but the matrix products takes all seven.
///
/// Generic code also has `T::ZERO` and `T::ONE`.
///
/// ```
/// use warpmat::{Device, Element, Expr, Matrix, Result};
///
/// fn complement<T: Element>(m: &Matrix<T>) -> Result<T::Total> {
///     (Expr::scalar(T::ONE) - m).eval()?.sum()
/// }
///
/// let dev = Device::auto()?;
/// assert_eq!(complement(&Matrix::<u8>::identity(&dev, 3)?)?, 6);
/// assert_eq!(complement(&Matrix::full(&dev, (2, 2), 0.25)?)?, 3.0);
/// # Ok::<(), warpmat::Error>(())
/// ```
pub trait Element: Stored + Pod + InferTotal<Inferred = <Self as Element>::Total> {
    /// The type of a [`sum`](crate::Matrix::sum): `i64` for the integers, and else `Self`.
    type Total: Scalar;
    /// The element type of a [`sum_axis`](crate::Matrix::sum_axis): `i32` for `u8`, and else `Self`.
    type AxisTotal: Element;
    /// The element type of a [filter](crate::Matrix::correlate): `f32` for `u8`, `f16` and `bf16`, and else `Self`.
    type Weight: Element + Number;
}

/// `u8`, `i32` or `i64`, which alone have the bitwise operators.
#[doc = example!("assert_eq!((&Matrix::full(&dev, (1, 1), 0xab_u8)? & 0x0f).eval()?.to_vec()?, [0x0b]);")]
pub trait Integer: Element<Total = i64> {}

/// `f16`, `bf16`, `f32` or `f64`, which alone have functions such as [`sqrt`](crate::Matrix::sqrt) and
/// [`mean`](crate::Matrix::mean).
#[doc = example!(
    "fn normalised<T: Float>(m: &Matrix<T>) -> Result<Matrix<T>> {",
    "    (m / m.norm_axis(Axis::BOTH)?).eval()",
    "}",
    "",
    "assert_eq!(normalised(&Matrix::from_slice(&dev, (1, 2), &[3.0, 4.0])?)?.to_vec()?, [0.6, 0.8]);",
)]
pub trait Float: Element<Total = Self, AxisTotal = Self> + Neg<Output = Self> {
    /// `value`, rounded once, to nearest. Generic code writes its constants with this.
    #[doc = example!("assert_eq!(<f16 as Float>::from_f64(0.1).to_f64(), 0.0999755859375);")]
    fn from_f64(value: f64) -> Self {
        let is_narrow = Self::DTYPE.is_narrow();
        Self::from_compute(Number::convert_from(if is_narrow { round_to_odd(value).into() } else { value }))
    }
}

/// `i32`, `f32` or `f64`, which alone have [`matmul`](crate::Matrix::matmul) and [`matvec`](crate::Matrix::matvec).
#[doc = example_on_a!(
    "fn gram<T: MatmulElement>(m: &Matrix<T>) -> Result<Matrix<T>> {",
    "    m.matmul(&m.t())",
    "}",
    "",
    "assert_eq!(gram(&a)?.to_vec()?, [14, 32, 32, 77]);",
)]
pub trait MatmulElement: Element<AxisTotal = Self, Weight = Self> + From<i16> + Products {}

macro_rules! impl_element {
    ($([$($generics:tt)*] $type:ty: $total:ty, $axis_total:ty, $weight:ty;)*) => {$(
        impl<$($generics)*> Element for $type {
            type Total = $total;
            type AxisTotal = $axis_total;
            type Weight = $weight;
        }
    )*};
}

impl_element! {
    [] u8: i64, i32, f32;
    [] i32: i64, Self, Self;
    [] i64: Self, Self, Self;
    [] f16: Self, Self, f32;
    [] bf16: Self, Self, f32;
    [F: PrimitiveFloat] F: Self, Self, Self;
}

/// One `impl` for both lets type inference resolve the associated types of a float literal before it picks `f32` or
/// `f64`.
pub trait PrimitiveFloat: Number + Pod + InferTotal<Inferred = Self> {}

impl PrimitiveFloat for f32 {}
impl PrimitiveFloat for f64 {}

/// The same for integer literals and [`Element::Total`]. Two blanket `impl`s of one trait would overlap, so this is a
/// second trait.
pub trait InferTotal {
    type Inferred;
}

pub trait PrimitiveInteger {}

impl PrimitiveInteger for u8 {}
impl PrimitiveInteger for i32 {}
impl PrimitiveInteger for i64 {}

impl<I: PrimitiveInteger> InferTotal for I {
    type Inferred = i64;
}

macro_rules! impl_infer_total {
    ($($type:ty),*) => {$(
        impl InferTotal for $type {
            type Inferred = Self;
        }
    )*};
}

impl_infer_total!(f16, bf16, f32, f64);

impl Integer for u8 {}
impl Integer for i32 {}
impl Integer for i64 {}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

impl MatmulElement for i32 {}
impl MatmulElement for f32 {}
impl MatmulElement for f64 {}
