//! Constructing a matrix, and setting its elements.

use warpmat_simt::DType;

use super::check_len;
use crate::job::Job;
use crate::plan::Queue;
use crate::{Device, Element, Matrix, Result, Shape, Storage, StorageMut, host, plan};

impl<T: Element> Matrix<T> {
    /// Copies `elements` in row-major order to the device.
    ///
    /// # Errors
    ///
    /// [`LengthMismatch`](crate::Error::LengthMismatch) unless there are `rows * cols` of them.
    #[doc = example_on_a!("assert_eq!(a.get(1, 0)?, 4);")]
    pub fn from_slice(device: &Device, shape: Shape, elements: &[T]) -> Result<Self> {
        check_len::<T>("from_slice", shape, elements.len())?;
        Self::build(device, "from_slice", shape, |job, out| job.upload(out, elements))
    }

    /// As [`from_slice`](Self::from_slice), for values from 0 to 255. They are transferred as bytes.
    #[doc = example!("assert_eq!(Matrix::<f32>::from_u8_slice(&dev, (1, 2), &[7, 255])?.to_vec()?, [7.0, 255.0]);")]
    pub fn from_u8_slice(device: &Device, shape: Shape, bytes: &[u8]) -> Result<Self> {
        check_len::<T>("from_u8_slice", shape, bytes.len())?;
        if T::DTYPE == DType::U8 {
            return Self::build(device, "from_u8_slice", shape, |job, out| job.upload(out, bytes));
        }
        let mut out = Self::uninitialized(device, "from_u8_slice", shape)?;
        let source = Matrix::<u8>::build(device, "from_u8_slice", shape, |job, out| job.upload(out, bytes))?;
        source.cast().store("from_u8_slice", out.view_mut()).map(|()| out)
    }

    /// The matrix of `element(row, col)`, which is called on the host in row-major order.
    #[doc = example!("assert_eq!(Matrix::from_fn(&dev, (2, 2), |row, col| (10 * row + col) as i32)?.to_vec()?, [0, 1, 10, 11]);")]
    pub fn from_fn(device: &Device, shape: Shape, mut element: impl FnMut(usize, usize) -> T) -> Result<Self> {
        Self::build(device, "from_fn", shape, |job, out| {
            let mut elements = host::allocate_vec("from_fn", out.len())?;
            (0..shape.0).for_each(|row| elements.extend((0..shape.1).map(|col| element(row, col))));
            job.upload(out, &elements)
        })
    }

    /// A matrix whose every element is `value`.
    #[doc = example!("assert_eq!(Matrix::full(&dev, (1, 3), 0.5)?.to_vec()?, [0.5; 3]);")]
    pub fn full(device: &Device, shape: Shape, value: T) -> Result<Self> {
        Self::build(device, "full", shape, |job, out| plan::fill(job, out.into(), value))
    }

    /// A matrix of zeros.
    #[doc = example!("assert_eq!(Matrix::<i32>::zeros(&dev, (2, 2))?.to_vec()?, [0; 4]);")]
    pub fn zeros(device: &Device, shape: Shape) -> Result<Self> {
        Self::build(device, "zeros", shape, |job, out| plan::fill(job, out.into(), T::ZERO))
    }

    /// The `n × n` matrix with ones on its diagonal and zeros elsewhere.
    #[doc = example!("assert_eq!(Matrix::<i32>::identity(&dev, 2)?.to_vec()?, [1, 0, 0, 1]);")]
    pub fn identity(device: &Device, n: usize) -> Result<Self> {
        Self::build(device, "identity", (n, n), |job, out| plan::identity(job, out))
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// A copy that owns its elements. `Clone` could not report an out-of-memory error.
    #[doc = example_on_a!("let column: Matrix<i32> = a.col(1)?.try_clone()?;", "assert_eq!(column.to_vec()?, [2, 5]);")]
    pub fn try_clone(&self) -> Result<Matrix<T>> {
        self.copy_region("try_clone", self.region)
    }
}

impl<T: Element, S: StorageMut> Matrix<T, S> {
    /// Overwrites the elements with `elements`, in row-major order. From a [`PinnedBuffer`](crate::PinnedBuffer) that
    /// reaches full PCIe bandwidth.
    ///
    /// # Errors
    ///
    /// [`LengthMismatch`](crate::Error::LengthMismatch) unless there are `rows * cols` of them.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (2, 2))?;", "m.col_mut(1)?.copy_from_slice(&[7, 8])?;", "assert_eq!(m.to_vec()?, [0, 7, 0, 8]);")]
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        check_len::<T>("copy_from_slice", self.shape(), elements.len())?;
        let job = &mut Job::new(self.device(), "copy_from_slice");
        match self.region.dense() {
            _ if self.is_empty() => Ok(()),
            Some(out) => job.upload(out, elements),
            None => {
                let staging = job.scratch(self.shape())?;
                job.upload(staging, elements)?;
                plan::copy(job, self.region, staging.into())
            }
        }
    }

    /// Sets every element to `value`.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (2, 2))?;", "m.fill(7)?;", "assert_eq!(m.to_vec()?, [7; 4]);")]
    pub fn fill(&mut self, value: T) -> Result<()> {
        plan::fill(&mut Job::new(self.device(), "fill"), self.region, value)
    }

    /// Sets one element. Each call is a launch, so this is not for filling a matrix.
    ///
    /// # Errors
    ///
    /// [`OutOfBounds`](crate::Error::OutOfBounds) if there is no such element.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (1, 3))?;", "m.set(0, 1, 7)?;", "assert_eq!(m.to_vec()?, [0, 7, 0]);")]
    pub fn set(&mut self, row: usize, col: usize, value: T) -> Result<()> {
        plan::fill(&mut Job::new(self.device(), "set"), self.slice_region("set", row..=row, col..=col)?, value)
    }
}
