//! Runs a GPU kernel on the CPU.
//!
//! Each GPU thread is a coroutine. It runs until it reaches a barrier or a shuffle, and is resumed when all
//! participating threads have arrived. Blocks are independent, so they run in parallel. The emulator is independent of
//! matrices: a kernel is a closure that calls the functions of this crate's modules.
//!
//! ```
//! use std::sync::atomic::{AtomicU32, Ordering};
//! use warpmat_emulator::{Arch, Config, Dim3, launch, thread};
//!
//! let config = Config { grid: Dim3::new(3, 1, 1), block: Dim3::new(32, 1, 1), shared_bytes: 0, arch: Arch::Sm75 };
//! let arrivals = AtomicU32::new(0);
//! let kernel = || {
//!     thread::barrier();
//!     arrivals.fetch_add(1, Ordering::Relaxed);
//! };
//! // SAFETY: the kernel shares nothing from its stack, and uses no address.
//! unsafe { launch("count", config, &kernel) }?;
//! assert_eq!(arrivals.into_inner(), 96);
//! # Ok::<(), warpmat_emulator::Error>(())
//! ```

mod access;
mod allocation;
pub mod atomic;
mod block;
pub mod branch;
mod byte_mask;
mod check;
mod config;
pub mod copies;
mod copy_queue;
mod error;
pub mod host_memory;
mod instrument;
mod lane;
pub mod mbarrier;
pub mod memory;
mod observed_launch;
mod observer;
mod plain_launch;
pub mod process;
pub mod profile;
mod stack;
mod stack_overflow;
mod storage;
pub mod thread;
mod watched;
mod workers;

pub use config::{Arch, Config, Dim3, WARP_SIZE, WARPGROUP_SIZE};
pub use error::{Action, ConflictingAccess, Element, Error, Fault, Line, MAX_STEPS, Problem, Space};
pub use profile::profile;

use self::block::Task;

/// Calls `kernel` once for each thread of the grid, and returns when all have finished.
///
/// # Errors
///
/// A launch that a GPU would reject is rejected here too. If threads fault, the error is that of the lowest block
/// index, so it is deterministic. The other threads of that block stop without running destructors, as on a GPU.
///
/// # Safety
///
/// - A thread can be stopped at any point, and its stack is then unmapped without unwinding. So `kernel` must not
///   depend on its destructors for memory safety, as `std::thread::scope` and a pinned local variable do.
/// - Memory that `kernel` accesses through an address stays allocated until this returns.
/// - Nothing that refers to a block's shared memory is used after that block has ended.
pub unsafe fn launch(name: &'static str, config: Config, kernel: &(dyn Fn() + Sync)) -> Result<(), Error> {
    run(name, config, kernel, false)
}

/// As [`launch`], but it also detects data races, uninitialised reads, non-termination, and results that depend on the
/// order of threads. See [`Problem`].
///
/// Global memory must come from [`Allocation::watched`](memory::Allocation::watched). The result is that of running the
/// blocks sequentially, so even a kernel that races is deterministic. A thread may run several times, with that memory
/// restored in between: any other side effect of `kernel` is repeated.
///
/// # Errors
///
/// As [`launch`].
///
/// # Safety
///
/// As [`launch`].
pub unsafe fn check(name: &'static str, config: Config, kernel: &(dyn Fn() + Sync)) -> Result<(), Error> {
    run(name, config, kernel, true)
}

fn run(name: &'static str, config: Config, kernel: &(dyn Fn() + Sync), is_checked: bool) -> Result<(), Error> {
    if let Some(limit) = config.broken_limit() {
        return Err(Error::Refused { kernel: name, config, limit });
    }
    let (task, is_profiled) = (Task { name, config, kernel }, profile::is_enabled());
    if !is_checked && !is_profiled {
        return workers::run(|| plain_launch::run(task));
    }
    let profile = workers::run(|| instrument::with_observers(|| observed_launch::run(task, is_checked, is_profiled)))?;
    profile.into_iter().for_each(profile::record_profile);
    Ok(())
}
