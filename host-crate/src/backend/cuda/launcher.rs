//! Launching kernels: through `cust`, or with programmatic dependent launch, whose attribute `cust` cannot pass.

use std::ffi::{c_int, c_uint, c_void};
use std::{mem, ptr, slice};

use cust::sys::{CUfunction, CUstream};
use warpmat_simt::Entry;
use warpmat_simt::emulator::Config;

use super::driver::call;
use super::error::{self, DriverError};
use super::modules::{Modules, SM90_CUDA_VERSION};
use super::stream::Stream;
use crate::Tier;
use crate::backend::Failure;

/// `CUlaunchAttribute`, for a value that is an `int`.
#[repr(C, align(8))]
struct Attribute {
    id: c_uint,
    padding: c_uint,
    value: [c_int; 16],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
const PROGRAMMATIC_STREAM_SERIALIZATION: c_uint = 6;

/// `CUlaunchConfig`.
#[repr(C)]
struct RawConfig {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    stream: CUstream,
    attributes: *mut Attribute,
    attribute_count: c_uint,
}

type LaunchKernelEx = unsafe extern "C" fn(*const RawConfig, CUfunction, *const *const c_void, *mut c_void) -> c_int;

/// Every method needs the context to be current.
pub(super) struct Launcher {
    modules: Modules,
    /// `cuLaunchKernelEx`, if programmatic dependent launch is on. It is resolved at run time, since older drivers lack
    /// it.
    launch_kernel_ex: Option<LaunchKernelEx>,
}

impl Launcher {
    /// From [`Tier::Sm90`] on, it uses dependent launch. See [`warpmat_simt::adapt_module`].
    pub fn new(tier: Tier) -> error::Result<Self> {
        let mut address = ptr::null_mut();
        if tier >= Tier::Sm90 {
            // SAFETY: the name is a C string. The flags select legacy default stream semantics, as in all our calls.
            unsafe { call!(cuGetProcAddress(c"cuLaunchKernelEx".as_ptr(), &mut address, SM90_CUDA_VERSION, 1)) }?;
        }
        // SAFETY: it is null, or that function as that version declares it.
        let launch_kernel_ex = unsafe { mem::transmute::<*mut c_void, Option<LaunchKernelEx>>(address) };
        Ok(Self { modules: Modules::new(tier.to_arch()), launch_kernel_ex })
    }

    /// # Safety
    ///
    /// As `Backend::launch`.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        entry: &'static Entry,
        config: Config,
        args: &[*const c_void],
    ) -> Result<(), Failure> {
        let (function, shared_bytes) = (self.modules.get_function(entry)?, config.shared_bytes as c_uint);
        let [grid, block] = [config.grid, config.block].map(|dim| [dim.x, dim.y, dim.z]);
        let Some(launch_kernel_ex) = self.launch_kernel_ex else {
            let [grid, block] = [grid, block].map(<(u32, u32, u32)>::from);
            // SAFETY: guaranteed by the caller. The driver only reads the arguments, and copies them before it returns.
            let launched = unsafe {
                let args = slice::from_raw_parts(args.as_ptr().cast::<*mut c_void>(), args.len());
                stream.as_cust().launch(function, grid, block, shared_bytes, args)
            };
            return Ok(launched.map_err(DriverError::from_cust("cuLaunchKernel"))?);
        };
        let (function, stream, args) = (function.to_raw(), stream.as_raw(), args.as_ptr());
        let mut attribute = Attribute { id: PROGRAMMATIC_STREAM_SERIALIZATION, padding: 0, value: [0; _] };
        attribute.value[0] = 1;
        let config = RawConfig { grid, block, shared_bytes, stream, attributes: &mut attribute, attribute_count: 1 };
        // SAFETY: as above, and `modules` has inserted a wait for the preceding kernel.
        Ok(DriverError::check("cuLaunchKernelEx", unsafe {
            launch_kernel_ex(&config, function, args, ptr::null_mut())
        })?)
    }
}
