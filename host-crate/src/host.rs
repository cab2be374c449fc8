//! The host side of a transfer: allocating memory, and copying it in parallel. One core reaches a fifth of PCIe
//! bandwidth.

use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};
use warpmat_simt::emulator::host_memory;
use warpmat_simt::emulator::process::PerProcess;

use crate::{Error, Result};

/// The maximum number of threads for one transfer, including the caller's.
pub(crate) const MAX_THREADS: usize = 8;

/// The bytes that one thread copies in the time that it takes to wake another.
const BYTES_PER_THREAD: usize = 512 << 10;

/// Whether a second thread would save time.
///
/// A worker of the program's rayon pool stays single-threaded. While waiting for our pool it would steal the program's
/// other tasks, and run them inside our call with our context current.
pub(crate) fn should_parallelize(bytes: usize) -> bool {
    bytes >= 2 * BYTES_PER_THREAD && rayon::current_thread_index().is_none()
}

/// Calls `work` on each of `chunks`, which total `bytes`, on a thread count that scales with `bytes`. After an error,
/// which it returns, no further chunk is started.
pub(crate) fn parallel_try_for_each<P, E: Send>(
    bytes: usize,
    chunks: impl Iterator<Item = P> + Send,
    work: impl Fn(P) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let state = Mutex::new((chunks, Ok(())));
    let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || match &mut *lock() {
        (chunks, Ok(())) => chunks.next(),
        _ => None,
    };
    let run_worker = || {
        if let error @ Err(_) = std::iter::from_fn(next).try_for_each(&work) {
            lock().1 = error;
        }
    };

    match should_parallelize(bytes).then(get_thread_pool).flatten() {
        Some(pool) => pool.in_place_scope(|scope| {
            let worker_count = bytes / BYTES_PER_THREAD - 1;
            (0..worker_count.min(pool.current_num_threads())).for_each(|_| scope.spawn(|_| run_worker()));
            run_worker();
        }),
        None => run_worker(),
    }
    state.into_inner().unwrap_or_else(PoisonError::into_inner).1
}

/// A private thread pool, so that a transfer does not queue behind the program's work in rayon's global pool.
fn get_thread_pool() -> Option<&'static ThreadPool> {
    static POOL: PerProcess<Option<ThreadPool>> = PerProcess::new(|| {
        let count = thread::available_parallelism().ok()?.get().min(MAX_THREADS) - 1;
        let builder = ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("warpmat copy {index}"));
        (count > 0).then(|| builder.build().ok())?
    });
    POOL.get().as_ref()
}

/// An empty vector with capacity for `len` elements. Its pages are prefaulted, since all are about to be written.
pub(crate) fn allocate_vec<E: Send>(operation: &'static str, len: usize) -> Result<Vec<E>> {
    let bytes = len.saturating_mul(size_of::<E>());
    let reserve = || {
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).ok()?;
        prefault_pages(elements.spare_capacity_mut());
        Some(elements)
    };
    host_memory::take(bytes, reserve).ok_or_else(|| create_out_of_memory_error(operation, bytes))
}

pub(crate) fn create_out_of_memory_error(operation: &'static str, bytes: usize) -> Error {
    Error::OutOfMemory { operation, place: "the host".into(), bytes, free: host_memory::free() }
}

/// The first write to each newly mapped page causes a page fault, which takes longer than filling the page. So this
/// requests huge pages, and populates them in advance on several threads.
#[cfg(target_os = "linux")]
fn prefault_pages<E: Send>(memory: &mut [MaybeUninit<E>]) {
    const HUGE_PAGE: usize = 2 << 20;

    let range = memory.as_mut_ptr_range();
    let start = range.start.expose_provenance().next_multiple_of(HUGE_PAGE);
    let bytes = range.end.addr().saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
    if bytes == 0 {
        return;
    }
    let advise = |address: usize, bytes: usize, advice| {
        // SAFETY: these are whole pages of `memory`, and neither advice changes what they hold.
        match unsafe { libc::madvise(std::ptr::with_exposed_provenance_mut(address), bytes, advice) } {
            0 => Ok(()),
            _ => Err(()),
        }
    };
    // The OS may reject either advice, which affects only performance.
    let _ = advise(start, bytes, libc::MADV_HUGEPAGE);
    let pages = (start..start + bytes).step_by(HUGE_PAGE);
    let _ = parallel_try_for_each(bytes / 4, pages, |page| advise(page, HUGE_PAGE, libc::MADV_POPULATE_WRITE));
}

#[cfg(not(target_os = "linux"))]
fn prefault_pages<E>(_: &mut [MaybeUninit<E>]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chunk_is_processed_once_at_any_thread_count() {
        for bytes in [0, 2 * BYTES_PER_THREAD, usize::MAX] {
            let mut counts = [0; 1000];
            let result: Result<(), ()> = parallel_try_for_each(bytes, counts.iter_mut(), |count| {
                *count += 1;
                Ok(())
            });
            assert_eq!((result, counts), (Ok(()), [1; 1000]));
        }
    }

    #[test]
    fn rayon_worker_does_not_parallelize() {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert!(should_parallelize(usize::MAX) && !pool.install(|| should_parallelize(usize::MAX)));
    }

    #[test]
    fn error_stops_the_iteration() {
        assert_eq!(
            parallel_try_for_each(usize::MAX, 0_u64.., |chunk| if chunk == 50 { Err(chunk) } else { Ok(()) }),
            Err(50)
        );
    }
}
