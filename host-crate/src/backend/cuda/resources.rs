//! The resources that a device owns in its context, and their deallocation around graph captures.
//!
//! While the program captures the stream into a graph, a free would be recorded, or would fail. So it is deferred until
//! the next call after the capture.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::discovery::Gpu;
use super::error::Result;
use super::launcher::Launcher;
use super::memory::Memory;
use super::pinned::Pinned;
use super::stream::Stream;
use super::transfer::Transfers;
use crate::Tier;
use crate::backend::{Allocator, STATUS_BUFFER_BYTES};

/// Its methods, and dropping it, need the context to be current.
pub(super) struct Resources {
    pub launcher: Launcher,
    pub transfers: Transfers,
    pub status_buffer: Pinned,
    pub memory: Memory,
    pub stream: Stream,
    deferred_frees: Mutex<Vec<Allocation>>,
}

/// Memory that has no owner any more.
#[derive(Clone, Copy)]
pub(super) enum Allocation {
    Device(usize, Allocator),
    Pinned(usize),
}

impl Resources {
    pub fn new(gpu: Gpu, stream: Stream, tier: Tier, uses_pool: bool) -> Result<Self> {
        Ok(Self {
            launcher: Launcher::new(tier)?,
            transfers: Transfers::default(),
            status_buffer: Pinned::zeroed(STATUS_BUFFER_BYTES)?,
            memory: Memory::new(gpu.device, uses_pool && gpu.has_pools)?,
            stream,
            deferred_frees: Mutex::default(),
        })
    }

    /// Frees `allocation` in stream order: now, or else after the capture.
    ///
    /// # Safety
    ///
    /// It came from these resources, and no later call uses it.
    pub unsafe fn free(&self, allocation: Allocation) {
        if self.stream.is_capturing().unwrap_or(false) {
            self.lock_deferred_frees().push(allocation);
        } else {
            // SAFETY: guaranteed by the caller.
            unsafe { self.free_on(&self.stream, allocation) }
        }
    }

    /// Performs the deferred frees on `stream`, which is not being captured.
    pub fn free_deferred(&self, stream: &Stream) {
        let allocations = mem::take(&mut *self.lock_deferred_frees());
        // SAFETY: guaranteed by each caller of `free`.
        allocations.into_iter().for_each(|allocation| unsafe { self.free_on(stream, allocation) });
    }

    /// Frees all unowned memory, and synchronises `stream`. This must precede a drop, which unloads the kernels.
    pub fn drain(&self, stream: &Stream) {
        self.free_deferred(stream);
        // It fails only on a broken context, in which nothing runs.
        let _ = self.memory.release(stream);
    }

    unsafe fn free_on(&self, stream: &Stream, allocation: Allocation) {
        match allocation {
            // SAFETY: guaranteed by the caller.
            Allocation::Device(address, allocator) => unsafe { self.memory.free(stream, address, allocator) },
            Allocation::Pinned(address) => self.transfers.free_pinned(address),
        }
    }

    fn lock_deferred_frees(&self) -> MutexGuard<'_, Vec<Allocation>> {
        self.deferred_frees.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
