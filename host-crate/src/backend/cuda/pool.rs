//! A stream-ordered pool of device memory.
//!
//! Allocation and deallocation are stream operations, like launches, so neither synchronises with the GPU. The pool
//! caches freed memory, since allocating from the driver takes far longer than most kernels.

use std::collections::VecDeque;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::device::Device;
use cust::sys::{self, CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD};

use super::driver::call;
use super::error::Result;
use super::stream::Stream;

/// Even pool calls are measurable next to a small kernel, so the most recently freed small buffers are cached on the
/// host.
const MAX_CACHED_BUFFERS: usize = 32;
const MAX_CACHED_BUFFER_BYTES: usize = 4 << 20;

/// Only one stream uses its memory. Creating, trimming and dropping it need the context to be current.
pub(super) struct Pool {
    raw: sys::CUmemoryPool,
    /// Addresses and sizes, the most recently freed last.
    cache: Mutex<VecDeque<(usize, usize)>>,
}

// SAFETY: the driver's pool calls are thread-safe.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

impl Pool {
    /// Creates a private pool, so that the program's settings for the device's default pool are unchanged.
    pub fn new(device: Device) -> Result<Self> {
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: get_location(device),
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; 64],
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the fields that later drivers took from `reserved` mean "default" when zero.
        unsafe { call!(cuMemPoolCreate(&mut raw, &properties)) }?;
        let pool = Self { raw, cache: Mutex::new(VecDeque::with_capacity(MAX_CACHED_BUFFERS + 1)) };
        let mut threshold = u64::MAX;
        // SAFETY: this attribute is a `u64`.
        unsafe { call!(cuMemPoolSetAttribute(raw, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut threshold).cast())) }?;
        for peer in Device::devices().into_iter().flatten().flatten().filter(|&peer| peer != device) {
            // A failure, such as for more peers than the hardware can map, does not affect this GPU's own work.
            let _ = pool.grant_peer_access(device, peer);
        }
        Ok(pool)
    }

    /// Lets `peer` read and write the pool's memory, if the hardware allows. `cuCtxEnablePeerAccess` does not cover
    /// pools.
    fn grant_peer_access(&self, device: Device, peer: Device) -> Result<()> {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let (mut can_access, descriptor) = (0, sys::CUmemAccessDesc { location: get_location(peer), flags });
        // SAFETY: both devices exist, the pool is live, and there is one descriptor.
        unsafe {
            call!(cuDeviceCanAccessPeer(&mut can_access, peer.as_raw(), device.as_raw()))?;
            if can_access == 0 { Ok(()) } else { call!(cuMemPoolSetAccess(self.raw, &descriptor, 1)) }
        }
    }

    pub fn allocate(&self, stream: &Stream, bytes: usize) -> Result<usize> {
        let mut address = 0;
        // SAFETY: the pool and the stream are live.
        unsafe { call!(cuMemAllocFromPoolAsync(&mut address, bytes, self.raw, stream.as_raw())) }?;
        Ok(address as usize)
    }

    /// Takes a cached buffer of exactly `bytes`: a larger one would hide an overrun from compute-sanitizer.
    ///
    /// Reuse needs no synchronisation, since the buffer's last use precedes its next use in the stream.
    pub fn take_cached(&self, bytes: usize) -> Option<usize> {
        let mut cache = self.lock_cache();
        let index = cache.iter().rposition(|&(_, size)| size == bytes)?;
        cache.remove(index).map(|(address, _)| address)
    }

    /// Caches a freed buffer. Returns the address of an evicted or oversized buffer, which the caller must free.
    pub fn cache_buffer(&self, address: usize, bytes: usize) -> Option<usize> {
        if bytes > MAX_CACHED_BUFFER_BYTES {
            return Some(address);
        }
        let mut cache = self.lock_cache();
        cache.push_back((address, bytes));
        if cache.len() > MAX_CACHED_BUFFERS { cache.pop_front().map(|(address, _)| address) } else { None }
    }

    /// Empties the cache, and returns the addresses, which the caller must free.
    pub fn drain_cache(&self) -> Vec<usize> {
        self.lock_cache().drain(..).map(|(address, _)| address).collect()
    }

    /// Releases the pool's unused memory to the driver.
    pub fn trim(&self) -> Result<()> {
        // SAFETY: the pool is live.
        unsafe { call!(cuMemPoolTrimTo(self.raw, 0)) }
    }

    fn lock_cache(&self) -> MutexGuard<'_, VecDeque<(usize, usize)>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn get_location(device: Device) -> sys::CUmemLocation {
    sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: device.as_raw() }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `self` owns the pool. The driver keeps it until its last allocation is freed.
        let _ = unsafe { call!(cuMemPoolDestroy(self.raw)) };
    }
}
