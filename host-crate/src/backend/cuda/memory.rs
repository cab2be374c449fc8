//! Device memory allocation: from a pool, or directly from the driver.

use cust::device::Device;
use cust::memory::{DevicePointer, cuda_free, cuda_malloc, mem_get_info};

use super::driver::call;
use super::error::{DriverError, Result};
use super::pool::Pool;
use super::stream::Stream;
use crate::backend::Allocator;

/// The driver packs smaller allocations into blocks of this size, and an IPC handle shares the whole block.
const IPC_BLOCK_BYTES: usize = 2 << 20;

/// Its methods need the context to be current, and take the one stream that uses the memory.
pub(super) struct Memory {
    device_bytes: usize,
    /// Without a pool, each buffer is a separate allocation, so compute-sanitizer can check its bounds and
    /// initialisation.
    pool: Option<Pool>,
}

impl Memory {
    pub fn new(device: Device, pooled: bool) -> Result<Self> {
        let device_bytes = device.total_memory().map_err(DriverError::from_cust("cuDeviceTotalMem"))?;
        Ok(Self { device_bytes, pool: pooled.then(|| Pool::new(device)).transpose()? })
    }

    /// Needs no context. See [`Pool::take_cached`].
    pub fn take_cached(&self, bytes: usize, allocator: Allocator) -> Option<usize> {
        self.get_pool(allocator)?.take_cached(bytes)
    }

    /// Needs no context. Returns the address of a buffer that must now be [freed](Self::free), if any.
    pub fn cache_buffer(&self, address: usize, bytes: usize, allocator: Allocator) -> Option<usize> {
        self.get_pool(allocator).map_or(Some(address), |pool| pool.cache_buffer(address, bytes))
    }

    pub fn allocate(&self, stream: &Stream, bytes: usize, allocator: Allocator) -> Result<usize> {
        if bytes > self.device_bytes {
            return Err(DriverError::out_of_memory("cuMemAlloc"));
        }
        if let Some(pool) = self.get_pool(allocator) {
            return pool.allocate(stream, bytes);
        }
        let bytes = if allocator == Allocator::Exportable { bytes.next_multiple_of(IPC_BLOCK_BYTES) } else { bytes };
        // SAFETY: the memory is written before it is read.
        let pointer = unsafe { cuda_malloc::<u8>(bytes) }.map_err(DriverError::from_cust("cuMemAlloc"))?;
        Ok(pointer.as_raw() as usize)
    }

    /// Fails only on a broken context, which the next call reports.
    ///
    /// # Safety
    ///
    /// `address` came from [`allocate`](Self::allocate) with `allocator`, and nothing later in the stream uses it.
    pub unsafe fn free(&self, stream: &Stream, address: usize, allocator: Allocator) {
        if self.get_pool(allocator).is_some() {
            // SAFETY: guaranteed by the caller.
            let _ = unsafe { call!(cuMemFreeAsync(address as u64, stream.as_raw())) };
        } else {
            // `cuMemFree` is not stream-ordered, and is not guaranteed to synchronise.
            let _ = stream.synchronize();
            // SAFETY: guaranteed by the caller, and the earlier work has ended.
            let _ = unsafe { cuda_free(DevicePointer::<u8>::from_raw(address as u64)) };
        }
    }

    fn get_pool(&self, allocator: Allocator) -> Option<&Pool> {
        self.pool.as_ref().filter(|_| allocator == Allocator::Default)
    }

    /// The bytes of device memory that no pool or process has allocated.
    pub fn get_free_bytes() -> Result<usize> {
        mem_get_info().map(|(free, _)| free).map_err(DriverError::from_cust("cuMemGetInfo"))
    }

    /// Synchronises the stream, and releases all unused memory to the driver.
    pub fn release(&self, stream: &Stream) -> Result<()> {
        for address in self.pool.iter().flat_map(Pool::drain_cache) {
            // SAFETY: a cached buffer has no owner.
            unsafe { self.free(stream, address, Allocator::Default) };
        }
        // A pool can release only memory whose free the host has synchronised with.
        stream.synchronize()?;
        self.pool.as_ref().map_or(Ok(()), Pool::trim)
    }
}
