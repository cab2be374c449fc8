//! An owned allocation of device memory.

use crate::backend::Allocator;
use crate::{Device, Result};

/// Device memory, initially uninitialised.
///
/// Dropping it frees it *in stream order*: kernels that are already queued can still use it.
pub(crate) struct Buffer {
    device: Device,
    address: usize,
    bytes: usize,
    allocator: Allocator,
}

impl Buffer {
    pub fn new(device: &Device, operation: &'static str, bytes: usize, allocator: Allocator) -> Result<Self> {
        let allocate = || device.call_backend(operation, |backend| backend.allocate(bytes, allocator));
        let address = if bytes == 0 { 0 } else { allocate()? };
        device.record_allocation(bytes);
        Ok(Self { device: device.clone(), address, bytes, allocator })
    }

    /// Moves the memory to a new owner, and leaves this one empty.
    pub fn take(&mut self) -> Self {
        Self { device: self.device.clone(), bytes: std::mem::take(&mut self.bytes), ..*self }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.bytes > 0
            && let Ok(backend) = self.device.get_backend()
        {
            // SAFETY: this came from `allocate`, and nothing can queue more work on it.
            unsafe { backend.free(self.address, self.bytes, self.allocator) };
            self.device.record_free(self.bytes);
        }
    }
}
