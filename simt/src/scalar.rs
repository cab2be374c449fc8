//! The values that kernels take as arguments and keep in memory.

use core::fmt::{Debug, Display};
use core::ops::{Add, AddAssign, Deref, DerefMut, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};

use half::{bf16, f16};

use crate::DType;

/// The size of the widest access that a thread can make.
pub const VECTOR_BYTES: usize = 16;

/// A type that can be a kernel's argument. Derive it for a `#[repr(C)]` struct or a `#[repr(u32)]` enum.
///
/// # Safety
///
/// The type has the same layout on the host and on the GPU, and holds no reference to host memory.
pub unsafe trait Param: Copy + Send + Sync + 'static {}

// SAFETY: one byte everywhere.
unsafe impl Param for bool {}
// SAFETY: 64 bits on the GPU, and on every host that has a CUDA driver.
unsafe impl Param for usize {}
// SAFETY: as `usize`.
unsafe impl Param for isize {}
// SAFETY: `repr(u32)`.
unsafe impl Param for DType {}
// SAFETY: an array has no padding of its own.
unsafe impl<T: Param, const N: usize> Param for [T; N] {}

mod sealed {
    pub trait Sealed {}
}

/// A number that can live in device memory.
///
/// Its operators are Rust's own. So an integer that overflows wraps on a GPU, and panics in a debug build's emulator.
/// Those of `f16` and `bf16` convert in software: for speed, compute in `f32` through [`Half`](crate::math::Half).
pub trait Scalar:
    Param
    + Default
    + PartialEq
    + PartialOrd
    + Debug
    + Display
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + sealed::Sealed
{
    /// `[Self; LANES]`.
    #[doc(hidden)]
    type Lanes: Copy + Debug + Default + AsRef<[Self]> + AsMut<[Self]>;

    /// Which type this is.
    const DTYPE: DType;
    /// Zero.
    const ZERO: Self;
    /// The number of elements in a [`Vector`].
    const LANES: usize = VECTOR_BYTES / size_of::<Self>();

    /// The value's bits, in the low bytes.
    fn to_raw(self) -> u64;
    /// The value whose bits are the low bytes of `raw`.
    fn from_raw(raw: u64) -> Self;
}

macro_rules! scalar {
    ($($type:ty: $dtype:ident, $bits:ty, $zero:expr;)*) => {$(
        impl sealed::Sealed for $type {}
        // SAFETY: a primitive number, or a transparent wrapper of one.
        unsafe impl Param for $type {}
        impl Scalar for $type {
            type Lanes = [Self; VECTOR_BYTES / size_of::<$type>()];

            const DTYPE: DType = DType::$dtype;
            const ZERO: Self = $zero;

            #[inline(always)]
            fn to_raw(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline(always)]
            fn from_raw(raw: u64) -> Self {
                Self::from_ne_bytes((raw as $bits).to_ne_bytes())
            }
        }
    )*};
}

scalar! {
    u8: U8, u8, 0;
    u16: U16, u16, 0;
    i32: I32, u32, 0;
    u32: U32, u32, 0;
    i64: I64, u64, 0;
    u64: U64, u64, 0;
    f16: F16, u16, f16::ZERO;
    bf16: BF16, u16, bf16::ZERO;
    f32: F32, u32, 0.0;
    f64: F64, u64, 0.0;
}

/// Sixteen bytes of elements, which a thread moves in one instruction. It is a slice of [`Scalar::LANES`] elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vector<T: Scalar>(T::Lanes);

impl<T: Scalar> Vector<T> {
    /// The first [`Scalar::LANES`] elements of `values`.
    #[inline(always)]
    pub fn from_slice(values: &[T]) -> Self {
        let mut vector = Self::default();
        for index in 0..T::LANES {
            vector[index] = values[index];
        }
        vector
    }

    /// Overwrites the first [`Scalar::LANES`] elements of `values`.
    #[inline(always)]
    pub fn write_to(self, values: &mut [T]) {
        for index in 0..T::LANES {
            values[index] = self[index];
        }
    }

    /// The vector with these little-endian 32-bit words.
    #[inline(always)]
    pub(crate) fn from_words(words: [u32; 4]) -> Self {
        let mut vector = Self::default();
        for index in 0..T::LANES {
            let (word, shift) = (index * size_of::<T>() / 4, index * size_of::<T>() % 4 * 8);
            let high = if size_of::<T>() == 8 { words[word + 1] } else { 0 };
            vector[index] = T::from_raw(u64::from(high) << 32 | u64::from(words[word] >> shift));
        }
        vector
    }

    /// The inverse of [`from_words`](Self::from_words).
    #[inline(always)]
    pub(crate) fn to_words(self) -> [u32; 4] {
        let mut words = [0; 4];
        for index in 0..T::LANES {
            let (word, shift) = (index * size_of::<T>() / 4, index * size_of::<T>() % 4 * 8);
            words[word] |= (self[index].to_raw() as u32) << shift;
            if size_of::<T>() == 8 {
                words[word + 1] = (self[index].to_raw() >> 32) as u32;
            }
        }
        words
    }
}

impl<T: Scalar> Deref for Vector<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.as_ref()
    }
}

impl<T: Scalar> DerefMut for Vector<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.as_mut()
    }
}
