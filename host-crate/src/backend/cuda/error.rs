//! Driver errors, and their help messages.

use std::ffi::{CStr, c_char, c_int};
use std::{fmt, ptr};

use cust::error::CudaError;
use cust::sys::CUresult;

const OUT_OF_MEMORY: c_int = CudaError::OutOfMemory as c_int;

/// What `cust` reports for each code that its `CudaError` lacks.
const UNKNOWN: c_int = CudaError::UnknownError as c_int;

unsafe extern "C" {
    /// `cust::sys` declares `code` as an enum that lacks the codes of later drivers.
    fn cuGetErrorString(code: c_int, text: *mut *const c_char) -> c_int;
}

/// A driver call that failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DriverError {
    call: &'static str,
    code: c_int,
}

pub(super) type Result<T> = std::result::Result<T, DriverError>;

impl DriverError {
    /// For `map_err` on a call through `cust`.
    pub(super) fn from_cust(call: &'static str) -> impl Fn(CudaError) -> Self {
        move |error| Self { call, code: error as c_int }
    }

    /// If `cust` reported an unknown code, replaces it with that of `probe`, a raw call that fails for the same reason.
    pub(super) fn recover_code(self, probe: impl FnOnce() -> Result<()>) -> Self {
        let recovered = if self.code == UNKNOWN { probe().err() } else { None };
        Self { code: recovered.map_or(self.code, |error| error.code), ..self }
    }

    pub(super) fn has_code(self, code: CUresult) -> bool {
        self.code == code as c_int
    }

    /// Converts the return `code` of `call` to a `Result`.
    pub(super) fn check(call: &'static str, code: c_int) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(Self { call, code }) }
    }

    /// The error that `call` would return, for a size that cannot succeed.
    pub(super) fn out_of_memory(call: &'static str) -> Self {
        Self { call, code: OUT_OF_MEMORY }
    }

    pub(crate) fn is_out_of_memory(self) -> bool {
        self.code == OUT_OF_MEMORY
    }

    /// The numbers are those of `CUresult`.
    fn get_help(self) -> Option<&'static str> {
        Some(match self.code {
            OUT_OF_MEMORY => "drop some matrices, or see in `nvidia-smi` what else holds the GPU's memory",
            3 => "CUDA does not survive a fork: start a new program instead",
            34 => "this is the toolkit's stub of libcuda: take its directory off the library path",
            46 => "another process may be using the GPU in exclusive mode",
            100 => "CUDA_VISIBLE_DEVICES, or a container, may be hiding the GPUs",
            209 | 218 => "the kernel has an instruction that its `arch` or this GPU lacks",
            221 | 223 => "kernels are PTX, which needs libnvidia-ptxjitcompiler, and CUDA_DISABLE_PTX_JIT unset",
            222 => "the driver is too old for this kernel's PTX: update it",
            803 | 804 => "libcuda and the kernel module are of different drivers: reboot, or install the driver again",
            // These are sticky: every later call in the context fails too.
            700 | 710 | 714..=719 | 721 => {
                "a kernel has panicked, trapped or made an illegal access, so the GPU is unusable in this process \
                 until it restarts. WARPMAT_DEVICE=checker names the kernel and the thread"
            }
            702 => {
                "a kernel hit the display watchdog's timeout, so the GPU is unusable in this process until it restarts"
            }
            226 => {
                "the GPU has contained a hardware error or an illegal access to a peer's memory, so it is unusable in \
                 this process until it restarts"
            }
            810 => {
                "the MPS server has terminated this client, so the GPU is unusable in this process until it restarts"
            }
            911 => {
                "a device outside CUDA has signalled an error, so the GPU is unusable in this process until it restarts"
            }
            _ => return None,
        })
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with CUDA error {}", self.call, self.code)?;
        let mut text = ptr::null();
        // SAFETY: the call takes any code, and on success points `text` at a static string.
        if let Some(text) = unsafe { (cuGetErrorString(self.code, &mut text) == 0).then(|| CStr::from_ptr(text)) } {
            write!(f, " ({})", text.to_string_lossy())?;
        }
        self.get_help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}
