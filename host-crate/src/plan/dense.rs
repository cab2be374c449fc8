//! A contiguous matrix descriptor, for plans.

use std::marker::PhantomData;

use warpmat_simt::{Scalar, View, ViewMut};

use crate::Shape;

/// A view to pass to a kernel. The host never accesses memory through it.
pub(crate) fn create_view<T: Scalar>(address: usize, (rows, cols): Shape, pitch: usize) -> ViewMut<T> {
    // SAFETY: this crate's views are accessed only by the kernels that `Job::run` launches.
    unsafe { ViewMut::new(address, rows, cols, pitch) }
}

/// A contiguous row-major matrix, which can therefore be reshaped to any width.
#[derive(Clone, Copy)]
pub(crate) struct Dense<T> {
    address: usize,
    shape: Shape,
    element: PhantomData<T>,
}

impl<T: Scalar> Dense<T> {
    pub fn new(address: usize, shape: Shape) -> Self {
        Self { address, shape, element: PhantomData }
    }

    pub fn address(self) -> usize {
        self.address
    }

    pub fn shape(self) -> Shape {
        self.shape
    }

    pub fn len(self) -> usize {
        self.shape.0 * self.shape.1
    }

    pub fn view(self) -> View<T> {
        *self.view_mut()
    }

    pub fn view_mut(self) -> ViewMut<T> {
        create_view(self.address, self.shape, self.shape.1)
    }

    /// The elements from linear index `start` on, as a matrix of `shape`.
    pub fn part(self, start: usize, shape: Shape) -> Self {
        debug_assert!(start + shape.0 * shape.1 <= self.len());
        Self::new(self.address + start * size_of::<T>(), shape)
    }

    /// The same bytes as one row of `W`, which is at least as wide as `T`, if they are whole aligned `W`s.
    pub fn to_words<W: Scalar>(self) -> Option<Dense<W>> {
        let bytes = self.len() * size_of::<T>();
        (self.address | bytes)
            .is_multiple_of(size_of::<W>())
            .then(|| Dense::new(self.address, (1, bytes / size_of::<W>())))
    }

    /// The same elements in rows of `width`, and one shorter row for the remainder.
    pub fn reshape_to_width(self, width: usize) -> [Self; 2] {
        let (rows, remainder) = (self.len() / width, self.len() % width);
        [self.part(0, (rows, width)), self.part(rows * width, (1, remainder))]
    }
}
