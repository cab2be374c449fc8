//! Accessing and converting elements that are narrower than a register.
//!
//! A thread holds each element in a 32-bit register, as an `i32` or an `f32`. So four of them, which fill a vector of
//! registers, are one *packed* access of 4 or 8 bytes in memory.

use warpmat_simt::math::{Half, Real};
use warpmat_simt::{Cursor, DType, Scalar, bf16, f16};

use crate::Number;

/// The elements of a packed access.
pub const PACKED_LEN: usize = 4;

/// The elements of `T` in a `u32`.
pub const fn elements_per_word<T>() -> usize {
    size_of::<u32>() / size_of::<T>()
}

/// Whether an aligned packed access starts at `cursor`.
#[inline(always)]
pub fn starts_packed<T: Scalar>(cursor: Cursor<T>) -> bool {
    if size_of::<T>() == 1 { cursor.starts_packed::<u32>() } else { cursor.starts_packed::<u64>() }
}

/// The bits of the elements from `cursor` on. Unpack them after issuing all loads, so that their latencies overlap.
#[inline(always)]
pub fn load_packed<T: Scalar>(cursor: Cursor<T>) -> u64 {
    if size_of::<T>() == 1 { cursor.load_packed::<u32>().into() } else { cursor.load_packed::<u64>() }
}

/// Writes `element(0)` to `element(PACKED_LEN - 1)` from `cursor` on.
#[inline(always)]
pub fn store_packed<T: Scalar>(cursor: Cursor<T>, element: impl Fn(usize) -> T) {
    let bits = pack(PACKED_LEN, element);
    if size_of::<T>() == 1 { cursor.store_packed(bits as u32) } else { cursor.store_packed(bits) }
}

/// The bits of `element(0)` to `element(count - 1)`, with the first in the low bits.
#[inline(always)]
pub fn pack<T: Scalar>(count: usize, element: impl Fn(usize) -> T) -> u64 {
    let mut bits = 0;
    for index in 0..count {
        bits |= element(index).to_raw() << (index * size_of::<T>() * 8);
    }
    bits
}

/// Element `index` of `bits`.
#[inline(always)]
pub fn unpack<T: Scalar>(bits: u64, index: usize) -> T {
    T::from_raw(bits >> (index * size_of::<T>() * 8))
}

/// `value` as an `f32`, if it is narrow and `W` is not. Otherwise the two types are the same.
#[inline(always)]
pub fn widen_to_float<T: Scalar, W: Scalar>(value: T) -> W {
    let raw = value.to_raw();
    W::from_raw(match T::DTYPE {
        _ if T::DTYPE == W::DTYPE => raw,
        DType::U8 => f32::from(raw as u8).to_raw(),
        DType::F16 => f16::from_raw(raw).widen().to_raw(),
        DType::BF16 => bf16::from_raw(raw).widen().to_raw(),
        _ => unreachable!("no other element type converts to `f32`"),
    })
}

/// The inverse of [`widen_to_float`], which rounds to nearest. A `u8` saturates, and its ties round up.
#[inline(always)]
pub fn round_from_float<W: Scalar, T: Scalar>(value: W) -> T {
    let float = f32::from_raw(value.to_raw());
    T::from_raw(match T::DTYPE {
        _ if T::DTYPE == W::DTYPE => value.to_raw(),
        DType::U8 => (Real::round(float) as u8).into(),
        DType::F16 => f16::round_from(float).to_raw(),
        DType::BF16 => bf16::round_from(float).to_raw(),
        _ => unreachable!("`f32` converts to no other element type"),
    })
}

/// `value` as an `f32`, *rounded to odd*: truncated, with the last bit set if that was inexact.
///
/// Rounding the result to `f16` or `bf16` equals rounding `value` once. Rounding to nearest twice does not, since the
/// first rounding can produce a tie.
#[inline(always)]
pub fn round_to_odd<T: Number>(value: T) -> f32 {
    let exact = if T::DTYPE == DType::I64 {
        // Past 2⁵³, round to odd at bit 11 first, so that the conversion to `f64` is exact.
        let integer = value.to_raw() as i64;
        let sticky = integer & !0x7ff | i64::from(integer & 0x7ff != 0) << 11;
        (if integer.unsigned_abs() >> 53 == 0 { integer } else { sticky }) as f64
    } else {
        value.to_f64()
    };
    let nearest = exact as f32;
    // Both comparisons are false for a NaN.
    let [magnitude, exact_magnitude] = [f64::from(nearest), exact].map(f64::abs);
    let (is_above, is_below) = (magnitude > exact_magnitude, magnitude < exact_magnitude);
    f32::from_bits((nearest.to_bits() - u32::from(is_above)) | u32::from(is_above | is_below))
}
