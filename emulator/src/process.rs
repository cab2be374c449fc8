//! State that must not cross a `fork`.
//!
//! A child process inherits its parent's memory, but none of the other threads. So an inherited thread pool has no
//! workers, and an inherited lock may be held by a thread that does not exist.

use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Grows in the child of each `fork`. Unlike the process ID, reading it takes no system call.
static FORK_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Identifies a process among its forked descendants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(usize);

impl Process {
    /// The calling process.
    pub fn current() -> Self {
        // Not a `Once`, which a fork could leave locked. A handler that is registered twice does no harm.
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        if !IS_REGISTERED.load(Acquire) {
            IS_REGISTERED.store(register_fork_handler(), Release);
        }
        Self(FORK_COUNT.load(Relaxed))
    }

    /// Whether the caller is this process, and not a forked descendant.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORK_COUNT.load(Relaxed)
    }
}

#[cfg(unix)]
fn register_fork_handler() -> bool {
    extern "C" fn count_fork() {
        FORK_COUNT.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::pthread_atfork(None, None, Some(count_fork)) == 0 }
}

#[cfg(not(unix))]
fn register_fork_handler() -> bool {
    true
}

/// A `LazyLock` for a static that each forked child initialises again. The parent's value is never dropped.
pub struct PerProcess<T> {
    slot: AtomicPtr<(Process, OnceLock<T>)>,
    initialize: fn() -> T,
    /// Gives this type the `Send` and `Sync` bounds of the cell that it points to.
    value: PhantomData<OnceLock<T>>,
}

impl<T> PerProcess<T> {
    /// Each process calls `initialize` on its first access.
    pub const fn new(initialize: fn() -> T) -> Self {
        Self { slot: AtomicPtr::new(ptr::null_mut()), initialize, value: PhantomData }
    }

    /// The value of the calling process.
    pub fn get(&self) -> &T {
        loop {
            let previous = self.slot.load(Acquire);
            // SAFETY: a published slot is never freed.
            if let Some((process, value)) = unsafe { previous.as_ref() }
                && process.is_current()
            {
                return value.get_or_init(self.initialize);
            }
            let slot = Box::into_raw(Box::new((Process::current(), OnceLock::new())));
            if self.slot.compare_exchange(previous, slot, AcqRel, Acquire).is_err() {
                // SAFETY: another thread published its slot first, so this one is still private.
                drop(unsafe { Box::from_raw(slot) });
            }
        }
    }
}
