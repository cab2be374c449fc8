//! What the macros expand to. It is no stable API.

use core::ops::{Deref, Range};

#[cfg(not(target_arch = "nvptx64"))]
pub use warpmat_emulator::branch::Branch;
#[cfg(not(target_arch = "nvptx64"))]
pub use warpmat_emulator::thread::{allow_order_dependence, require_memory_access};

use crate::math::Real;

/// Calls the function of a safe operation. The emulator faults if it reaches shared memory, a barrier or a warp
/// operation.
#[inline(always)]
pub fn run_pure<R>(function: impl FnOnce() -> R) -> R {
    crate::sys::run_pure(function)
}

/// Lets LLVM remove the `z` term of [`rank`](crate::thread::rank).
///
/// # Safety
///
/// The block is one thread deep.
#[inline(always)]
pub unsafe fn assume_flat_block() {
    // SAFETY: guaranteed by the caller.
    unsafe { core::hint::assert_unchecked(crate::sys::thread_idx()[2] == 0) }
}

/// The iterator of `for index in start..end`.
///
/// A `Range` increments only if it is not exhausted. Jump threading removes that condition, but the builder turns it off,
/// so each iteration would pay for a comparison and a selection, and the loop would not be unrolled well.
pub struct Counter<T>(pub Range<T>);

/// A type that a range can iterate over.
pub trait Countable: Copy + PartialOrd {
    /// The next value. That of the last is arbitrary.
    fn increment(self) -> Self;
}

macro_rules! impl_countable {
    ($($type:ty)*) => {$(
        impl Countable for $type {
            #[inline(always)]
            fn increment(self) -> Self {
                self.wrapping_add(1)
            }
        }
    )*};
}

impl_countable!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl Countable for char {
    fn increment(self) -> Self {
        (self..=Self::MAX).nth(1).unwrap_or(self)
    }
}

/// It may yield again after `None`, which a `for` loop never asks for.
impl<T: Countable> Iterator for Counter<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let index = self.0.start;
        self.0.start = index.increment();
        (index < self.0.end).then_some(index)
    }
}

/// The receiver of a call such as `value.exp()` in a kernel.
///
/// On an `f32` or an `f64`, the host would call `std`'s method, which the GPU lacks and whose bits differ from those of
/// [`Real`]. So for those types this has the methods of `Real`. For any other it dereferences to the receiver.
pub struct Receiver<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Deref for Receiver<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

macro_rules! impl_receiver {
    ($($receiver:ty: $float:ty),*) => {$(
        impl Receiver<'_, $receiver> {
            impl_receiver!(@methods $float: sqrt() rsqrt() floor() ceil() exp() exp_m1() ln() ln_1p() log2() sin() cos()
                tan() tanh() erf() powi(exponent: i32) powf(exponent: $float) atan2(other: $float) hypot(other: $float)
                mul_add(factor: $float, addend: $float));
        }
    )*};
    (@methods $float:ty: $($name:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline(always)]
        pub fn $name(self, $($argument: $type),*) -> $float {
            let value: &$float = self.0;
            Real::$name(*value, $($argument),*)
        }
    )*};
}

impl_receiver!(f32: f32, &f32: f32, f64: f64, &f64: f64);
