//! `probe seeded-bugs`: the kernels with seeded bugs, for `sanitizers.py`.
//!
//! | Arguments | Prints, for each kernel in its buggy and fixed versions |
//! |---|---|
//! | `list` | the entry's name |
//! | `check` | `outcome ENTRY PROBLEM` under our checker, where the problem may be `none` |
//! | `gpu ENTRY..` | `outcome ENTRY ended` on the GPU; or `crashed` or `hung`, which ends the program |

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cust::context::CurrentContext;
use cust::memory::{CopyDestination, DeviceBuffer};
use warpmat::{Device, Grid};
use warpmat_sample_kernels::seeded_bugs::{CASES, Case, SHAPE};
use warpmat_simt::ViewMut;
use warpmat_simt::emulator::Error;

/// The time limit to load and run a kernel, under a sanitizer and on a GPU shared with other processes.
const KERNEL_TIMEOUT: Duration = Duration::from_secs(6);

unsafe extern "C" {
    /// Ends the program without the driver's exit handler, which would wait for a kernel that hangs.
    safe fn _exit(status: i32) -> !;
}

pub fn run(args: &[&str]) -> Result<()> {
    match args {
        ["list"] => list_entries().for_each(|(entry, ..)| println!("{entry}")),
        ["check"] => list_entries().try_for_each(|(entry, case, has_bug)| check_entry(entry, case, has_bug))?,
        ["gpu", requested_entries @ ..] => {
            let (_context, device) = (cust::quick_init()?, Device::cuda(0)?);
            println!("device {device}");
            for name in requested_entries {
                let (entry, case, has_bug) =
                    list_entries().find(|(entry, ..)| entry == name).with_context(|| format!("no entry `{name}`"))?;
                launch_entry(&device, entry, case, has_bug)?;
            }
        }
        _ => bail!("expected `list`, `check` or `gpu ENTRY..`"),
    }
    Ok(())
}

/// The fixed kernels, and then the buggy ones.
fn list_entries() -> impl Iterator<Item = (&'static str, &'static Case, bool)> {
    [false, true]
        .into_iter()
        .flat_map(|has_bug| CASES.iter().map(move |case| ((case.kernel)(has_bug).entry().name, case, has_bug)))
}

fn check_entry(entry: &str, case: &Case, has_bug: bool) -> Result<()> {
    let problem = match case.check(has_bug) {
        Ok(()) => "none".into(),
        Err(Error::Fault(fault)) => format!("{:?}", fault.problem),
        Err(error) => bail!(error),
    };
    println!("outcome {entry} {problem}");
    Ok(())
}

fn launch_entry(device: &Device, entry: &'static str, case: &Case, has_bug: bool) -> Result<()> {
    // A dedicated driver allocation, so that a sanitizer knows its bounds and which bytes are initialised.
    let (rows, cols) = SHAPE;
    // SAFETY: the host never reads it.
    let data = unsafe { DeviceBuffer::<u32>::uninitialized(rows * cols) }?;
    data.index(..cols).copy_from(&[0; SHAPE.1])?;
    CurrentContext::synchronize()?;
    // SAFETY: only the launch below accesses the view.
    let view = unsafe { ViewMut::new(data.as_device_ptr().as_raw() as usize, rows, cols, cols) };

    let (_completion_sender, completion_receiver) = mpsc::channel::<()>();
    thread::spawn(move || {
        if completion_receiver.recv_timeout(KERNEL_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            exit_with_outcome(entry, "hung");
        }
    });
    // SAFETY: a kernel with a bug breaks the launch contract on purpose. This process has nothing else on the GPU.
    let launch_result = unsafe { device.launch_on(Grid::new(case.blocks, 1), (case.kernel)(has_bug), (view,)) };
    if let Err(error) = device.synchronize() {
        exit_with_outcome(entry, &format!("crashed {error}"));
    }
    // A fault is sticky, so `synchronize` would have failed too. An error in the launch alone is unrelated to the bug.
    launch_result?;
    println!("outcome {entry} ended");
    Ok(())
}

/// Prints the outcome and exits: the context is unusable after a fault, or while a kernel hangs.
fn exit_with_outcome(entry: &str, outcome: &str) -> ! {
    println!("outcome {entry} {outcome}");
    _exit(1)
}
