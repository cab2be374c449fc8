//! A GPU's context, and making it current without disturbing the caller's.

use std::marker::PhantomData;
use std::ptr;

use cust::device::Device;

use super::driver::call;
use super::error::{DriverError, Result};

/// A reference to the GPU's primary context, which the other CUDA libraries in the process use as well.
pub(super) struct Context(cust::context::Context);

/// The context is current on this thread until this is dropped.
pub(super) struct ContextGuard<'a>(PhantomData<&'a *mut ()>);

impl Context {
    pub fn retain(device: Device) -> Result<Self> {
        let mut previous = ptr::null_mut();
        // SAFETY: the driver is initialised, since there is a `Device`.
        unsafe { call!(cuCtxGetCurrent(&mut previous)) }?;
        let context = cust::context::Context::new(device).map_err(DriverError::from_cust("cuDevicePrimaryCtxRetain"));
        let context = context.map_err(|error| {
            // SAFETY: as above, and a successful retain is undone.
            error.recover_code(|| unsafe {
                call!(cuDevicePrimaryCtxRetain(&mut ptr::null_mut(), device.as_raw()))?;
                call!(cuDevicePrimaryCtxRelease_v2(device.as_raw()))
            })
        })?;
        // SAFETY: `cust` has replaced the thread's current context. This is the one that it had, or null.
        unsafe { call!(cuCtxSetCurrent(previous)) }?;
        Ok(Self(context))
    }

    pub fn enter(&self) -> Result<ContextGuard<'_>> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(self.0.as_raw())) }.map(|()| ContextGuard(PhantomData))
    }
}

impl Drop for ContextGuard<'_> {
    fn drop(&mut self) {
        // SAFETY: undoes the push of `enter`, on the same thread.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    }
}
