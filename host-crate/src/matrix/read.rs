//! Downloading elements to the host.

use std::mem::MaybeUninit;

use warpmat_simt::DType;

use super::check_len;
use crate::job::Job;
use crate::plan::{self, Region};
use crate::{Element, Expr, Matrix, Result, Storage, host};

impl<T: Element, S: Storage> Matrix<T, S> {
    /// Waits for the matrix, and copies it to the host, in row-major order.
    ///
    /// # Errors
    ///
    /// [`OutOfMemory`](crate::Error::OutOfMemory) if the host cannot hold it.
    #[doc = example_on_a!("assert_eq!(a.t().to_vec()?, [1, 4, 2, 5, 3, 6]);")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.download("to_vec", self.region)
    }

    /// As [`to_vec`](Self::to_vec), into an existing slice. That avoids the page faults of a new allocation, and a
    /// [`PinnedBuffer`](crate::PinnedBuffer) also avoids a staging copy.
    ///
    /// # Errors
    ///
    /// [`LengthMismatch`](crate::Error::LengthMismatch) unless `out` has `rows * cols` elements.
    #[doc = example_on_a!("let mut column = [0; 2];", "a.col(1)?.copy_to_slice(&mut column)?;", "assert_eq!(column, [2, 5]);")]
    pub fn copy_to_slice(&self, out: &mut [T]) -> Result<()> {
        check_len::<T>("copy_to_slice", self.shape(), out.len())?;
        self.download_into("copy_to_slice", out, self.region)
    }

    /// As [`to_vec`](Self::to_vec), with each element rounded and clamped to a byte, and a NaN as 0. That is done on
    /// the device, so only bytes are transferred.
    #[doc = example!("assert_eq!(Matrix::from_slice(&dev, (1, 3), &[-4.0, 7.5, 300.0])?.to_u8_vec()?, [0, 8, 255]);")]
    pub fn to_u8_vec(&self) -> Result<Vec<u8>> {
        if T::DTYPE == DType::U8 {
            return self.download("to_u8_vec", self.region.reinterpret());
        }
        let mut bytes = Matrix::uninitialized(self.device(), "to_u8_vec", self.shape())?;
        Expr::from(self).round_to_u8().store("to_u8_vec", bytes.view_mut())?;
        self.download("to_u8_vec", bytes.region)
    }

    /// Waits for one element. Each call is a round trip to the device, so this is not for reading a whole matrix.
    ///
    /// # Errors
    ///
    /// [`OutOfBounds`](crate::Error::OutOfBounds) if there is no such element.
    #[doc = example_on_a!("assert_eq!(a.get(1, 2)?, 6);", "assert!(a.get(2, 0).is_err());")]
    pub fn get(&self, row: usize, col: usize) -> Result<T> {
        let mut element = [T::ZERO];
        self.download_into("get", &mut element, self.slice_region("get", row..=row, col..=col)?).map(|()| element[0])
    }

    pub(super) fn download<U: Element>(&self, operation: &'static str, region: Region<U>) -> Result<Vec<U>> {
        let (elements, job) = (host::allocate_vec(operation, region.len())?, &mut Job::new(self.device(), operation));
        let source = plan::make_contiguous(job, region)?;
        job.download_vec(elements, source)
    }

    fn download_into(&self, operation: &'static str, out: &mut [T], region: Region<T>) -> Result<()> {
        let job = &mut Job::new(self.device(), operation);
        let source = plan::make_contiguous(job, region)?;
        // SAFETY: the layout is the same, and a download never de-initialises an element.
        job.download(unsafe { &mut *(std::ptr::from_mut(out) as *mut [MaybeUninit<T>]) }, source)
    }
}
