//! Device addresses and streams, so that a buffer can pass from and to `cust`, `cudarc` or another library without a
//! copy.

use std::ffi::c_void;

use crate::backend::Allocator;
use crate::buffer::Buffer;
use crate::matrix::get_byte_size;
use crate::plan::{self, Region};
use crate::storage::Borrowed;
use crate::{Device, Element, Error, Matrix, MatrixView, MatrixViewMut, Result, Shape, Storage, StorageMut};

impl Device {
    /// The `CUstream` that this GPU's work is queued on, or `None` for an emulator. It lives as long as the device, in
    /// the GPU's primary context.
    ///
    /// What another library queues on it runs in order with warpmat's work, and so needs no other synchronisation.
    /// While it is being captured into a CUDA graph, warpmat's calls give [`Error::StreamCapturing`], and frees are
    /// deferred.
    #[doc = example!("assert_eq!(dev.stream().is_some(), dev.is_gpu());")]
    pub fn stream(&self) -> Option<*mut c_void> {
        self.get_backend().ok()?.stream()
    }

    /// A new device on GPU `ordinal` that queues its work on `stream`, a `CUstream` of the caller's.
    ///
    /// Its matrices cannot be combined with those of any other device, even one on the same GPU.
    ///
    /// # Errors
    ///
    /// As [`Device::cuda`].
    ///
    /// # Safety
    ///
    /// `stream` is a stream of that GPU's primary context, or null for its default stream, and not the per-thread
    /// stream. It is not destroyed until the device and all its matrices have been dropped.
    #[doc = example!(
        "// SAFETY: null is the default stream, which is never destroyed.",
        "if let Ok(gpu) = unsafe { Device::cuda_on_stream(0, std::ptr::null_mut()) } {",
        "    assert_eq!(gpu.stream(), Some(std::ptr::null_mut()));",
        "}",
    )]
    pub unsafe fn cuda_on_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        Self::open_gpu(ordinal, Some(stream))
    }
}

impl<T: Element> Matrix<T> {
    /// A matrix of zeros that another process can map: `cuIpcGetMemHandle` accepts its [`as_ptr`](Self::as_ptr).
    ///
    /// Other matrices come from a memory pool, and have no such handle. This one has a dedicated `cuMemAlloc`, rounded
    /// up to 2 MiB so that the handle exposes no other allocation. Dropping it synchronises the device, and the other
    /// process must have closed its handle by then. On an emulator it is [`zeros`](Self::zeros).
    #[doc = example!("let mut shared = Matrix::<i32>::zeros_exportable(&dev, (1, 2))?;", "shared.update(|shared| shared + 7)?;", "assert_eq!(shared.to_vec()?, [7, 7]);")]
    pub fn zeros_exportable(device: &Device, shape: Shape) -> Result<Self> {
        let operation = "zeros_exportable";
        let buffer = Buffer::new(device, operation, get_byte_size::<T>(operation, shape)?, Allocator::Exportable)?;
        let mut matrix = Self::from_buffer(buffer, shape);
        matrix.write_output(device, operation, shape, |job, out| plan::fill(job, out, T::ZERO)).map(|()| matrix)
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// The device address (a `CUdeviceptr`) of the element at row 0 and column 0, for reading.
    ///
    /// Earlier work may still be queued, and dropping the matrix frees its memory in stream order. So use the address
    /// on [`Device::stream`], or else synchronise both before and after.
    #[doc = example_on_a!("assert_eq!(a.row(1)?.as_ptr(), a.as_ptr() + 12);")]
    pub fn as_ptr(&self) -> u64 {
        self.region.address as u64
    }

    /// The row stride and the column stride, in elements. An owned matrix has `(cols, 1)`.
    #[doc = example_on_a!("assert_eq!((a.strides(), a.t().strides()), ((3, 1), (1, 3)));")]
    pub fn strides(&self) -> (isize, isize) {
        self.region.strides
    }
}

impl<T: Element, S: StorageMut> Matrix<T, S> {
    /// As [`as_ptr`](Self::as_ptr), for writing.
    #[doc = example!("let mut m = Matrix::<f32>::zeros(&dev, (2, 2))?;", "assert_eq!(m.as_mut_ptr(), m.as_ptr());")]
    pub fn as_mut_ptr(&mut self) -> u64 {
        self.as_ptr()
    }
}

impl<'a, T: Element> MatrixView<'a, T> {
    /// A view of externally owned memory. `strides` are as [`Matrix::strides`] returns them.
    ///
    /// # Errors
    ///
    /// [`Error::BadAddress`], and [`Error::TooLarge`].
    ///
    /// # Safety
    ///
    /// Every element lies in memory of `device`. It stays allocated, and nothing writes it, from before the first work
    /// on the view runs until the last has ended, which may be after the view is gone.
    #[doc = example_on_a!(
        "// SAFETY: these are elements of `a`, which is not written or dropped meanwhile.",
        "let diagonal = unsafe { MatrixView::<i32>::from_raw_parts(&dev, a.as_ptr(), (2, 1), (4, 1)) }?;",
        "assert_eq!(diagonal.to_vec()?, [1, 5]);",
    )]
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        address: u64,
        shape: Shape,
        strides: (isize, isize),
    ) -> Result<Self> {
        Ok(Matrix { region: create_region(address, shape, strides)?, storage: Borrowed(device) })
    }
}

impl<'a, T: Element> MatrixViewMut<'a, T> {
    /// As [`MatrixView::from_raw_parts`], for writing.
    ///
    /// # Safety
    ///
    /// As for that function. In addition, nothing else reads the memory, and no two indices alias the same element.
    #[doc = example!(
        "let mut m = Matrix::<i32>::zeros(&dev, (2, 2))?;",
        "// SAFETY: these are elements of `m`, which is not used meanwhile.",
        "unsafe { MatrixViewMut::from_raw_parts_mut(&dev, m.as_mut_ptr(), (2, 1), (3, 1)) }?.fill(7)?;",
        "assert_eq!(m.to_vec()?, [7, 0, 0, 7]);",
    )]
    pub unsafe fn from_raw_parts_mut(
        device: &'a Device,
        address: u64,
        shape: Shape,
        strides: (isize, isize),
    ) -> Result<Self> {
        Ok(Self::from_region(device, create_region(address, shape, strides)?))
    }
}

fn create_region<T: Element>(address: u64, shape: Shape, strides: (isize, isize)) -> Result<Region<T>> {
    let is_empty = get_byte_size::<T>("from_raw_parts", shape)? == 0;
    if !is_empty && (address == 0 || !address.is_multiple_of(size_of::<T>() as u64)) {
        return Err(Error::BadAddress { address, bytes: size_of::<T>() });
    }
    Ok(Region::new(address as usize, shape, strides))
}
