//! The CUDA backend. Only this module uses `cust`.

mod context;
mod discovery;
mod driver;
mod error;
mod event;
mod launcher;
mod memory;
mod module;
mod modules;
mod pinned;
mod pool;
mod resources;
mod stream;
mod transfer;

use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::{Mutex, PoisonError};

use cust::context::CurrentContext;
use warpmat_simt::Entry;
use warpmat_simt::emulator::{Config, host_memory};

use self::context::Context;
use self::discovery::{Gpu, OpenError, find_gpu};
pub(crate) use self::error::DriverError;
use self::memory::Memory;
use self::resources::{Allocation, Resources};
use self::stream::Stream;
use self::transfer::STAGING_BUFFER_BYTES;
use super::{Allocator, Backend, Failure};
use crate::{DeviceProfile, Error, Tier, settings};

const _: () = assert!(size_of::<usize>() == 8, "kernels take the host's `usize` for a 64-bit address");

/// The resources of each device that was dropped during a graph capture, by ordinal. Reopening that GPU frees them.
static ORPHANS: Mutex<Vec<(usize, Resources, Context)>> = Mutex::new(Vec::new());

pub(crate) struct Cuda {
    name: String,
    ordinal: usize,
    /// With the highest tier that the GPU and its driver have.
    pub profile: DeviceProfile,
    /// Both are dropped manually: the resources first, with the context current.
    resources: ManuallyDrop<Resources>,
    context: ManuallyDrop<Context>,
}

impl Cuda {
    /// Opens GPU `ordinal` on `foreign_stream`, whose validity the caller guarantees, or else on a new stream.
    pub fn open(ordinal: usize, foreign_stream: Option<*mut c_void>) -> Result<Self, Error> {
        let to_error = |reason: OpenError| Error::NoGpu { ordinal, reason: reason.to_string() };
        let gpu = find_gpu(ordinal).map_err(to_error)?;
        let tier = settings::read_tier(gpu.profile.tier, gpu.profile.tier)?;
        let cuda = Self::new(ordinal, gpu, foreign_stream, tier, settings::read_pool_enabled()?).map_err(to_error)?;
        cuda.free_orphans();
        Ok(cuda)
    }

    fn new(
        ordinal: usize,
        gpu: Gpu,
        foreign_stream: Option<*mut c_void>,
        tier: Tier,
        uses_pool: bool,
    ) -> Result<Self, OpenError> {
        let model = gpu.device.name().map_err(DriverError::from_cust("cuDeviceGetName"))?;
        let stream_name = foreign_stream.map_or(String::new(), |raw| format!(", stream {raw:?}"));
        let context = Context::retain(gpu.device)?;
        let guard = context.enter()?;
        let stream = foreign_stream.map_or_else(Stream::new, |raw| Ok(Stream::from_foreign(raw.cast())))?;
        if stream.is_capturing()? {
            return Err(OpenError::Capturing);
        }
        let resources = ManuallyDrop::new(Resources::new(gpu, stream, tier, uses_pool)?);
        drop(guard);
        let (name, context) = (format!("cuda:{ordinal}{stream_name} ({model})"), ManuallyDrop::new(context));
        Ok(Self { name, ordinal, profile: gpu.profile, resources, context })
    }

    fn free_orphans(&self) {
        let mut orphans = ORPHANS.lock().unwrap_or_else(PoisonError::into_inner);
        for (_, resources, _context) in orphans.extract_if(.., |(ordinal, ..)| *ordinal == self.ordinal) {
            let _guard = self.context.enter();
            // The program may have destroyed the orphan's stream, so this waits for all streams, and frees on this
            // device's.
            let _ = CurrentContext::synchronize();
            resources.drain(&self.resources.stream);
            drop(resources);
        }
    }

    /// Calls `work` with the context current, unless the stream is being captured into a graph.
    ///
    /// A graph replay would use buffers and staging memory that have been overwritten or reallocated by then.
    fn with_context<T>(&self, work: impl FnOnce(&Resources) -> Result<T, Failure>) -> Result<T, Failure> {
        let _guard = self.context.enter()?;
        let stream = &self.resources.stream;
        if stream.is_shared() {
            if stream.is_capturing()? {
                return Err(Failure::Capturing);
            }
            self.resources.free_deferred(stream);
        }
        work(&self.resources).map_err(|failure| match failure {
            Failure::Driver(error) => error.recover_code(|| stream.check_sticky_error()).into(),
            failure => failure,
        })
    }

