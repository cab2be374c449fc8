//! The stream that a device's work is queued on.

use std::ffi::c_uint;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cust::stream::StreamFlags;
use cust::sys::CUresult::{CUDA_ERROR_NOT_READY, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT};
use cust::sys::{CUstream, CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE};

use super::driver::call;
use super::error::{DriverError, Result};

/// It is created, used and dropped with the context current.
pub(super) struct Stream {
    inner: ManuallyDrop<cust::stream::Stream>,
    is_owned: bool,
    /// Whether the program has the handle. Only then can the stream be captured into a graph.
    is_shared: AtomicBool,
}

impl Stream {
    pub fn new() -> Result<Self> {
        let inner =
            cust::stream::Stream::new(StreamFlags::DEFAULT, None).map_err(DriverError::from_cust("cuStreamCreate"))?;
        Ok(Self { inner: ManuallyDrop::new(inner), is_owned: true, is_shared: false.into() })
    }

    /// The program's stream, which outlives the device.
    pub fn from_foreign(raw: CUstream) -> Self {
        // SAFETY: `cust`'s type has no `from_raw`. It contains a `CUstream` and has the same size, so it has no other
        // field.
        let inner = unsafe { mem::transmute::<CUstream, ManuallyDrop<cust::stream::Stream>>(raw) };
        Self { inner, is_owned: false, is_shared: true.into() }
    }

    pub fn as_cust(&self) -> &cust::stream::Stream {
        &self.inner
    }

    pub fn as_raw(&self) -> CUstream {
        self.inner.as_inner()
    }

    /// Returns the handle for the program's use, and marks the stream as shared. Needs no context.
    pub fn share(&self) -> CUstream {
        self.is_shared.store(true, Relaxed);
        self.as_raw()
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    /// Whether work that is queued now would be recorded into a graph, or would invalidate a capture.
    pub fn is_capturing(&self) -> Result<bool> {
        if !self.is_shared() {
            return Ok(false);
        }
        let mut status: c_uint = 0;
        // SAFETY: the stream is live, and the status is a C enum.
        match unsafe { call!(cuStreamIsCapturing(self.as_raw(), (&raw mut status).cast())) } {
            // This is the legacy default stream, which is unusable while any blocking stream is captured.
            Err(error) if error.has_code(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => Ok(true),
            result => result.map(|()| status != CU_STREAM_CAPTURE_STATUS_NONE as c_uint),
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        self.inner.synchronize().map_err(DriverError::from_cust("cuStreamSynchronize"))
    }

    /// The sticky error of the context, if there is one. It does not wait.
    pub fn check_sticky_error(&self) -> Result<()> {
        // SAFETY: the stream is live.
        match unsafe { call!(cuStreamQuery(self.as_raw())) } {
            Err(error) if error.has_code(CUDA_ERROR_NOT_READY) => Ok(()),
            result => result,
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: it is not used again. The driver keeps the stream until its work has ended.
            unsafe { ManuallyDrop::drop(&mut self.inner) };
        }
    }
}
