//! Launching a user's kernel.

mod arguments;

use warpmat_simt::emulator::{Arch, Config};
use warpmat_simt::{Args, Entry, Grid, Kernel};

pub use self::arguments::{Argument, Arguments};
use self::arguments::{Binder, OPERATION, create_launch_error};
#[cfg(doc)]
use crate::Error;
use crate::job::Job;
use crate::{Device, Result, Tier};

impl Device {
    /// Queues a kernel of your own, with a thread for each element of its output.
    ///
    /// The output is the first matrix that is passed mutably. The grid covers it with the kernel's blocks, which are
    /// 16×16 unless `#[kernel(block(..))]` says otherwise. So there may be threads out of bounds, and none run if it is
    /// empty. [`Argument`] says what to pass for each parameter.
    ///
    /// ```
    /// use warpmat::{Device, Matrix};
    /// use warpmat_simt::{ViewMut, kernel, thread};
    ///
    /// #[kernel]
    /// fn number(out: ViewMut<i32>, per_row: i32) {
    ///     let at = thread::index_2d();
    ///     out.set(at.y, at.x, at.y as i32 * per_row + at.x as i32);
    /// }
    ///
    /// let dev = Device::checker();
    /// let mut out = Matrix::zeros(&dev, (2, 3))?;
    /// // SAFETY: each thread writes a distinct element, and `set` checks the bounds.
    /// unsafe { dev.launch(number::kernel(), (&mut out, 10)) }?;
    /// assert_eq!(out.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::DeviceMismatch`] if a matrix is on another device.
    /// - [`Error::CannotLaunch`] if there is no output, a view is transposed, reversed or has a column stride above 1,
    ///   the launch is over a GPU's limits, this GPU lacks the kernel's `arch`, or the kernel was not compiled for a
    ///   GPU.
    /// - [`Error::Emulator`] if the emulator stops the kernel, which may have written part of its output by then.
    ///
    /// # Safety
    ///
    /// The kernel satisfies the [launch contract](warpmat_simt#the-launch-contract) with these arguments: its accesses
    /// stay within its views, it has no data races, and all threads reach each barrier. It does not write through a
    /// `View`, or retain one after it returns.
    ///
    /// Point 1, that the views lie in live memory of this device, holds automatically for each matrix argument, even
    /// one that is dropped before the kernel ends. For a view created from a raw address, the caller must ensure it.
    pub unsafe fn launch<P: Args>(&self, kernel: Kernel<P>, args: impl Arguments<P>) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.bind_and_launch(None, kernel, args) }
    }

    /// As [`launch`](Self::launch), on a grid of your choice. The kernel then needs no output, and an empty grid runs
    /// nothing.
    ///
    /// ```
    /// # use warpmat::{Device, Grid, Matrix};
    /// # use warpmat_simt::{ViewMut, kernel, thread};
    /// #[kernel(block(32))]
    /// fn diagonal(out: ViewMut<f32>) {
    ///     let index = thread::index_2d().x;
    ///     out.set(index, index, 1.0);
    /// }
    ///
    /// let dev = Device::checker();
    /// let mut out = Matrix::zeros(&dev, (40, 40))?;
    /// // SAFETY: each thread writes a distinct element, and `set` checks the bounds.
    /// unsafe { dev.launch_on(Grid::new(2, 1), diagonal::kernel(), (&mut out,)) }?;
    /// assert_eq!(out.sum()?, 40.0);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`launch`](Self::launch).
    ///
    /// # Safety
    ///
    /// As [`launch`](Self::launch).
    pub unsafe fn launch_on<P: Args>(&self, grid: Grid, kernel: Kernel<P>, args: impl Arguments<P>) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.bind_and_launch(Some(grid), kernel, args) }
    }

    unsafe fn bind_and_launch<P: Args>(
        &self,
        grid: Option<Grid>,
        kernel: Kernel<P>,
        args: impl Arguments<P>,
    ) -> Result<()> {
        let entry = kernel.entry();
        let mut binder = Binder::new(self, entry);
        let params = args.bind(&mut binder)?;
        let grid = grid.map_or_else(|| binder.get_output_grid(), Ok)?;
        if grid.is_empty() {
            return Ok(());
        }
        let launch = kernel.on(grid, params);
        check_limits(entry, launch.config())?;
        check_arch(entry, self.get_highest_tier(), self)?;
        // SAFETY: guaranteed by the caller. The matrices are on this device, and are freed in stream order.
        unsafe { Job::new(self, OPERATION).run(&launch) }
    }
}

fn check_arch(entry: &Entry, highest: Tier, device: &Device) -> Result<()> {
    let requirement = match entry.arch {
        arch if arch <= highest.to_arch() => return Ok(()),
        Arch::Sm80 => "8.0 or later and a driver for CUDA 11.5",
        Arch::Sm90 => "9.0 or later and a driver for CUDA 12.4",
        _ => "9.0 exactly and a driver for CUDA 12.4",
    };
    Err(create_launch_error(
        entry,
        format!("{device} lacks its arch, {}, which needs compute capability {requirement}", entry.arch),
    ))
}

/// Names the exceeded launch limit. The driver would only report "invalid argument".
fn check_limits(entry: &Entry, config: Config) -> Result<()> {
    let Some(limit) = config.broken_limit() else { return Ok(()) };
    let Config { grid, block, shared_bytes, .. } = config;
    Err(create_launch_error(
        entry,
        format!("it has {grid} blocks of {block} threads and {shared_bytes} shared bytes, but {limit}"),
    ))
}

#[cfg(test)]
mod tests {
    use warpmat_simt::kernel;

    use super::*;

    #[kernel(arch = "sm_80")]
    fn for_ampere() {}

    #[kernel(arch = "sm_90a")]
    fn for_hopper() {}

    #[test]
    fn kernel_arch_requires_its_tier() {
        let (ampere, hopper, device) = (for_ampere::kernel().entry(), for_hopper::kernel().entry(), Device::emulator());
        let is_supported = |entry| {
            [Tier::Baseline, Tier::Portable, Tier::Sm90, Tier::Hopper]
                .map(|tier| check_arch(entry, tier, &device).is_ok())
        };
        assert_eq!(
            (is_supported(ampere), is_supported(hopper)),
            ([false, true, true, true], [false, false, false, true])
        );
        let message = check_arch(hopper, Tier::Portable, &device).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("cannot launch for_hopper: {device} lacks its arch, sm_90a")),
            "{message}"
        );
    }
}
