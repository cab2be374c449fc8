//! A strided matrix descriptor, for plans.

use std::marker::PhantomData;

use warpmat_kernels::expr::output::OutputMatrix;
use warpmat_kernels::strided::{Strided, StridedView};
use warpmat_simt::{Scalar, ViewMut};

use super::{Dense, create_view};
use crate::{MAX_SIDE, Shape};

/// Elements in device memory, with a stride in each dimension. Slicing, transposing and broadcasting change only these
/// fields.
#[derive(Clone, Copy)]
pub(crate) struct Region<T> {
    /// The address of the element at row 0 and column 0.
    pub address: usize,
    pub shape: Shape,
    /// In elements.
    pub strides: (isize, isize),
    element: PhantomData<T>,
}

impl<T: Scalar> Region<T> {
    pub fn new(address: usize, shape: Shape, strides: (isize, isize)) -> Self {
        Self { address, shape, strides, element: PhantomData }
    }

    pub fn len(self) -> usize {
        self.shape.0 * self.shape.1
    }

    pub fn transposed(self) -> Self {
        Self::new(self.address, (self.shape.1, self.shape.0), (self.strides.1, self.strides.0))
    }

    /// `count` rows, `step` apart, from row `first` on.
    pub fn rows(self, first: usize, count: usize, step: isize) -> Self {
        // The arithmetic wraps: an empty region has an arbitrary address, and a single row an arbitrary stride.
        let offset = self.strides.0.wrapping_mul((first * size_of::<T>()) as isize);
        let stride = self.strides.0.wrapping_mul(if count > 1 { step } else { 1 });
        Self::new(self.address.wrapping_add_signed(offset), (count, self.shape.1), (stride, self.strides.1))
    }

    /// As [`rows`](Self::rows).
    pub fn cols(self, first: usize, count: usize, step: isize) -> Self {
        self.transposed().rows(first, count, step).transposed()
    }

    pub fn rows_reversed(self) -> Self {
        self.rows(self.shape.0.saturating_sub(1), self.shape.0, -1)
    }

    pub fn cols_reversed(self) -> Self {
        self.transposed().rows_reversed().transposed()
    }

    /// Broadcasts each dimension of size 1 to `shape`.
    pub fn broadcast(self, shape: Shape) -> Self {
        let stride = |side, stride| if side > 1 { stride } else { 0 };
        Self::new(self.address, shape, (stride(self.shape.0, self.strides.0), stride(self.shape.1, self.strides.1)))
    }

    /// The pitched view that most kernels take, if the column stride is 1 and the row stride is not negative.
    pub fn pitched(self) -> Option<ViewMut<T>> {
        let (rows, cols) = self.shape;
        let pitch =
            if rows > 1 { usize::try_from(self.strides.0).ok().filter(|&pitch| pitch <= MAX_SIDE)? } else { cols };
        (cols <= 1 || self.strides.1 == 1).then(|| create_view(self.address, self.shape, pitch))
    }

    pub fn dense(self) -> Option<Dense<T>> {
        self.pitched()?.dense_address().map(|address| Dense::new(address, self.shape))
    }

    /// The same bytes as elements of `W`, which is at least as wide as `T`. If it is wider, each row must be contiguous,
    /// and whole aligned `W`s.
    pub fn to_words<W: Scalar>(self) -> Option<Region<W>> {
        let count = size_of::<W>() / size_of::<T>();
        if count == 1 {
            return Some(Region::new(self.address, self.shape, self.strides));
        }
        let row_stride = if self.shape.0 > 1 { self.strides.0 } else { 0 };
        let is_aligned =
            self.address.is_multiple_of(size_of::<W>()) && (self.shape.1 | row_stride as usize).is_multiple_of(count);
        let shape = (self.shape.0, self.shape.1 / count);
        (is_aligned && self.strides.1 == 1).then(|| Region::new(self.address, shape, (row_stride / count as isize, 1)))
    }

    /// The same bytes as elements of `U`, which has the size of `T`.
    pub fn reinterpret<U: Scalar>(self) -> Region<U> {
        assert_eq!(size_of::<U>(), size_of::<T>());
        Region::new(self.address, self.shape, self.strides)
    }

    /// Byte strides for the interpreter. A dimension of size 1 gets a stride of 0, so it broadcasts.
    pub fn strided(self) -> Strided {
        let (rows, cols) = self.broadcast(self.shape).strides;
        let [row_stride, col_stride] = [rows, cols].map(|stride| stride.wrapping_mul(size_of::<T>() as isize));
        Strided { address: self.address, row_stride, col_stride }
    }

    pub fn to_strided_view(self) -> StridedView {
        StridedView { strided: self.strided(), rows: self.shape.0 as u32, cols: self.shape.1 as u32 }
    }

    /// Whether the row stride is smaller in magnitude than the column stride.
    pub fn is_column_major(self) -> bool {
        self.shape.1 == 1 || is_column_major(self.strided())
    }

    pub fn target(self) -> OutputMatrix {
        OutputMatrix::new(self.strided(), T::DTYPE)
    }
}

impl<T: Scalar> From<Dense<T>> for Region<T> {
    fn from(dense: Dense<T>) -> Self {
        Self::new(dense.address(), dense.shape(), (dense.shape().1 as isize, 1))
    }
}

impl<T: Scalar> From<ViewMut<T>> for Region<T> {
    fn from(view: ViewMut<T>) -> Self {
        Self::new(view.address(), view.shape(), (view.pitch() as isize, 1))
    }
}

pub(super) fn is_column_major(matrix: Strided) -> bool {
    matrix.row_stride != 0 && matrix.row_stride.unsigned_abs() < matrix.col_stride.unsigned_abs()
}
