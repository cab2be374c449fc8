//! The backend interface: memory allocation, transfers and in-order kernel launches.

#[cfg(feature = "cuda")]
pub(crate) mod cuda;
pub(crate) mod emulator;
mod failure;

use std::ffi::c_void;
use std::mem::MaybeUninit;

use warpmat_simt::Entry;
use warpmat_simt::emulator::Config;

pub(crate) use self::failure::Failure;

/// All calls take effect in the order they were made, as on one CUDA stream.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    fn is_gpu(&self) -> bool;

    /// Allocates `bytes` uninitialised bytes, where `bytes > 0`. The address is 16-byte aligned.
    fn allocate(&self, bytes: usize, allocator: Allocator) -> Result<usize, Failure>;

    /// # Safety
    ///
    /// These are the arguments and the result of [`Backend::allocate`], and no later call uses the memory.
    unsafe fn free(&self, address: usize, bytes: usize, allocator: Allocator);

    /// Synchronises, and releases the free memory that is cached for reuse.
    fn release_unused(&self) -> Result<(), Failure>;

    /// As [`Backend::allocate`], but for zeroed, pinned host memory.
    fn allocate_pinned(&self, bytes: usize) -> Result<usize, Failure>;

    /// # Safety
    ///
    /// The address came from [`Backend::allocate_pinned`], and nothing uses the memory any more.
    unsafe fn free_pinned(&self, address: usize);

    /// `source` may be reused as soon as this returns.
    ///
    /// # Safety
    ///
    /// The target lies in an allocation that no other thread is using.
    unsafe fn upload(&self, target: usize, source: &[u8]) -> Result<(), Failure>;

    /// Blocks until `target` is filled.
    ///
    /// # Safety
    ///
    /// The source lies in an allocation that no other thread is writing.
    unsafe fn download(&self, target: &mut [MaybeUninit<u8>], source: usize) -> Result<(), Failure>;

    /// # Safety
    ///
    /// `args` point to the kernel's arguments, and the launch contract of `warpmat_simt` holds.
    unsafe fn launch(&self, entry: &'static Entry, config: Config, args: &[*const c_void]) -> Result<(), Failure>;

    fn synchronize(&self) -> Result<(), Failure>;

    /// The address of [`STATUS_BUFFER_BYTES`] aligned bytes that both the host and kernels can access.
    fn status_buffer(&self) -> usize;

    /// The `CUstream` that the calls go to, on a GPU.
    fn stream(&self) -> Option<*mut c_void>;
}

/// Where device memory comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Allocator {
    /// The stream-ordered pool, if the device has one.
    Default,
    /// A dedicated allocation, which can have an IPC handle.
    Exportable,
}

pub(crate) const STATUS_BUFFER_BYTES: usize = 16;
