//! What a stencil reads of each matrix.

use crate::elements::Elements;
use crate::{Scalar, for_each_tuple};

/// The farthest that a stencil reads from its position.
pub const MAX_RADIUS: usize = 4;

/// The `SIZE × SIZE` elements around a position, where `SIZE` is 3, 5, 7 or 9. Its rows are public, from the top down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window<T, const SIZE: usize>(pub [[T; SIZE]; SIZE]);

impl<T: Copy, const SIZE: usize> Window<T, SIZE> {
    /// The element `rows` below and `cols` right of the position. With constant offsets it is a register.
    ///
    /// # Panics
    ///
    /// If an offset's magnitude is over `SIZE / 2`.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, rows: isize, cols: isize) -> T {
        self.0[(SIZE / 2).wrapping_add_signed(rows)][(SIZE / 2).wrapping_add_signed(cols)]
    }
}

mod sealed {
    pub trait Sealed {}
}

/// What a stencil reads of one matrix: a [`Window`], or a scalar for the element at its position alone.
pub trait Neighborhood: Copy + sealed::Sealed {
    /// The matrix's element type.
    type Element: Scalar;
    /// The farthest that it reads.
    const RADIUS: usize;

    /// `get_bits(row, col)` counts from the top left of a window of [`MAX_RADIUS`].
    #[doc(hidden)]
    fn from_fn(get_bits: impl Fn(usize, usize) -> u64) -> Self;
}

impl<T: Scalar> sealed::Sealed for T {}

impl<T: Scalar> Neighborhood for T {
    type Element = T;
    const RADIUS: usize = 0;

    #[inline(always)]
    fn from_fn(get_bits: impl Fn(usize, usize) -> u64) -> Self {
        T::from_raw(get_bits(MAX_RADIUS, MAX_RADIUS))
    }
}

impl<T: Scalar, const SIZE: usize> sealed::Sealed for Window<T, SIZE> {}

impl<T: Scalar, const SIZE: usize> Neighborhood for Window<T, SIZE> {
    type Element = T;
    const RADIUS: usize = {
        assert!(matches!(SIZE, 3 | 5 | 7 | 9), "the `SIZE` of a `Window` is 3, 5, 7 or 9");
        SIZE / 2
    };

    #[inline(always)]
    fn from_fn(get_bits: impl Fn(usize, usize) -> u64) -> Self {
        let (mut window, margin) = ([[T::ZERO; SIZE]; SIZE], MAX_RADIUS - Self::RADIUS);
        for (row, elements) in window.iter_mut().enumerate() {
            for (col, element) in elements.iter_mut().enumerate() {
                *element = T::from_raw(get_bits(margin + row, margin + col));
            }
        }
        Self(window)
    }
}

/// A [`Neighborhood`], or a tuple of 2 to 6.
pub trait Neighborhoods: Copy + sealed::Sealed {
    /// The matrices' element types.
    type Elements: Elements;
    /// The radius of each.
    const RADII: &[usize];

    /// As [`Neighborhood::from_fn`], with the index of the matrix first.
    #[doc(hidden)]
    fn from_fn(get_bits: impl Fn(usize, usize, usize) -> u64) -> Self;
}

impl<N: Neighborhood> Neighborhoods for N {
    type Elements = N::Element;
    const RADII: &[usize] = &[N::RADIUS];

    #[inline(always)]
    fn from_fn(get_bits: impl Fn(usize, usize, usize) -> u64) -> Self {
        Neighborhood::from_fn(|row, col| get_bits(0, row, col))
    }
}

macro_rules! impl_neighborhoods {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Neighborhood),*> sealed::Sealed for ($($type,)*) {}

        impl<$($type: Neighborhood),*> Neighborhoods for ($($type,)*) {
            type Elements = ($($type::Element,)*);
            const RADII: &[usize] = &[$($type::RADIUS),*];

            #[inline(always)]
            fn from_fn(get_bits: impl Fn(usize, usize, usize) -> u64) -> Self {
                ($(<$type as Neighborhood>::from_fn(|row, col| get_bits($index, row, col)),)*)
            }
        }
    };
}

for_each_tuple!(impl_neighborhoods);
