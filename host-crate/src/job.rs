//! Executes a plan on a device.

use std::mem::MaybeUninit;
use std::slice;

use bytemuck::Pod;
use smallvec::SmallVec;
use warpmat_simt::{Args, Launch, Scalar};

use crate::backend::{Allocator, Backend, Failure, STATUS_BUFFER_BYTES};
use crate::buffer::Buffer;
use crate::plan::{Dense, Flags, Queue, Region, create_view};
use crate::trace::record_launch;
use crate::{Device, DeviceProfile, Error, Result, Shape};

/// One operation in progress. Its scratch memory is freed, in stream order, when it is dropped.
pub(crate) struct Job<'a> {
    device: &'a Device,
    operation: &'static str,
    scratch: SmallVec<Buffer, 8>,
}

impl<'a> Job<'a> {
    #[inline]
    pub fn new(device: &'a Device, operation: &'static str) -> Self {
        Self { device, operation, scratch: SmallVec::new() }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(self.device, self.operation, bytes, Allocator::Default)
    }

    /// Copies `source` to the start of `target`, which is new, scratch or borrowed mutably.
    pub fn upload<T: Scalar>(&self, target: Dense<T>, source: &[impl Pod]) -> Result<()> {
        assert!(size_of_val(source) <= target.len() * size_of::<T>());
        // SAFETY: `source` fits in `target`, which nothing else uses.
        self.call_backend(|backend| unsafe { backend.upload(target.address(), bytemuck::cast_slice(source)) })
    }

    /// Fills `target` from the start of `source`, which the operation has borrowed.
    pub fn download<T: Scalar>(&self, target: &mut [MaybeUninit<impl Pod>], source: Dense<T>) -> Result<()> {
        let bytes = size_of_val(target);
        assert!(bytes <= source.len() * size_of::<T>());
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: any bit pattern is a valid `Pod`. `source` has at least `bytes` bytes, and the borrow excludes
        // writers.
        self.call_backend(|backend| unsafe {
            let target = slice::from_raw_parts_mut(target.as_mut_ptr().cast(), bytes);
            backend.download(target, source.address())
        })
    }

    /// Fills `elements`, which is empty, with the elements of `source`.
    pub fn download_vec<T: Scalar + Pod>(&self, mut elements: Vec<T>, source: Dense<T>) -> Result<Vec<T>> {
        let len = source.len();
        self.download(&mut elements.spare_capacity_mut()[..len], source)?;
        // SAFETY: the download has initialised `len` elements.
        unsafe { elements.set_len(len) };
        Ok(elements)
    }

    /// Calls `queue` to launch kernels that write the status buffer, and synchronises. Returns the bits of the buffer's
    /// value, or the error of a flag that is set.
    ///
    /// The kernels write directly to pinned host memory (zero-copy), which saves a separate transfer.
    pub fn launch_and_read_status(&mut self, queue: impl FnOnce(&mut Self, StatusBuffer) -> Result<()>) -> Result<u64> {
        let (_guard, address) = self.device.lock_status_buffer(self.operation)?;
        let words = std::ptr::with_exposed_provenance_mut::<[u32; STATUS_BUFFER_BYTES / 4]>(address);
        // SAFETY: we hold the lock, and its previous holder synchronised with its kernels.
        unsafe { words.write_volatile([0; _]) };
        let [zero_divisor, overflow] = [8, 12].map(|offset| create_view(address + offset, (1, 1), 1));
        let queued = queue(self, StatusBuffer { address, flags: Flags { zero_divisor, overflow } });
        queued.and(self.call_backend(|backend| backend.synchronize()))?;
        // SAFETY: as above, and our kernels have ended.
        match unsafe { words.read_volatile() } {
            [low, high, 0, 0] => Ok(u64::from(high) << 32 | u64::from(low)),
            [.., 0, _] => Err(Error::Overflow { operation: self.operation }),
            _ => Err(Error::DivisionByZero),
        }
    }

    /// # Safety
    ///
    /// The launch contract of `warpmat_simt`.
    pub unsafe fn run<A: Args>(&self, launch: &Launch<A>) -> Result<()> {
        record_launch(launch.entry());
        let args = launch.args().pointers();
        // SAFETY: guaranteed by the caller, and a `Launch` has the arguments of its kernel.
        self.call_backend(|backend| unsafe { backend.launch(launch.entry(), launch.config(), args.as_ref()) })
    }

    fn call_backend(&self, call: impl FnOnce(&dyn Backend) -> Result<(), Failure>) -> Result<()> {
        self.device.call_backend(self.operation, call)
    }
}

/// Host-visible memory that kernels write their status to: one 8-byte value, then the error flags.
#[derive(Clone, Copy)]
pub(crate) struct StatusBuffer {
    address: usize,
    pub flags: Flags,
}

impl StatusBuffer {
    pub fn value<T: Scalar>(self) -> Region<T> {
        Dense::new(self.address, (1, 1)).into()
    }
}

impl Queue for Job<'_> {
    fn get_profile(&self) -> DeviceProfile {
        *self.device.get_full_profile()
    }

    fn launch<A: Args>(&mut self, launch: Launch<A>) -> Result<()> {
        // SAFETY: the launch contract of `warpmat_simt`. Launches come from `plan` alone.
        // 1. A plan's views lie in the regions that it was given. Those are matrices, which the operation
        //    borrows and has checked to be on this device, or scratch buffers. Both are freed in stream order.
        // 2 to 4. Our kernels keep these for the shapes that the operation has checked. Only a new matrix, or one that
        //    is borrowed mutably, is written.
        unsafe { self.run(&launch) }
    }

    fn scratch<T: Scalar>(&mut self, shape: Shape) -> Result<Dense<T>> {
        let buffer = self.allocate(shape.0 * shape.1 * size_of::<T>())?;
        let dense = Dense::new(buffer.address(), shape);
        self.scratch.push(buffer);
        Ok(dense)
    }

    fn scope(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer_len = self.scratch.len();
        let result = steps(self);
        self.scratch.truncate(outer_len);
        result
    }
}
