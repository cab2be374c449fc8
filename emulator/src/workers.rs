//! The CPU threads that run blocks.

use std::{panic, thread};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::error::Error;
use crate::process::PerProcess;
use crate::stack_overflow;

/// A worker keeps a stack for each of up to 1,024 threads, at two memory mappings a stack. Linux allows a process
/// 65,530 mappings.
const MAX_WORKERS: usize = 24;

static WORKERS: PerProcess<Result<ThreadPool, ThreadPoolBuildError>> = PerProcess::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_WORKERS))
        .thread_name(|index| format!("warpmat-emulator-{index}"))
        .start_handler(|_| stack_overflow::install_handler())
        .build()
});

/// Runs `work` on a worker, whose parallel iterators use the others. The calling thread does nothing else meanwhile.
pub(crate) fn run<R: Send>(work: impl FnOnce() -> Result<R, Error> + Send) -> Result<R, Error> {
    let workers = WORKERS.get().as_ref().map_err(|error| Error::Resources(error.to_string()))?;
    if rayon::current_thread_index().is_none() {
        return workers.install(work);
    }
    // A thread of the program's own rayon pool would steal that pool's other tasks while it waits, and deadlock if one
    // needs a lock that it holds. So a plain thread waits instead.
    thread::scope(|scope| {
        let waiter = thread::Builder::new().spawn_scoped(scope, || workers.install(work));
        let waiter = waiter.map_err(|error| Error::Resources(error.to_string()))?;
        waiter.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
