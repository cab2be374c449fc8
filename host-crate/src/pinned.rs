//! Pinned host memory, for transfers at full PCIe bandwidth.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::{fmt, slice};

use bytemuck::Pod;

use crate::backend::Failure;
use crate::{Device, Result};

/// A slice in *pinned* host memory, which the operating system cannot move or swap out.
///
/// Its GPU accesses such memory directly (DMA), whereas pageable memory is first copied through a staging buffer. So
/// [`copy_from_slice`](crate::Matrix::copy_from_slice), [`copy_to_slice`](crate::Matrix::copy_to_slice) and
/// [`from_slice`](crate::Matrix::from_slice) reach full PCIe bandwidth on it, or on any subslice, with one thread.
///
/// Pinning takes longer than several transfers, so reuse the buffer. On an emulator it is ordinary memory. Accessing a
/// GPU's buffer in a forked child panics.
#[doc = example!(
    "let (mut buffer, mut m) = (PinnedBuffer::zeros(&dev, 4)?, Matrix::zeros(&dev, (2, 2))?);",
    "buffer.copy_from_slice(&[1, 2, 3, 4]);",
    "m.copy_from_slice(&buffer)?;",
    "m.t().copy_to_slice(&mut buffer)?;",
    "assert_eq!(*buffer, [1, 3, 2, 4]);",
)]
pub struct PinnedBuffer<T> {
    device: Device,
    address: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> PinnedBuffer<T> {
    /// `len` zeros, pinned for `device`.
    ///
    /// # Errors
    ///
    /// [`OutOfMemory`](crate::Error::OutOfMemory) if the host cannot pin that much.
    #[doc = example!("assert_eq!(*PinnedBuffer::<u8>::zeros(&dev, 3)?, [0; 3]);")]
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 16, "pinned memory is aligned to 16 bytes") };
        let (operation, bytes) = ("PinnedBuffer::zeros", len.saturating_mul(size_of::<T>()));
        let address = device.call_backend(operation, |backend| match isize::try_from(bytes) {
            Ok(0) => Ok(NonNull::<T>::dangling().as_ptr().expose_provenance()),
            Ok(_) => backend.allocate_pinned(bytes),
            Err(_) => Err(Failure::HostOutOfMemory { bytes }),
        })?;
        Ok(Self { device: device.clone(), address, len, element: PhantomData })
    }
}

impl<T> PinnedBuffer<T> {
    fn get_address(&self) -> usize {
        // Unlike pageable memory, the driver's pinned memory is not inherited across a fork.
        let is_accessible = self.device.get_backend().is_ok() || !self.device.is_gpu();
        assert!(is_accessible, "a PinnedBuffer of {} cannot be accessed in a forked child", self.device);
        self.address
    }
}

impl<T> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is owned and initialised, and no transfer outlives the call that borrows it.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.get_address()), self.len) }
    }
}

impl<T> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.get_address()), self.len) }
    }
}

impl<T> Drop for PinnedBuffer<T> {
    fn drop(&mut self) {
        if self.len * size_of::<T>() > 0
            && let Ok(backend) = self.device.get_backend()
        {
            // SAFETY: this came from `allocate_pinned`, and nothing borrows it.
            unsafe { backend.free_pinned(self.address) };
        }
    }
}

impl<T> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PinnedBuffer<{}>({} for {})", std::any::type_name::<T>(), self.len, self.device)
    }
}
