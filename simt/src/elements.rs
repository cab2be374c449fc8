//! The elements that a safe operation reads or writes at one position.

use crate::{DType, Scalar};

mod sealed {
    pub trait Sealed {}
}

/// A scalar, or a tuple of 2 to 6.
pub trait Elements: Copy + sealed::Sealed {
    /// Their types.
    const DTYPES: &[DType];
    /// Whether any has 8 bytes.
    #[doc(hidden)]
    const IS_WIDE: bool;

    /// The elements whose bits are `get_bits(0)`, `get_bits(1)` and so on.
    #[doc(hidden)]
    fn from_fn(get_bits: impl Fn(usize) -> u64) -> Self;

    /// The bits of element `index`.
    #[doc(hidden)]
    fn get_bits(self, index: usize) -> u64;
}

impl<T: Scalar> sealed::Sealed for T {}

impl<T: Scalar> Elements for T {
    const DTYPES: &[DType] = &[T::DTYPE];
    const IS_WIDE: bool = size_of::<T>() == 8;

    #[inline(always)]
    fn from_fn(get_bits: impl Fn(usize) -> u64) -> Self {
        T::from_raw(get_bits(0))
    }

    #[inline(always)]
    fn get_bits(self, _: usize) -> u64 {
        self.to_raw()
    }
}

/// Calls the macro `$callback` for each length of tuple, with the type parameter and the index of each field.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($callback:ident) => {
        $callback!(A 0 B 1);
        $callback!(A 0 B 1 C 2);
        $callback!(A 0 B 1 C 2 D 3);
        $callback!(A 0 B 1 C 2 D 3 E 4);
        $callback!(A 0 B 1 C 2 D 3 E 4 F 5);
    };
}

macro_rules! impl_elements {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Scalar),*> sealed::Sealed for ($($type,)*) {}

        impl<$($type: Scalar),*> Elements for ($($type,)*) {
            const DTYPES: &[DType] = &[$($type::DTYPE),*];
            const IS_WIDE: bool = $(size_of::<$type>() == 8)||*;

            #[inline(always)]
            fn from_fn(get_bits: impl Fn(usize) -> u64) -> Self {
                ($($type::from_raw(get_bits($index)),)*)
            }

            #[inline(always)]
            fn get_bits(self, index: usize) -> u64 {
                [$(self.$index.to_raw()),*][index]
            }
        }
    };
}

for_each_tuple!(impl_elements);
