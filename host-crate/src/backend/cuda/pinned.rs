//! Pinned host memory, which the GPU can access.

use std::slice;

use cust::memory::{cuda_free_locked, cuda_malloc_locked};

use super::error::{DriverError, Result};

/// Page-locked memory. With unified addressing, it has the same address on the host and on the device.
///
/// It is created and dropped with the context current.
pub(super) struct Pinned {
    pointer: *mut u8,
    bytes: usize,
}

// SAFETY: it owns its bytes, as a `Vec` does.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        // SAFETY: on success the driver has given us `bytes` at `pointer`.
        unsafe {
            let pointer = cuda_malloc_locked::<u8>(bytes).map_err(DriverError::from_cust("cuMemAllocHost"))?;
            pointer.write_bytes(0, bytes);
            Ok(Self { pointer, bytes })
        }
    }

    pub fn address(&self) -> usize {
        self.pointer.expose_provenance()
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.pointer
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: `self` owns the bytes, which are initialised.
        unsafe { slice::from_raw_parts_mut(self.pointer, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it came from `cuda_malloc_locked`.
        let _ = unsafe { cuda_free_locked(self.pointer) };
    }
}
