//! The block's shared memory.

use core::marker::PhantomData;

use crate::sys::{self, shared};
use crate::{Scalar, Vector};

/// An array in shared memory. Every thread of a block sees the same one, and it is initially uninitialised.
///
/// A kernel declares its size in bytes in `#[kernel(shared = ..)]`, gets it with [`Shared::all`], and partitions it
/// with [`Shared::split_at`] and [`Shared::skip`].
#[derive(Clone, Copy, Debug)]
pub struct Shared<T> {
    address: usize,
    len: usize,
    /// The raw pointer makes the type `!Send`, so it cannot leave its block's thread.
    element: PhantomData<*mut T>,
}

impl<T: Scalar> Shared<T> {
    /// All of the block's shared memory. It is aligned for any use.
    #[inline(always)]
    #[track_caller]
    pub fn all() -> Self {
        let (address, bytes) = sys::shared_memory();
        Self { address, len: bytes / size_of::<T>(), element: PhantomData }
    }

    /// The first `count` elements, and the rest.
    #[inline(always)]
    #[track_caller]
    pub fn split_at(self, count: usize) -> (Self, Self) {
        (Self { len: count, ..self }, self.skip(count))
    }

    /// All but the first `count` elements.
    ///
    /// Skip by the thread-dependent part of an index. The remainder is then a constant, which becomes the load
    /// instruction's immediate offset at no cost.
    #[inline(always)]
    #[track_caller]
    pub fn skip(self, count: usize) -> Self {
        let address = sys::shared_offset(self.checked_address(0, count), count * size_of::<T>());
        Self { address, len: self.len - count, ..self }
    }

    /// The same bytes, as elements of another type.
    #[inline(always)]
    pub fn cast<U: Scalar>(self) -> Shared<U> {
        Shared { address: self.address, len: self.len * size_of::<T>() / size_of::<U>(), element: PhantomData }
    }

    /// The element at `index`, which must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn load(self, index: usize) -> T {
        // SAFETY: launch contract 2 and 3.
        unsafe { shared::load(self.checked_address(index, 1), (0, index)) }
    }

    /// Writes the element at `index`, which must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn store(self, index: usize, value: T) {
        // SAFETY: launch contract 2 and 3.
        unsafe { shared::store(self.checked_address(index, 1), (0, index), value) }
    }

    /// The 16 bytes that start at `index`, which must be in bounds and aligned.
    #[inline(always)]
    #[track_caller]
    pub fn load_vector(self, index: usize) -> Vector<T> {
        // SAFETY: launch contract 2 and 3.
        unsafe { shared::load_vector(self.checked_address(index, T::LANES), (0, index)) }
    }

    /// Writes the 16 bytes that start at `index`, which must be in bounds and aligned.
    #[inline(always)]
    #[track_caller]
    pub fn store_vector(self, index: usize, vector: Vector<T>) {
        // SAFETY: launch contract 2 and 3.
        unsafe { shared::store_vector(self.checked_address(index, T::LANES), (0, index), vector) }
    }

    /// The address of `count` elements that are about to be accessed. The emulator checks their bounds.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked_address(self, index: usize, count: usize) -> usize {
        shared::check_bounds((0, index), count, (1, self.len));
        self.address + index * size_of::<T>()
    }
}
