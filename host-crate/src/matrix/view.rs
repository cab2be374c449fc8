//! Views: slicing, transposing, broadcasting and reshaping without a copy.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{check_len, get_byte_size};
use crate::plan::{Dense, Region};
use crate::shape::can_broadcast;
use crate::storage::{Borrowed, BufferRef, Cow};
use crate::{Element, Error, Matrix, MatrixCow, MatrixView, MatrixViewMut, Result, Shape, Slice, Storage, StorageMut};

impl<T: Element, S: Storage> Matrix<T, S> {
    /// A view of the whole matrix.
    #[doc = example_on_a!("let views = [a.view(), a.row(0)?];", "assert_eq!(views.map(|view| view.rows()), [2, 1]);")]
    pub fn view(&self) -> MatrixView<'_, T> {
        Matrix { region: self.region, storage: Borrowed(self.device()) }
    }

    /// A view of some rows and columns: each a range, or a [`Slice`] with a step.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if either range exceeds the matrix, ends before it starts or has a step of 0.
    #[doc = example_on_a!("assert_eq!(a.slice(.., 1..3)?.to_vec()?, [2, 3, 5, 6]);")]
    pub fn slice(&self, rows: impl Into<Slice>, cols: impl Into<Slice>) -> Result<Matrix<T, S::Lent<'_>>> {
        Ok(self.create_view(self.slice_region("slice", rows, cols)?))
    }

    /// A view of one row, as a 1×n matrix.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if there is no such row.
    #[doc = example_on_a!("assert_eq!(a.row(1)?.to_vec()?, [4, 5, 6]);")]
    pub fn row(&self, index: usize) -> Result<Matrix<T, S::Lent<'_>>> {
        Ok(self.create_view(self.slice_region("row", index..=index, ..)?))
    }

    /// A view of one column, as an n×1 matrix.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if there is no such column.
    #[doc(alias = "column")]
    #[doc = example_on_a!("assert_eq!(a.col(1)?.to_vec()?, [2, 5]);")]
    pub fn col(&self, index: usize) -> Result<Matrix<T, S::Lent<'_>>> {
        Ok(self.create_view(self.slice_region("col", .., index..=index)?))
    }

    /// A transposed view. [`transpose`](Self::transpose) makes a new matrix instead.
    #[doc = example_on_a!("assert_eq!((a.t().shape(), a.t().get(2, 0)?), ((3, 2), 3));")]
    pub fn t(&self) -> Matrix<T, S::Lent<'_>> {
        self.create_view(self.region.transposed())
    }

    /// A view that repeats this row, column or 1×1 to fill `shape`.
    ///
    /// Expressions broadcast implicitly against a full matrix. Combining a column with a row needs this explicit call.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless each dimension is that of `shape`, or 1.
    #[doc = example_on_a!("let sums = (a.col(0)?.broadcast((2, 3))? + a.row(0)?).eval()?;", "assert_eq!(sums.to_vec()?, [2, 3, 4, 5, 6, 7]);")]
    pub fn broadcast(&self, shape: Shape) -> Result<Matrix<T, S::Lent<'_>>> {
        let (operation, rule) = ("broadcast", "each dimension must be equal, or 1");
        get_byte_size::<T>(operation, shape)?;
        if !can_broadcast(self.shape(), shape) {
            return Err(Error::ShapeMismatch { operation, left: self.shape(), right: shape, rule });
        }
        Ok(self.create_view(self.region.broadcast(shape)))
    }

    /// The same elements, in row-major order, with another shape. It is a view if they are contiguous in that order,
    /// and else a copy.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `shape` has as many elements.
    #[doc(alias = "to_shape")]
    #[doc = example_on_a!("assert_eq!(a.reshape((3, 2))?.row(1)?.to_vec()?, [3, 4]);")]
    pub fn reshape(&self, shape: Shape) -> Result<MatrixCow<'_, T>> {
        check_len::<T>("reshape", shape, self.len())?;
        let (address, buffer_ref) = match self.region.dense() {
            Some(dense) => (dense.address(), BufferRef::Borrowed(self.device().clone())),
            None => {
                let copy = self.copy_region("reshape", self.region)?;
                (copy.region.address, BufferRef::Owned(Arc::new(copy.storage.0)))
            }
        };
        Ok(Matrix { region: Dense::new(address, shape).into(), storage: Cow(buffer_ref, PhantomData) })
    }

    pub(super) fn slice_region(
        &self,
        operation: &'static str,
        rows: impl Into<Slice>,
        cols: impl Into<Slice>,
    ) -> Result<Region<T>> {
        let (rows, cols, shape) = (rows.into(), cols.into(), self.shape());
        let (Some(row_range), Some(col_range)) = (rows.resolve(shape.0), cols.resolve(shape.1)) else {
            return Err(Error::OutOfBounds { operation, rows, cols, shape });
        };
        Ok(self.region.rows(row_range.0, row_range.1, row_range.2).cols(col_range.0, col_range.1, col_range.2))
    }

    fn create_view(&self, region: Region<T>) -> Matrix<T, S::Lent<'_>> {
        Matrix { region, storage: self.storage.lend() }
    }
}

impl<T: Element, S: StorageMut> Matrix<T, S> {
    /// A view of the whole matrix that can be written.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (1, 2))?;", "m.view_mut().fill(3)?;", "assert_eq!(m.to_vec()?, [3, 3]);")]
    pub fn view_mut(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut::from_region(self.device(), self.region)
    }

    /// As [`slice`](Self::slice), for writing.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (1, 3))?;", "m.slice_mut(.., 1..)?.fill(3)?;", "assert_eq!(m.to_vec()?, [0, 3, 3]);")]
    pub fn slice_mut(&mut self, rows: impl Into<Slice>, cols: impl Into<Slice>) -> Result<MatrixViewMut<'_, T>> {
        Ok(MatrixViewMut::from_region(self.device(), self.slice_region("slice_mut", rows, cols)?))
    }

    /// As [`row`](Self::row), for writing.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (2, 2))?;", "m.row_mut(1)?.fill(3)?;", "assert_eq!(m.to_vec()?, [0, 0, 3, 3]);")]
    pub fn row_mut(&mut self, index: usize) -> Result<MatrixViewMut<'_, T>> {
        Ok(MatrixViewMut::from_region(self.device(), self.slice_region("row_mut", index..=index, ..)?))
    }

    /// As [`col`](Self::col), for writing.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (2, 2))?;", "m.col_mut(1)?.fill(3)?;", "assert_eq!(m.to_vec()?, [0, 3, 0, 3]);")]
    pub fn col_mut(&mut self, index: usize) -> Result<MatrixViewMut<'_, T>> {
        Ok(MatrixViewMut::from_region(self.device(), self.slice_region("col_mut", .., index..=index)?))
    }
}

impl<T: Element> Matrix<T> {
    /// As [`reshape`](Self::reshape), but in place.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless `shape` has as many elements. The matrix then keeps its shape.
    #[doc = example!("let mut m = Matrix::<f32>::zeros(&dev, (2, 3))?;", "m.set_shape((6, 1))?;", "assert_eq!(m.rows(), 6);")]
    pub fn set_shape(&mut self, shape: Shape) -> Result<()> {
        check_len::<T>("set_shape", shape, self.len())?;
        self.region = Dense::new(self.region.address, shape).into();
        Ok(())
    }
}
