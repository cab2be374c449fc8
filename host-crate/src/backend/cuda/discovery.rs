//! Device discovery: whether a GPU exists, and its profile.

use std::sync::OnceLock;

use cust::device::{Device, DeviceAttribute};
use cust::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
use cust::{CudaApiVersion, CudaFlags};
use warpmat_simt::emulator::process::Process;

use super::driver::call;
use super::error::DriverError;
use super::modules::{MIN_COMPUTE_CAPABILITY, MIN_CUDA_VERSION, PORTABLE_CUDA_VERSION, SM90_CUDA_VERSION};
use crate::{DeviceProfile, Tier};

/// Why a GPU cannot be opened.
#[derive(Debug, thiserror::Error)]
pub(super) enum OpenError {
    #[error("{0}; check `nvidia-smi`, or {EMULATOR_HINT}")]
    Driver(DriverError),
    #[error(
        "the ordinal is out of range: the device count is {0}; `nvidia-smi -L` lists the GPUs, and \
         CUDA_VISIBLE_DEVICES may hide some"
    )]
    InvalidOrdinal(u32),
    #[error("it has compute capability {0}.{1}, and warpmat needs {major}.{minor}; {EMULATOR_HINT}", major = MIN_COMPUTE_CAPABILITY.0, minor = MIN_COMPUTE_CAPABILITY.1)]
    UnsupportedComputeCapability(i32, i32),
    #[error("its driver is for CUDA {}, and warpmat needs {}; update the driver", format_cuda_version(*.0), format_cuda_version(MIN_CUDA_VERSION))]
    UnsupportedDriver(i32),
    #[error("it lacks unified addressing; {EMULATOR_HINT}")]
    NoUnifiedAddressing,
    #[error("CUDA was initialised before this process was forked, and does not survive a fork; start a new program")]
    Forked,
    #[error("the stream is being captured into a CUDA graph; open the device before or after the capture")]
    Capturing,
}

const EMULATOR_HINT: &str = "set WARPMAT_DEVICE=emulator to run without a GPU";

fn format_cuda_version(cuda_version: i32) -> String {
    format!("{}.{}", cuda_version / 1000, cuda_version % 1000 / 10)
}

impl From<DriverError> for OpenError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

/// A GPU that can run our kernels.
#[derive(Clone, Copy)]
pub(super) struct Gpu {
    pub device: Device,
    /// With the highest tier that the GPU and its driver have.
    pub profile: DeviceProfile,
    /// Whether it has stream-ordered memory pools. Some vGPUs, and Windows's TCC mode, do not.
    pub has_pools: bool,
}

pub(super) fn find_gpu(ordinal: usize) -> Result<Gpu, OpenError> {
    // A forked child may have inherited the driver's locks in a locked state, so it makes no call.
    static INITIALIZING_PROCESS: OnceLock<Process> = OnceLock::new();
    if !INITIALIZING_PROCESS.get_or_init(Process::current).is_current() {
        return Err(OpenError::Forked);
    }
    // SAFETY: `cuInit` may be called at any time, with no flags.
    let initialize_again = || unsafe { call!(cuInit(0)) };
    cust::init(CudaFlags::empty())
        .map_err(|error| DriverError::from_cust("cuInit")(error).recover_code(initialize_again))?;
    let version = CudaApiVersion::get().map_err(DriverError::from_cust("cuDriverGetVersion"))?;
    let cuda_version = version.major() * 1000 + version.minor() * 10;
    if cuda_version < MIN_CUDA_VERSION {
        return Err(OpenError::UnsupportedDriver(cuda_version));
    }
    let count = Device::num_devices().map_err(DriverError::from_cust("cuDeviceGetCount"))?;
    let ordinal =
        u32::try_from(ordinal).ok().filter(|&ordinal| ordinal < count).ok_or(OpenError::InvalidOrdinal(count))?;
    let device = Device::get_device(ordinal).map_err(DriverError::from_cust("cuDeviceGet"))?;
    let get_attribute =
        |attribute| device.get_attribute(attribute).map_err(DriverError::from_cust("cuDeviceGetAttribute"));

    let major = get_attribute(DeviceAttribute::ComputeCapabilityMajor)?;
    let minor = get_attribute(DeviceAttribute::ComputeCapabilityMinor)?;
    if (major, minor) < MIN_COMPUTE_CAPABILITY {
        return Err(OpenError::UnsupportedComputeCapability(major, minor));
    }
    if get_attribute(DeviceAttribute::UnifiedAddressing)? == 0 {
        return Err(OpenError::NoUnifiedAddressing);
    }
    let mut has_pools = 0;
    // SAFETY: the device exists. `cust`'s `DeviceAttribute` lacks this one.
    unsafe {
        call!(cuDeviceGetAttribute(&mut has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device.as_raw()))
    }?;
    let driver_tier = match cuda_version {
        SM90_CUDA_VERSION.. => Tier::Hopper,
        PORTABLE_CUDA_VERSION.. => Tier::Portable,
        _ => Tier::Baseline,
    };
    let get_count = |attribute| get_attribute(attribute).map(|value| value.max(1) as usize);
    // The memory clock is in kHz, and each cycle transfers the bus's width twice.
    let bus_bytes = get_count(DeviceAttribute::GlobalMemoryBusWidth)?.div_ceil(8);
    let gigabytes_per_second = (2 * get_count(DeviceAttribute::MemoryClockRate)? * bus_bytes / 1_000_000).max(1);
    let (sm_count, l2_bytes) =
        (get_count(DeviceAttribute::MultiprocessorCount)?, get_count(DeviceAttribute::L2CacheSize)?);
    let profile = DeviceProfile::new((major, minor), sm_count, l2_bytes, gigabytes_per_second).capped_at(driver_tier);
    Ok(Gpu { device, profile, has_pools: has_pools != 0 })
}