    /// Retries `attempt` once after an out-of-memory error, having released cached memory. The context must be current.
    fn retry_after_trim<T>(&self, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
        match attempt() {
            Err(Failure::Driver(error) | Failure::Compile { error, .. }) if error.is_out_of_memory() => {
                self.resources.memory.release(&self.resources.stream)?;
                attempt()
            }
            result => result,
        }
    }
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_gpu(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: usize, allocator: Allocator) -> Result<usize, Failure> {
        if let Some(address) = self.resources.memory.take_cached(bytes, allocator) {
            return Ok(address);
        }
        self.with_context(|Resources { memory, stream, .. }| {
            self.retry_after_trim(|| Ok(memory.allocate(stream, bytes, allocator)?)).map_err(|failure| match failure {
                Failure::Driver(error) if error.is_out_of_memory() => {
                    // The pool may have grown before it failed.
                    let free = memory.release(stream).and_then(|()| Memory::get_free_bytes()).ok();
                    Failure::OutOfMemory { bytes, free }
                }
                failure => failure,
            })
        })
    }

    unsafe fn free(&self, address: usize, bytes: usize, allocator: Allocator) {
        if let Some(address) = self.resources.memory.cache_buffer(address, bytes, allocator) {
            let _guard = self.context.enter();
            // SAFETY: this buffer was freed by this call or, if evicted from the cache, by an earlier one.
            unsafe { self.resources.free(Allocation::Device(address, allocator)) };
        }
    }

    fn release_unused(&self) -> Result<(), Failure> {
        self.with_context(|Resources { memory, stream, .. }| Ok(memory.release(stream)?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<usize, Failure> {
        self.with_context(|Resources { transfers, .. }| {
            let allocation = host_memory::take(bytes, || Some(transfers.allocate_pinned(bytes)));
            allocation.ok_or(Failure::HostOutOfMemory { bytes })?.map_err(|error| Failure::from_pinning(error, bytes))
        })
    }

    unsafe fn free_pinned(&self, address: usize) {
        let _guard = self.context.enter();
        // SAFETY: guaranteed by the caller.
        unsafe { self.resources.free(Allocation::Pinned(address)) };
    }

    unsafe fn upload(&self, target: usize, source: &[u8]) -> Result<(), Failure> {
        self.with_context(|Resources { transfers, stream, .. }| {
            // SAFETY: guaranteed by the caller.
            unsafe { transfers.upload(&self.context, stream, target, source) }
                .map_err(|error| Failure::from_pinning(error, STAGING_BUFFER_BYTES))
        })
    }

    unsafe fn download(&self, target: &mut [MaybeUninit<u8>], source: usize) -> Result<(), Failure> {
        self.with_context(|Resources { transfers, stream, .. }| {
            // SAFETY: guaranteed by the caller.
            unsafe { transfers.download(&self.context, stream, target, source) }
                .map_err(|error| Failure::from_pinning(error, STAGING_BUFFER_BYTES))
        })
    }

    unsafe fn launch(&self, entry: &'static Entry, config: Config, args: &[*const c_void]) -> Result<(), Failure> {
        self.with_context(|Resources { launcher, stream, .. }| {
            // SAFETY: guaranteed by the caller. Loading a module also allocates, and a failed launch has not run.
            self.retry_after_trim(|| unsafe { launcher.launch(stream, entry, config, args) })
        })
    }

    fn synchronize(&self) -> Result<(), Failure> {
        self.with_context(|Resources { stream, .. }| Ok(stream.synchronize()?))
    }

    fn status_buffer(&self) -> usize {
        self.resources.status_buffer.address()
    }

    fn stream(&self) -> Option<*mut c_void> {
        Some(self.resources.stream.share().cast())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: neither field is used again.
        let (context, resources) =
            unsafe { (ManuallyDrop::take(&mut self.context), ManuallyDrop::take(&mut self.resources)) };
        let guard = context.enter().ok();
        if resources.stream.is_capturing().unwrap_or(false) {
            drop(guard);
            ORPHANS.lock().unwrap_or_else(PoisonError::into_inner).push((self.ordinal, resources, context));
        } else {
            resources.drain(&resources.stream);
            drop(resources);
        }
    }
}
