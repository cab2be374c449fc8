//! Instrumentation of each access: its alignment is checked, and the launch's observers are notified.

use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::access::{AccessLocation, Site};
use crate::error::{Action, Line, Problem, Space};
use crate::observer::{Diagnostic, Flow, Observer};
use crate::thread::{self, State};

/// The number of running launches that have observers. While it is 0, an access skips looking up its own launch's.
static OBSERVED_LAUNCH_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Whether any running launch has observers.
#[inline(always)]
pub(crate) fn is_any_launch_observed() -> bool {
    OBSERVED_LAUNCH_COUNT.load(Relaxed) != 0
}

/// Runs `blocks` with instrumentation enabled.
pub(crate) fn with_observers<R>(blocks: impl FnOnce() -> R) -> R {
    OBSERVED_LAUNCH_COUNT.fetch_add(1, Relaxed);
    let result = blocks();
    OBSERVED_LAUNCH_COUNT.fetch_sub(1, Relaxed);
    result
}

/// Notifies the observers, and faults if the access is invalid. It must be aligned to its size, up to 16 bytes.
#[inline(always)]
#[track_caller]
pub(crate) fn observe_access(action: Action, space: Space, location: AccessLocation, bytes: usize) {
    AccessKind { action, space, bytes: bytes as u32, is_request: true }.observe(location);
}

/// As [`observe_access`], for an mbarrier's or a tensor core's access to shared memory, which is not a warp's request.
#[inline(always)]
#[track_caller]
pub(crate) fn observe_implicit_access(action: Action, address: usize, bytes: usize) {
    AccessKind { action, space: Space::Shared, bytes: bytes as u32, is_request: false }.observe(address.into());
}

/// A kind of access. It fits in a register, because each argument of the slow path raises the caller's inlining cost.
#[derive(Clone, Copy)]
struct AccessKind {
    action: Action,
    space: Space,
    bytes: u32,
    is_request: bool,
}

impl AccessKind {
    #[inline(always)]
    #[track_caller]
    fn observe(self, location: AccessLocation) {
        // One branch tests both conditions, so a launch without observers has almost no overhead.
        if self.misalignment(location) | OBSERVED_LAUNCH_COUNT.load(Relaxed) != 0 {
            self.observe_slow(location);
        }
    }

    /// The address modulo the required alignment.
    #[inline(always)]
    fn misalignment(self, location: AccessLocation) -> usize {
        location.address & (self.bytes.min(16) as usize).saturating_sub(1)
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn observe_slow(self, location: AccessLocation) {
        // This test avoids a division.
        if self.misalignment(location) != 0 {
            check_alignment(self.space, location.address, self.bytes.min(16) as usize);
        }
        thread::check_stack_depth(); // The observers allocate.
        let site =
            Site { line: Location::caller(), space: self.space, action: self.action, bytes: self.bytes as usize };
        notify_observers(site.line, |observer, rank| observer.on_access(rank, &site, location, self.is_request));
    }
}

/// Records that a bounds guard masked off this thread's access, so that the profiler keeps it in lockstep with its
/// warp.
#[inline(always)]
#[track_caller]
pub fn record_masked_access(action: Action, space: Space, bytes: usize) {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn record_slow(action: Action, space: Space, bytes: usize) {
        let site = Site { line: Location::caller(), space, action, bytes };
        notify_observers(site.line, |observer, rank| Ok(observer.on_masked_access(rank, &site)));
    }

    if is_any_launch_observed() {
        record_slow(action, space, bytes);
    }
}

/// Calls `notify` with each observer and the running thread's rank. The thread then faults or yields at `line` if an
/// observer requests it.
#[inline(always)]
fn notify_observers(line: Line, notify: impl Fn(&mut dyn Observer, usize) -> Result<Flow, Box<Diagnostic>>) {
    thread::with_current(|thread| {
        let mut must_yield = false;
        for observer in thread.block.observers {
            // The borrow ends here, before the thread can be suspended.
            let result = notify(&mut **observer.borrow_mut(), thread.rank);
            must_yield |= result.unwrap_or_else(|diagnostic| thread.raise_fault(*diagnostic, line)) == Flow::Yield;
        }
        if must_yield {
            thread.wait(State::Ready, line);
        }
    });
}

/// Faults unless `address` is a multiple of `bytes`.
#[inline]
#[track_caller]
pub fn check_alignment(space: Space, address: usize, bytes: usize) {
    if !address.is_multiple_of(bytes) {
        thread::fault(Problem::Misaligned { space, bytes, excess: address % bytes });
    }
}
