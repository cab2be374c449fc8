//! The CPU backend. Launches are synchronous, so there is never anything to wait for.

use std::collections::HashMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use warpmat_simt::Entry;
use warpmat_simt::emulator::memory::{self, Allocation};
use warpmat_simt::emulator::{Config, host_memory};

use super::{Allocator, Backend, Failure, STATUS_BUFFER_BYTES};

pub(crate) struct Emulator {
    name: String,
    /// Whether launches run under the checker.
    is_checked: bool,
    allocations: Mutex<HashMap<usize, Allocation>>,
    status_buffer: Allocation,
}

impl Emulator {
    pub fn new(is_checked: bool) -> Self {
        static INSTANCE_COUNT: AtomicUsize = AtomicUsize::new(0);
        Self {
            name: format!(
                "{} {}",
                if is_checked { "checker" } else { "emulator" },
                INSTANCE_COUNT.fetch_add(1, Ordering::Relaxed)
            ),
            is_checked,
            allocations: Mutex::default(),
            status_buffer: create_allocation(is_checked, STATUS_BUFFER_BYTES)
                .expect("the host cannot allocate the status buffer"),
        }
    }
}

fn create_allocation(is_checked: bool, bytes: usize) -> Option<Allocation> {
    if is_checked { Allocation::watched(bytes) } else { Allocation::new(bytes) }
}

impl Backend for Emulator {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_gpu(&self) -> bool {
        false
    }

    fn allocate(&self, bytes: usize, _: Allocator) -> Result<usize, Failure> {
        // The checker keeps a byte of shadow memory for each 4-byte word.
        let shadow_bytes = if self.is_checked { bytes / 4 } else { 0 };
        let allocation = host_memory::take(bytes + shadow_bytes, || create_allocation(self.is_checked, bytes))
            .ok_or_else(|| Failure::OutOfMemory { bytes, free: host_memory::free() })?;
        let address = allocation.address();
        self.allocations.lock().unwrap_or_else(PoisonError::into_inner).insert(address, allocation);
        Ok(address)
    }

    unsafe fn free(&self, address: usize, _bytes: usize, _: Allocator) {
        self.allocations.lock().unwrap_or_else(PoisonError::into_inner).remove(&address);
    }

    fn release_unused(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<usize, Failure> {
        let address = self.allocate(bytes, Allocator::Default).map_err(|_| Failure::HostOutOfMemory { bytes })?;
        // SAFETY: the bytes are new, and their atomics may be written through a shared pointer.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, bytes) };
        Ok(address)
    }

    unsafe fn free_pinned(&self, address: usize) {
        // SAFETY: it came from `allocate`.
        unsafe { self.free(address, 0, Allocator::Default) }
    }

    unsafe fn upload(&self, target: usize, source: &[u8]) -> Result<(), Failure> {
        // SAFETY: guaranteed by the caller.
        unsafe { memory::upload(target, source) };
        Ok(())
    }

    unsafe fn download(&self, target: &mut [MaybeUninit<u8>], source: usize) -> Result<(), Failure> {
        // SAFETY: the caller guarantees `source`.
        unsafe { ptr::copy_nonoverlapping(ptr::with_exposed_provenance(source), target.as_mut_ptr(), target.len()) };
        Ok(())
    }

    unsafe fn launch(&self, entry: &'static Entry, config: Config, args: &[*const c_void]) -> Result<(), Failure> {
        // SAFETY: guaranteed by the caller.
        unsafe { if self.is_checked { entry.check(config, args) } else { entry.emulate(config, args) } }
            .map_err(Failure::Emulator)
    }

    fn synchronize(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn status_buffer(&self) -> usize {
        self.status_buffer.address()
    }

    fn stream(&self) -> Option<*mut c_void> {
        None
    }
}
