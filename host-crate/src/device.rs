//! Devices, which hold matrices and run kernels.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use warpmat_simt::emulator::process::{PerProcess, Process};

use crate::backend::{Backend, Failure, emulator::Emulator};
use crate::settings::{self, DeviceSelection};
use crate::{DeviceProfile, Error, MatmulElement, Result, Tier};

/// A GPU, or an emulator of one. Clones are cheap, and are the same device.
///
/// A device runs its work in the order it was queued, from whichever thread. Each matrix keeps its device alive.
/// It belongs to the process that opened it: in a forked child, its calls give [`Error::Forked`].
///
/// ```
/// let dev = warpmat::Device::auto()?;
/// println!("running on {dev}");
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<DeviceState>);

struct DeviceState {
    /// A forked child neither calls nor drops it: its locks and driver state belong to threads that do not exist in the
    /// child.
    backend: ManuallyDrop<Box<dyn Backend>>,
    /// With the highest tier that it can run.
    profile: DeviceProfile,
    /// The tier that applies if `WARPMAT_TIER` is unset, or `None` if only that of `profile` ever does.
    default_tier: Option<Tier>,
    process: Process,
    /// Held by the thread that is using the backend's status buffer.
    status_buffer: Mutex<()>,
    bytes_in_use: AtomicUsize,
    peak_bytes: AtomicUsize,
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        if self.process.is_current() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.backend) };
        }
    }
}

/// The bytes allocated for a device's matrices and scratch buffers. Freed memory that is cached for reuse does not
/// count.
#[doc = example!("let MemoryUse { current, peak, .. } = Device::emulator().memory_use();", "assert_eq!((current, peak), (0, 0));")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes currently allocated.
    pub current: usize,
    /// The maximum of `current` since the device was opened, or since [`Device::reset_peak_memory`].
    pub peak: usize,
}

impl Device {
    /// GPU 0 if the crate has its `cuda` feature, and an emulator if not. Each call gives the same device.
    ///
    /// The environment variable `WARPMAT_DEVICE`, set to `emulator`, `checker` or `cuda:N`, overrides the choice.
    ///
    /// # Errors
    ///
    /// That variable, `WARPMAT_TIER` or `WARPMAT_POOL` has an invalid value, or the GPU cannot be used. There is no
    /// silent fallback to the emulator.
    #[doc = example!("assert_eq!(Device::auto()?, Device::auto()?);")]
    pub fn auto() -> Result<Self> {
        Self::select(DeviceSelection::Emulator)
    }

    /// As [`auto`](Self::auto), but without the `cuda` feature it gives a [checker](Self::checker). Use it in a program
    /// with kernels of its own: on a plain emulator, a kernel that races can give the right result.
    ///
    /// # Errors
    ///
    /// As [`auto`](Self::auto).
    #[doc = example!("assert_eq!(Device::auto_checked()?, Device::auto_checked()?);")]
    pub fn auto_checked() -> Result<Self> {
        Self::select(DeviceSelection::Checker)
    }

    fn select(without_cuda: DeviceSelection) -> Result<Self> {
        static EMULATOR: PerProcess<Device> = PerProcess::new(Device::emulator);
        static CHECKER: PerProcess<Device> = PerProcess::new(Device::checker);
        let device = match settings::read_device(without_cuda)? {
            DeviceSelection::Emulator => EMULATOR.get().clone(),
            DeviceSelection::Checker => CHECKER.get().clone(),
            DeviceSelection::Cuda(ordinal) => Self::cuda(ordinal)?,
        };
        device.tier().and(settings::read_pool_enabled()).map(|_| device)
    }

