//! One kernel's PTX, compiled by the driver.

use std::ffi::{CStr, CString};
use std::{mem, ptr};

use cust::function::Function;
use cust::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cust::sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
use warpmat_simt::Entry;

use super::driver::call;
use super::error::DriverError;
use crate::backend::Failure;

/// It is created and dropped with the context current.
pub(super) struct Module {
    /// Borrows `_module`. It is cached, since looking it up allocates.
    function: Function<'static>,
    _module: cust::module::Module,
}

impl Module {
    pub fn load(entry: &'static Entry, ptx: &str) -> Result<Self, Failure> {
        let module = cust::module::Module::from_ptx(ptx, &[])
            .map_err(|error| diagnose_failure(entry, ptx, DriverError::from_cust("cuModuleLoadDataEx")(error)))?;
        let function = module.get_function(entry.name).map_err(DriverError::from_cust("cuModuleGetFunction"))?;
        // More than 48 KiB of dynamic shared memory requires an explicit opt-in.
        let limit = entry.arch.max_shared_bytes() as i32;
        // SAFETY: the function is live.
        unsafe {
            call!(cuFuncSetAttribute(function.to_raw(), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit))
        }?;
        // SAFETY: it is a handle that stays valid when `module` moves, and `get_function` ties its lifetime to `self`.
        let function = unsafe { mem::transmute::<Function<'_>, Function<'static>>(function) };
        Ok(Self { function, _module: module })
    }

    pub fn get_function(&self) -> &Function<'_> {
        &self.function
    }
}

/// Loads `ptx` again, for the JIT compiler's log and the exact error code, both of which `cust` discards.
#[cold]
fn diagnose_failure(entry: &'static Entry, ptx: &str, error: DriverError) -> Failure {
    let ptx = CString::new(ptx).expect("PTX has no NUL");
    let (mut module, mut log) = (ptr::null_mut(), [0_u8; 1024]);
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
    // SAFETY: each of the two options has its value. A size is passed as a pointer. A loaded module is unloaded.
    let result = unsafe {
        call!(cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
            .and_then(|()| call!(cuModuleUnload(module)))
    };
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into();
    Failure::Compile { kernel: entry.name, error: error.recover_code(|| result), log }
}
