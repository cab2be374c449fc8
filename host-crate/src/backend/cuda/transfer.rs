//! Copies between host memory and the GPU.
//!
//! The GPU copies at full bandwidth only from and to pinned memory. The driver stages pageable memory through a pinned
//! buffer on one thread, which is several times slower than PCIe. So a copy is pipelined in chunks: several threads
//! each stage one, while others are in flight.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::context::Context;
use super::driver::call;
use super::error::Result;
use super::event::Event;
use super::pinned::Pinned;
use super::stream::Stream;
use crate::host;

/// The size of a staging buffer, and so of the largest chunk.
pub(super) const STAGING_BUFFER_BYTES: usize = 2 << 20;

/// A smaller chunk takes longer to queue than to transfer.
const MIN_CHUNK_BYTES: usize = 256 << 10;

/// Double buffering: each thread fills one buffer while another is in flight.
const STAGING_BUFFER_COUNT: usize = 2 * host::MAX_THREADS;

/// A pinned buffer for one chunk.
struct StagingBuffer {
    memory: Pinned,
    /// Recorded after the last copy that uses `memory`.
    copy_done: Event,
}

/// Every method needs the context to be current, and takes the only stream that uses the staging buffers.
#[derive(Default)]
pub(super) struct Transfers {
    /// Used round-robin, and each allocated on first use.
    staging_buffers: [Mutex<Option<StagingBuffer>>; STAGING_BUFFER_COUNT],
    next_buffer_index: AtomicUsize,
    /// The program's own pinned buffers, by address. They need no staging.
    user_buffers: Mutex<BTreeMap<usize, Pinned>>,
}

impl Transfers {
    /// Allocates `bytes` of zeroed pinned memory, which lives until [`free_pinned`](Self::free_pinned).
    pub fn allocate_pinned(&self, bytes: usize) -> Result<usize> {
        let memory = Pinned::zeroed(bytes)?;
        let address = memory.address();
        lock(&self.user_buffers).insert(address, memory);
        Ok(address)
    }

    pub fn free_pinned(&self, address: usize) {
        // Freeing may synchronise with the GPU, so the lock is released first.
        let memory = lock(&self.user_buffers).remove(&address);
        drop(memory);
    }

    /// Returns once the last chunk is staged, which may be long before it is copied.
    ///
    /// # Safety
    ///
    /// As `Backend::upload`.
    pub unsafe fn upload(&self, context: &Context, stream: &Stream, target: usize, source: &[u8]) -> Result<()> {
        // SAFETY: the caller guarantees `target`. Each use below keeps `from` unchanged until the copy has ended.
        let enqueue_copy = |offset: usize, from: &[u8]| unsafe {
            call!(cuMemcpyHtoDAsync_v2((target + offset) as u64, from.as_ptr().cast(), from.len(), stream.as_raw()))
        };
        if self.is_pinned(source) {
            return enqueue_copy(0, source).and(stream.synchronize());
        }
        let size = choose_chunk_size(source.len());
        self.for_each_staged_chunk(context, source.len(), source.chunks(size), |index, chunk, buffer| {
            buffer.copy_done.wait()?;
            let staged = &mut buffer.memory.as_mut_slice()[..chunk.len()];
            staged.copy_from_slice(chunk);
            enqueue_copy(index * size, staged).and(buffer.copy_done.record(stream))
        })
    }

    /// # Safety
    ///
    /// As `Backend::download`.
    pub unsafe fn download(
        &self,
        context: &Context,
        stream: &Stream,
        target: &mut [MaybeUninit<u8>],
        source: usize,
    ) -> Result<()> {
        // SAFETY: the caller guarantees `source`. Each use below has `len` bytes at `to`, and waits for the copy.
        let enqueue_copy = |offset: usize, to: *mut u8, len: usize| unsafe {
            call!(cuMemcpyDtoHAsync_v2(to.cast(), (source + offset) as u64, len, stream.as_raw()))
        };
        if self.is_pinned(target) {
            return enqueue_copy(0, target.as_mut_ptr().cast(), target.len()).and(stream.synchronize());
        }
        // A thread waits for each of its chunks, so a single-threaded download is faster with the largest chunks.
        let bytes = target.len();
        let size = if host::should_parallelize(bytes) { choose_chunk_size(bytes) } else { STAGING_BUFFER_BYTES };
        if bytes > size {
            // Synchronisation spins, so one thread waits for the kernels before all threads wait for their chunks.
            stream.synchronize()?;
        }
        self.for_each_staged_chunk(context, bytes, target.chunks_mut(size), |index, chunk, buffer| {
            // An upload that still reads the staging buffer precedes this copy in the stream.
            enqueue_copy(index * size, buffer.memory.as_mut_ptr(), chunk.len()).and(buffer.copy_done.record(stream))?;
            buffer.copy_done.wait()?;
            chunk.write_copy_of_slice(&buffer.memory.as_mut_slice()[..chunk.len()]);
            Ok(())
        })
    }

    fn is_pinned<B>(&self, bytes: &[B]) -> bool {
        let start = bytes.as_ptr().addr();
        let user_buffers = lock(&self.user_buffers);
        user_buffers
            .range(..=start)
            .next_back()
            .is_some_and(|(address, memory)| start + bytes.len() <= address + memory.len())
    }

    /// Calls `copy_chunk` with each chunk's index, the chunk, and a staging buffer that no other thread is using.
    fn for_each_staged_chunk<C>(
        &self,
        context: &Context,
        bytes: usize,
        chunks: impl Iterator<Item = C> + Send,
        copy_chunk: impl Fn(usize, C, &mut StagingBuffer) -> Result<()> + Sync,
    ) -> Result<()> {
        host::parallel_try_for_each(bytes, chunks.enumerate(), |(index, chunk)| {
            let _guard = context.enter()?;
            let buffer =
                &mut *lock(&self.staging_buffers[self.next_buffer_index.fetch_add(1, Relaxed) % STAGING_BUFFER_COUNT]);
            let buffer = match buffer {
                Some(buffer) => buffer,
                None => buffer
                    .insert(StagingBuffer { memory: Pinned::zeroed(STAGING_BUFFER_BYTES)?, copy_done: Event::new()? }),
            };
            copy_chunk(index, chunk, buffer)
        })
    }
}

/// A chunk size small enough to use every staging buffer.
fn choose_chunk_size(bytes: usize) -> usize {
    (bytes / STAGING_BUFFER_COUNT).next_power_of_two().clamp(MIN_CHUNK_BYTES, STAGING_BUFFER_BYTES)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