    /// The GPU with this ordinal. Each call with the same ordinal returns the same device.
    ///
    /// # Errors
    ///
    /// [`Error::NoGpu`] if the `cuda` feature is off, or the GPU is missing or older than compute capability 7.5.
    /// [`Error::BadSetting`] if `WARPMAT_TIER` or `WARPMAT_POOL` has an invalid value.
    #[doc = example!("let dev = Device::cuda(0).unwrap_or_else(|_| Device::emulator());")]
    pub fn cuda(ordinal: usize) -> Result<Self> {
        static OPEN_DEVICES: PerProcess<Mutex<BTreeMap<usize, Weak<DeviceState>>>> = PerProcess::new(Mutex::default);
        let mut open = OPEN_DEVICES.get().lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(state) = open.get(&ordinal).and_then(Weak::upgrade) {
            return Ok(Self(state));
        }
        let device = Self::open_gpu(ordinal, None)?;
        open.insert(ordinal, Arc::downgrade(&device.0));
        Ok(device)
    }

    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub(crate) fn open_gpu(ordinal: usize, stream: Option<*mut c_void>) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return crate::backend::cuda::Cuda::open(ordinal, stream).map(|cuda| {
            let profile = cuda.profile;
            Self::new(cuda, profile, Some(profile.tier))
        });
        #[cfg(not(feature = "cuda"))]
        Err(Error::NoGpu { ordinal, reason: "warpmat was built without its `cuda` feature".into() })
    }

    /// A new emulator, which runs the GPU's kernels on the CPU. Two emulators are as separate as two GPUs.
    #[doc = example!("assert_ne!(Device::emulator(), Device::emulator());")]
    pub fn emulator() -> Self {
        Self::new(Emulator::new(false), DeviceProfile::H100, Some(Tier::Baseline))
    }

    /// A new emulator that plans as a GPU with `profile` does, and gives the same bits. It ignores `WARPMAT_TIER`.
    #[doc = example!("assert_eq!(Device::emulator_with_profile(DeviceProfile::A100).tier()?, Tier::Portable);")]
    pub fn emulator_with_profile(profile: DeviceProfile) -> Self {
        Self::new(Emulator::new(false), profile, None)
    }

    /// A new emulator that also checks each kernel for data races and for reads of uninitialised memory.
    #[doc = example!("assert_eq!(Matrix::full(&Device::checker(), (3, 3), 2)?.sum()?, 18);")]
    pub fn checker() -> Self {
        Self::new(Emulator::new(true), DeviceProfile::H100, Some(Tier::Baseline))
    }

    fn new(backend: impl Backend + 'static, profile: DeviceProfile, default_tier: Option<Tier>) -> Self {
        let (status_buffer, bytes_in_use, peak_bytes) = Default::default();
        let backend = ManuallyDrop::new(Box::new(backend) as Box<dyn Backend>);
        Self(Arc::new(DeviceState {
            backend,
            profile,
            default_tier,
            process: Process::current(),
            status_buffer,
            bytes_in_use,
            peak_bytes,
        }))
    }

    /// Whether this is a real GPU.
    #[doc = example!("assert!(!Device::emulator().is_gpu());")]
    pub fn is_gpu(&self) -> bool {
        self.0.backend.is_gpu()
    }

    /// The tier that this device selects its kernels from.
    ///
    /// # Errors
    ///
    /// [`Error::BadSetting`] if `WARPMAT_TIER` names no tier that the device has. Matrix products then fail too.
    #[doc = example!("let has_tensor_cores = dev.tier()? >= Tier::Portable;")]
    pub fn tier(&self) -> Result<Tier> {
        let highest = self.get_highest_tier();
        self.0.default_tier.map_or(Ok(highest), |tier| settings::read_tier(tier, highest))
    }

    /// The profile that this device plans for, capped at its [`tier`](Self::tier). A plain emulator's is an H100's.
    ///
    /// # Errors
    ///
    /// As [`tier`](Self::tier).
    #[doc = example!("println!(\"{:?}\", dev.profile()?);")]
    pub fn profile(&self) -> Result<DeviceProfile> {
        Ok(self.0.profile.capped_at(self.tier()?))
    }

    /// The names that [`Matrix::matmul_with`](crate::Matrix::matmul_with) takes on this device, whatever its tier.
    #[doc = example!(r#"assert!(dev.matmul_kernels::<f32>().contains(&"fma_64x64"));"#)]
    pub fn matmul_kernels<T: MatmulElement>(&self) -> Vec<&'static str> {
        T::TABLE.iter().filter(|kernel| kernel.tier <= self.get_highest_tier()).map(|kernel| kernel.name).collect()
    }

    /// Waits until all queued work is done.
    ///
    /// # Errors
    ///
    /// Some of that work failed.
    #[doc = example_on_a!("let b = a.transpose()?; // Queued.", "dev.synchronize()?; // Done.")]
    pub fn synchronize(&self) -> Result<()> {
        self.call_backend("synchronize", |backend| backend.synchronize())
    }

    /// How much of the device's memory is in use.
    ///
    /// ```
    /// let dev = warpmat::Device::emulator();
    /// drop(warpmat::Matrix::<f64>::zeros(&dev, (10, 10))?);
    /// assert_eq!((dev.memory_use().current, dev.memory_use().peak), (0, 800));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn memory_use(&self) -> MemoryUse {
        MemoryUse { current: self.0.bytes_in_use.load(Relaxed), peak: self.0.peak_bytes.load(Relaxed) }
    }

    /// Synchronises the device, and releases its cached free memory to the driver, so that another library or process
    /// can allocate it.
    ///
    /// # Errors
    ///
    /// As [`synchronize`](Self::synchronize).
    #[doc = example!("drop(Matrix::<f32>::zeros(&dev, (999, 999))?);", "dev.release_unused_memory()?;")]
    pub fn release_unused_memory(&self) -> Result<()> {
        self.call_backend("release_unused_memory", |backend| backend.release_unused())
    }

    /// Resets [`MemoryUse::peak`] to the current use.
    #[doc = example!("let dev = Device::emulator();", "drop(Matrix::<i32>::zeros(&dev, (9, 9))?);", "dev.reset_peak_memory();", "assert_eq!(dev.memory_use().peak, 0);")]
    pub fn reset_peak_memory(&self) {
        self.0.peak_bytes.store(self.0.bytes_in_use.load(Relaxed), Relaxed);
    }

    pub(crate) fn get_highest_tier(&self) -> Tier {
        self.0.profile.tier
    }

    /// Its profile, with the highest tier that it can run.
    pub(crate) fn get_full_profile(&self) -> &DeviceProfile {
        &self.0.profile
    }

    /// The backend, or an error in a forked child.
    #[inline]
    pub(crate) fn get_backend(&self) -> Result<&dyn Backend, Failure> {
        if self.0.process.is_current() { Ok(&**self.0.backend) } else { Err(Failure::Forked) }
    }

    /// The result of `call`, with a failure attributed to `operation`.
    pub(crate) fn call_backend<'a, T>(
        &'a self,
        operation: &'static str,
        call: impl FnOnce(&'a dyn Backend) -> Result<T, Failure>,
    ) -> Result<T> {
        self.get_backend().and_then(call).map_err(|failure| failure.into_error(operation, self))
    }

    #[inline]
    pub(crate) fn check_same(&self, operation: &'static str, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.create_mismatch_error(operation, other)) }
    }

    #[cold]
    fn create_mismatch_error(&self, operation: &'static str, other: &Self) -> Error {
        Error::DeviceMismatch { operation, left: self.to_string(), right: other.to_string() }
    }

    #[inline]
    pub(crate) fn record_allocation(&self, bytes: usize) {
        self.0.peak_bytes.fetch_max(self.0.bytes_in_use.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    #[inline]
    pub(crate) fn record_free(&self, bytes: usize) {
        self.0.bytes_in_use.fetch_sub(bytes, Relaxed);
    }

    /// Locks the backend's status buffer, and returns the guard and the buffer's address.
    pub(crate) fn lock_status_buffer(&self, operation: &'static str) -> Result<(MutexGuard<'_, ()>, usize)> {
        let address = self.call_backend(operation, |backend| Ok(backend.status_buffer()))?;
        Ok((self.0.status_buffer.lock().unwrap_or_else(PoisonError::into_inner), address))
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.backend.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
