//! Atomic accesses and memory fences.
//!
//! [`ViewMut`] and [`Shared`] have the atomic operations as methods. As in CUDA C they are *relaxed*: atomics never race
//! with each other, but they order no other access. To pass data from one thread to another, write the data and then a
//! flag, and read the flag and then the data, in one of two ways:
//!
//! | Writer | Reader |
//! |---|---|
//! | `store_release` | `load_acquire` |
//! | [`fence`], then any atomic write | any atomic read, then [`fence`] |
//!
//! ```
//! use warpmat_simt::{View, ViewMut, kernel, thread};
//!
//! #[kernel(block(256))]
//! fn count_values(counts: ViewMut<i32>, values: View<u8>) {
//!     let index = thread::index_2d();
//!     if let Some(value) = values.get(index.y, index.x) {
//!         counts.atomic_add(0, value.into(), 1);
//!     }
//! }
//! ```

use crate::sys::{self, AtomicOp, global, shared};
use crate::{DType, Scalar, Shared, ViewMut};

/// A type that has atomic operations: `i32`, `u32`, `i64`, `u64`, `f32` or `f64`.
pub trait AtomicScalar: Scalar {}

/// An integer type that has atomic operations.
pub trait AtomicInteger: AtomicScalar {}

macro_rules! impl_marker {
    ($trait:ident: $($type:ty)*) => { $(impl $trait for $type {})* };
}

impl_marker!(AtomicScalar: i32 u32 i64 u64 f32 f64);
impl_marker!(AtomicInteger: i32 u32 i64 u64);

/// Orders this thread's earlier accesses before its later ones, for all threads of the GPU: CUDA's `__threadfence`.
///
/// It also covers the accesses of other threads that a barrier has ordered before it.
#[inline(always)]
#[track_caller]
pub fn fence() {
    sys::fence::<true>();
}

/// As [`fence`], but only for the threads of this block: CUDA's `__threadfence_block`.
#[inline(always)]
#[track_caller]
pub fn fence_block() {
    sys::fence::<false>();
}

/// `$locate` gives the address and the position of the element, which must be in bounds.
macro_rules! impl_atomics {
    ($array:ident, $space:ident, |$this:ident, $($index:ident),*| $locate:expr) => {
        /// Atomic operations on one element, which must be in bounds. See [`atomic`](crate::atomic).
        impl<T: AtomicScalar> $array<T> {
            /// Adds `value`, and returns the previous value. An integer wraps.
            ///
            /// A float sum depends on the order in which threads arrive. In global memory, an `f32` subnormal counts as
            /// zero, as an operand and as a result.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_add(self, $($index: usize,)* value: T) -> T {
                self.update($($index,)* AtomicOp::Add, value)
            }

            /// Stores `value` if it is less than the element, and returns the previous value.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_min(self, $($index: usize,)* value: T) -> T {
                self.update_extremum($($index,)* AtomicOp::Min, value)
            }

            /// Stores `value` if it is greater than the element, and returns the previous value.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_max(self, $($index: usize,)* value: T) -> T {
                self.update_extremum($($index,)* AtomicOp::Max, value)
            }

            /// Stores `value`, and returns the previous value.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_exchange(self, $($index: usize,)* value: T) -> T {
                self.update($($index,)* AtomicOp::Exchange, value)
            }

            /// Stores `new` if the element has the bits of `expected`, and returns the previous value: CUDA's
            /// `atomicCAS`.
            ///
            /// # Errors
            ///
            /// The element's value, if it has other bits.
            #[inline(always)]
            #[track_caller]
            pub fn compare_exchange(self, $($index: usize,)* expected: T, new: T) -> Result<T, T> {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                let previous = unsafe { $space::compare_exchange(address, at, expected, new) };
                if previous.to_raw() == expected.to_raw() { Ok(previous) } else { Err(previous) }
            }

            /// A load that may be concurrent with atomic writes, and that a loop repeats.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_load(self, $($index: usize),*) -> T {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                unsafe { $space::atomic_load::<T, false>(address, at) }
            }

            /// A store that may be concurrent with other atomic accesses.
            #[inline(always)]
            #[track_caller]
            pub fn atomic_store(self, $($index: usize,)* value: T) {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                unsafe { $space::atomic_store::<T, false>(address, at, value) }
            }

            /// An atomic load, after which this thread sees the accesses before the release that stored the value.
            #[inline(always)]
            #[track_caller]
            pub fn load_acquire(self, $($index: usize),*) -> T {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                unsafe { $space::atomic_load::<T, true>(address, at) }
            }

            /// An atomic store. A thread that acquires `value` sees this thread's earlier accesses.
            #[inline(always)]
            #[track_caller]
            pub fn store_release(self, $($index: usize,)* value: T) {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                unsafe { $space::atomic_store::<T, true>(address, at, value) }
            }

            /// A GPU has the instruction only for integers, so floats take a compare-and-swap loop.
            #[inline(always)]
            #[track_caller]
            fn update_extremum(self, $($index: usize,)* op: AtomicOp, value: T) -> T {
                if !matches!(T::DTYPE, DType::F32 | DType::F64) {
                    return self.update($($index,)* op, value);
                }
                let mut previous = self.atomic_load($($index),*);
                while if op == AtomicOp::Min { value < previous } else { value > previous }
                    && let Err(actual) = self.compare_exchange($($index,)* previous, value)
                {
                    previous = actual;
                }
                previous
            }

            #[inline(always)]
            #[track_caller]
            fn update(self, $($index: usize,)* op: AtomicOp, value: T) -> T {
                let (address, at) = self.locate($($index),*);
                // SAFETY: launch contract 1 and 2.
                unsafe { $space::atomic_update(address, at, op, value) }
            }

            #[inline(always)]
            #[track_caller]
            fn locate(self, $($index: usize),*) -> (usize, (usize, usize)) {
                let $this = self;
                $locate
            }
        }

        impl<T: AtomicInteger> $array<T> {
            impl_atomics!(@bitwise [$($index)*] atomic_and And "&");
            impl_atomics!(@bitwise [$($index)*] atomic_or Or "|");
            impl_atomics!(@bitwise [$($index)*] atomic_xor Xor "^");
        }
    };
    (@bitwise [$($index:ident)*] $name:ident $op:ident $symbol:literal) => {
        #[doc = concat!("Replaces the element with `element ", $symbol, " bits`, and returns the previous value.")]
        #[inline(always)]
        #[track_caller]
        pub fn $name(self, $($index: usize,)* bits: T) -> T {
            self.update($($index,)* AtomicOp::$op, bits)
        }
    };
}

impl_atomics!(ViewMut, global, |view, row, col| (view.checked_address(row, col, 1), (row, col)));
impl_atomics!(Shared, shared, |array, index| (array.checked_address(index, 1), (0, index)));
