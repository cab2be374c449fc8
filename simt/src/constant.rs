//! An array among a kernel's arguments, indexed at run time.

use core::marker::PhantomData;

use crate::{Param, sys};

/// An argument that stays in the GPU's constant memory, which broadcasts one read to a whole warp.
///
/// The host passes a plain `A`. With an ordinary array argument, a dynamic index would make the compiler copy the whole
/// array to each thread's local memory.
#[derive(Clone, Copy, Debug)]
pub struct Constant<A> {
    address: usize,
    argument: PhantomData<*const A>,
}

impl<A> Constant<A> {
    /// # Safety
    ///
    /// `address` is that of an argument of type `A` of the running kernel, and the result does not outlive the kernel.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(address: usize) -> Self {
        Self { address, argument: PhantomData }
    }
}

impl<T: Param, const N: usize> Constant<[T; N]> {
    /// The item at `index`, which must be in bounds. Items are aligned to at least 8 bytes.
    #[inline(always)]
    pub fn get(self, index: usize) -> T {
        const { assert!(align_of::<T>() >= 8, "an item is read in 8-byte words: give its type `#[repr(C, align(8))]`") };
        assert!(cfg!(target_arch = "nvptx64") || index < N, "item {index} of a constant array of {N}");
        // SAFETY: launch contract 2, and `new`.
        unsafe { sys::load_argument(self.address + index * size_of::<T>()) }
    }
}
