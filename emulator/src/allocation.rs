//! Allocations of emulated memory, and uploads to them.

use std::ptr;
use std::sync::atomic::AtomicU32;

use crate::storage::POISON;
use crate::watched::WatchedRange;

/// The alignment of a GPU's allocations, which determines their sector boundaries.
const ALIGNMENT: usize = 256;

/// An allocation of emulated memory: aligned to 256 bytes, and initially filled with [`POISON`].
pub struct Allocation {
    /// Padded so that the address can be rounded up. The host's allocator is much slower to reuse over-aligned memory.
    words: Vec<AtomicU32>,
    is_watched: bool,
}

impl Allocation {
    /// At least `bytes` of memory, or `None` if the host cannot provide them.
    pub fn new(bytes: usize) -> Option<Self> {
        let word_count = bytes.div_ceil(4) + ALIGNMENT / 4;
        let mut words = Vec::new();
        words.try_reserve_exact(word_count).ok()?;
        words.resize_with(word_count, || AtomicU32::new(POISON));
        Some(Self { words, is_watched: false })
    }

    /// As [`new`](Self::new), for [checked](crate::check()) launches. They keep track of which bytes have been written.
    pub fn watched(bytes: usize) -> Option<Self> {
        let mut allocation = Self::new(bytes)?;
        if bytes > 0 {
            WatchedRange::register(allocation.address()..allocation.address() + bytes)?;
            allocation.is_watched = true;
        }
        Some(allocation)
    }

    /// The address of the first byte, for [`load`](crate::memory::load) and [`store`](crate::memory::store).
    pub fn address(&self) -> usize {
        self.words.as_ptr().expose_provenance().next_multiple_of(ALIGNMENT)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.is_watched {
            WatchedRange::unregister(self.address());
        }
    }
}

/// Writes `bytes` from the host, at `address`.
///
/// # Safety
///
/// They fit inside a live [`Allocation`], which no kernel is using.
pub unsafe fn upload(address: usize, bytes: &[u8]) {
    if let Some(watched) = WatchedRange::find_containing(address) {
        let offset = address - watched.bytes.start;
        watched.mark_range_written(offset..offset + bytes.len());
    }
    // SAFETY: the caller guarantees that the target is valid. Its atomics may be written through a shared pointer.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), ptr::with_exposed_provenance_mut(address), bytes.len()) };
}
