//! Ownership of a matrix's elements.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::Device;
use crate::buffer::Buffer;

mod sealed {
    pub trait Sealed {}
}

/// What keeps a matrix's elements alive. A function that is generic over this takes matrices and views alike.
///
/// ```
/// use warpmat::{Device, Matrix, Result, Storage};
///
/// fn spread(m: &Matrix<i32, impl Storage>) -> Result<i32> {
///     Ok(m.max()? - m.min()?)
/// }
///
/// let a = Matrix::from_slice(&Device::auto()?, (2, 2), &[1, 2, 3, 9])?;
/// assert_eq!((spread(&a)?, spread(&a.row(0)?)?), (8, 1));
/// # Ok::<(), warpmat::Error>(())
/// ```
pub trait Storage: sealed::Sealed + Send + Sync {
    /// The storage of a view of it: always a [`Borrowed`]. A view of a view borrows the matrix behind both.
    type Lent<'s>: Storage + Copy
    where
        Self: 's;

    #[doc(hidden)]
    fn lend(&self) -> Self::Lent<'_>;

    #[doc(hidden)]
    fn device(&self) -> &Device;
}

/// Storage whose elements can be written: that of a matrix, or of a [`MatrixViewMut`](crate::MatrixViewMut).
///
/// ```
/// use warpmat::{Device, Matrix, Result, StorageMut};
///
/// fn double(m: &mut Matrix<i32, impl StorageMut>) -> Result<()> {
///     m.update(|m| m * 2)
/// }
///
/// let mut a = Matrix::full(&Device::auto()?, (2, 1), 1)?;
/// double(&mut a)?;
/// double(&mut a.row_mut(1)?)?;
/// assert_eq!(a.to_vec()?, [2, 4]);
/// # Ok::<(), warpmat::Error>(())
/// ```
pub trait StorageMut: Storage {}

/// The [`Storage`] of a plain [`Matrix`](crate::Matrix).
#[doc = example_on_a!("let copy: Matrix<i32, Owned> = a.try_clone()?;")]
pub struct Owned(pub(crate) Buffer);

/// The [`Storage`] of a [`MatrixView`](crate::MatrixView).
#[doc = example_on_a!("let row: Matrix<i32, Borrowed<'_>> = a.row(0)?;")]
#[derive(Clone, Copy)]
pub struct Borrowed<'a>(pub(crate) &'a Device);

/// The [`Storage`] of a [`MatrixViewMut`](crate::MatrixViewMut).
#[doc = example!("let mut m = Matrix::zeros(&dev, (2, 2))?;", "let row: Matrix<i32, BorrowedMut<'_>> = m.row_mut(0)?;")]
pub struct BorrowedMut<'a>(pub(crate) &'a Device, pub(crate) PhantomData<&'a mut ()>);

/// The [`Storage`] of a [`MatrixCow`](crate::MatrixCow).
#[doc = example_on_a!("let column: Matrix<i32, Cow<'_>> = a.reshape((6, 1))?;")]
#[derive(Clone)]
pub struct Cow<'a>(pub(crate) BufferRef, pub(crate) PhantomData<&'a ()>);

#[derive(Clone)]
pub(crate) enum BufferRef {
    /// The type that contains this variant carries the lifetime of the borrow.
    Borrowed(Device),
    /// The matrix fills the buffer, in row-major order.
    Owned(Arc<Buffer>),
}

impl BufferRef {
    pub fn device(&self) -> &Device {
        match self {
            Self::Borrowed(device) => device,
            Self::Owned(buffer) => buffer.device(),
        }
    }
}

macro_rules! impl_storage {
    ($($type:ty: $device:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Storage for $type {
            type Lent<'s> = Borrowed<'s> where Self: 's;

            fn lend(&self) -> Borrowed<'_> {
                Borrowed(self.device())
            }

            fn device(&self) -> &Device {
                let device: fn(&Self) -> &Device = $device;
                device(self)
            }
        }
    )*};
}

impl_storage! {
    Owned: |owned| owned.0.device();
    BorrowedMut<'_>: |borrowed| borrowed.0;
    Cow<'_>: |cow| cow.0.device();
}

impl sealed::Sealed for Borrowed<'_> {}

impl Storage for Borrowed<'_> {
    type Lent<'s>
        = Self
    where
        Self: 's;

    fn lend(&self) -> Self {
        *self
    }

    fn device(&self) -> &Device {
        self.0
    }
}

impl StorageMut for Owned {}
impl StorageMut for BorrowedMut<'_> {}
