//! The matrix type, and the methods common to all storage types.

mod construct;
mod display;
mod read;
mod slice;
mod view;

use std::marker::PhantomData;

pub use self::slice::Slice;
use crate::backend::Allocator;
use crate::buffer::Buffer;
use crate::job::Job;
use crate::plan::{Dense, Region};
use crate::storage::{Borrowed, BorrowedMut, Cow, Owned, Storage, StorageMut};
use crate::{Device, Element, Error, MAX_SIDE, Result, Shape};

/// A dense matrix in the memory of a [`Device`]. Either dimension may be 0.
///
/// `Matrix<T>` owns its elements, which are row-major. With another [`Storage`], it is a [`MatrixView`] or a
/// [`MatrixViewMut`] of borrowed elements. Every operation takes a view wherever it takes a matrix.
///
/// The operators `+ - * /` work element by element, and build an [`Expr`](crate::Expr). Everything else is a method.
#[doc = example_on_a!("assert_eq!(a.t().matmul(&a.col(0)?)?.to_vec()?, [17, 22, 27]);")]
///
/// # Errors
///
/// A call that creates a matrix can fail with [`Error::TooLarge`] or [`Error::OutOfMemory`], and one that takes two
/// with [`Error::DeviceMismatch`]. One that ends in `_into` returns [`Error::WrongTarget`] unless its output has the
/// shape of the result. Each method lists its other errors.
#[derive(Clone, Copy)]
pub struct Matrix<T, S = Owned> {
    pub(crate) region: Region<T>,
    pub(crate) storage: S,
}

/// A borrowed, strided view of a matrix's elements. It is `Copy`, as a shared reference is.
#[doc = example_on_a!("let right: MatrixView<'_, i32> = a.slice(.., 1..)?;", "assert_eq!(right.to_vec()?, [2, 3, 5, 6]);")]
pub type MatrixView<'a, T> = Matrix<T, Borrowed<'a>>;

/// A mutable view of a matrix, which it borrows exclusively.
#[doc = example!(
    "let mut a = Matrix::zeros(&dev, (2, 2))?;",
    "let mut top: MatrixViewMut<'_, i32> = a.row_mut(0)?;",
    "top.fill(7)?;",
    "assert_eq!(a.to_vec()?, [7, 7, 0, 0]);",
)]
pub type MatrixViewMut<'a, T> = Matrix<T, BorrowedMut<'a>>;

/// A view where one was possible, and else a copy.
#[doc = example_on_a!("let row: MatrixCow<'_, i32> = a.reshape((1, 6))?;", "assert_eq!(row.as_ptr(), a.as_ptr());")]
pub type MatrixCow<'a, T> = Matrix<T, Cow<'a>>;

impl<T: Element, S: Storage> Matrix<T, S> {
    /// The rows and the columns.
    #[doc = example_on_a!("assert_eq!(a.shape(), (2, 3));")]
    pub fn shape(&self) -> Shape {
        self.region.shape
    }

    /// The number of rows.
    #[doc = example_on_a!("assert_eq!(a.rows(), 2);")]
    pub fn rows(&self) -> usize {
        self.shape().0
    }

    /// The number of columns.
    #[doc = example_on_a!("assert_eq!(a.cols(), 3);")]
    pub fn cols(&self) -> usize {
        self.shape().1
    }

    /// The number of elements.
    #[doc = example_on_a!("assert_eq!(a.len(), 6);")]
    pub fn len(&self) -> usize {
        self.region.len()
    }

    /// Whether either dimension is 0.
    #[doc = example_on_a!("assert!(a.slice(2.., ..)?.is_empty());")]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds the matrix.
    #[doc = example_on_a!("assert_eq!(a.device(), &dev);")]
    pub fn device(&self) -> &Device {
        self.storage.device()
    }

    /// Checks that `other` is on the same device, and that `is_compatible` is true. `rule` describes that constraint in
    /// the error.
    pub(crate) fn check_operand(
        &self,
        operation: &'static str,
        other: &Matrix<impl Element, impl Storage>,
        is_compatible: bool,
        rule: &'static str,
    ) -> Result<()> {
        self.device().check_same(operation, other.device())?;
        if is_compatible {
            Ok(())
        } else {
            Err(Error::ShapeMismatch { operation, left: self.shape(), right: other.shape(), rule })
        }
    }
}

impl<T: Element, S: StorageMut> Matrix<T, S> {
    /// Checks that this matrix has `shape` and is on `device` and, unless it is empty, calls `write` to set every
    /// element.
    pub(crate) fn write_output(
        &mut self,
        device: &Device,
        operation: &'static str,
        shape: Shape,
        write: impl FnOnce(&mut Job<'_>, Region<T>) -> Result<()>,
    ) -> Result<()> {
        device.check_same(operation, self.device())?;
        if shape != self.shape() {
            return Err(Error::WrongTarget { operation, result: shape, target: self.shape() });
        }
        if self.is_empty() { Ok(()) } else { write(&mut Job::new(device, operation), self.region) }
    }
}

impl<T: Element> Matrix<T> {
    /// Allocates a matrix and, unless it is empty, calls `write` to set every element.
    pub(crate) fn build(
        device: &Device,
        operation: &'static str,
        shape: Shape,
        write: impl FnOnce(&mut Job<'_>, Dense<T>) -> Result<()>,
    ) -> Result<Self> {
        let mut matrix = Self::uninitialized(device, operation, shape)?;
        let dense = Dense::new(matrix.region.address, shape);
        matrix.write_output(device, operation, shape, |job, _| write(job, dense)).map(|()| matrix)
    }

    /// An uninitialised matrix, which the caller must fill before exposing it.
    pub(crate) fn uninitialized(device: &Device, operation: &'static str, shape: Shape) -> Result<Self> {
        Ok(Self::from_buffer(
            Buffer::new(device, operation, get_byte_size::<T>(operation, shape)?, Allocator::Default)?,
            shape,
        ))
    }

    pub(crate) fn from_buffer(buffer: Buffer, shape: Shape) -> Self {
        Self { region: Dense::new(buffer.address(), shape).into(), storage: Owned(buffer) }
    }
}

impl<'a, T: Element> MatrixViewMut<'a, T> {
    pub(crate) fn from_region(device: &'a Device, region: Region<T>) -> Self {
        Self { region, storage: BorrowedMut(device, PhantomData) }
    }
}

/// The size in bytes of a matrix of `shape`, or [`Error::TooLarge`].
pub(crate) fn get_byte_size<T>(operation: &'static str, shape: Shape) -> Result<usize> {
    let bytes = shape.0.checked_mul(shape.1).and_then(|len| len.checked_mul(size_of::<T>()));
    bytes
        .filter(|&bytes| shape.0.max(shape.1) <= MAX_SIDE && isize::try_from(bytes).is_ok())
        .ok_or(Error::TooLarge { operation, shape })
}

/// Checks that `shape` is within the size limits, and has `len` elements.
fn check_len<T>(operation: &'static str, shape: Shape, len: usize) -> Result<()> {
    get_byte_size::<T>(operation, shape)?;
    if shape.0 * shape.1 == len { Ok(()) } else { Err(Error::LengthMismatch { operation, shape, len }) }
}
