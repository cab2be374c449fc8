//! Atomic accesses and fences.
//!
//! A block's threads are coroutines, so one that spins on a value must yield to the thread that will change it. An
//! atomic access that leaves memory unchanged is a *poll*, and a thread yields after every few.

use std::panic::Location;
use std::sync::atomic::{self, Ordering};

use crate::access::AccessLocation;
use crate::error::{Action, Space};
use crate::instrument::observe_access;
use crate::observer::AtomicEvent;
pub use crate::observer::Scope;
use crate::storage;
use crate::thread::{self, State, with_current};

/// The polls that a thread makes before it yields.
const POLLS_PER_YIELD: u32 = 8;

/// A location of 4 or 8 bytes that is accessed atomically. Its value is in the low bytes of a `u64`.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    space: Space,
    location: AccessLocation,
    bytes: usize,
}

impl Atomic {
    /// The `bytes` at `location`. An access faults unless the address is a multiple of `bytes`.
    ///
    /// # Panics
    ///
    /// Unless `bytes` is 4 or 8.
    ///
    /// # Safety
    ///
    /// The bytes lie inside an [`Allocation`](crate::memory::Allocation), which is live at each access.
    #[inline]
    pub unsafe fn new(space: Space, location: impl Into<AccessLocation>, bytes: usize) -> Self {
        assert!(matches!(bytes, 4 | 8), "an atomic access has 4 or 8 bytes, not {bytes}");
        Self { space, location: location.into(), bytes }
    }

    /// Reads the value. With `acquires`, the thread then sees all accesses before the release that stored it.
    #[track_caller]
    pub fn load(self, acquires: bool) -> u64 {
        self.access(Action::AtomicLoad, acquires, &|_| None)
    }

    /// Writes `value`. With `releases`, a thread that acquires it sees this thread's earlier accesses.
    #[track_caller]
    pub fn store(self, value: u64, releases: bool) {
        self.access(Action::AtomicStore, releases, &|_| Some(value));
    }

    /// A relaxed read-modify-write: replaces the value with `change(value)` unless that is `None`, and returns the
    /// previous value. `change` may be called several times.
    #[track_caller]
    pub fn update(self, change: &dyn Fn(u64) -> Option<u64>) -> u64 {
        self.access(Action::Atomic, false, change)
    }

    #[track_caller]
    fn access(self, action: Action, is_ordered: bool, change: &dyn Fn(u64) -> Option<u64>) -> u64 {
        let (line, address) = (Location::caller(), self.location.address);
        observe_access(action, self.space, self.location, self.bytes);
        thread::check_stack_depth(); // An 8-byte access takes a lock.
        // SAFETY: guaranteed by the caller of `new`, and the alignment was checked.
        let previous = unsafe { storage::update_atomically(address, self.bytes, change) };
        let next = change(previous);
        with_current(|thread| {
            let action = if next.is_some() { action } else { Action::AtomicLoad };
            let event = AtomicEvent { address, action, is_ordered };
            thread.block.notify_observers(|observer| observer.on_atomic(thread.rank, event));
            thread.poll_count.update(|count| count + u32::from(next.is_none_or(|next| next == previous)));
            if thread.poll_count.get() == POLLS_PER_YIELD || thread.block.interleaves_atomics {
                thread.poll_count.set(0);
                thread.wait(State::Polling, line);
            }
        });
        previous
    }
}

/// An acquire-release fence: orders this thread's earlier accesses before its later ones, for the threads of `scope`.
#[track_caller]
pub fn fence(scope: Scope) {
    thread::check_stack_depth(); // The observers allocate.
    atomic::fence(Ordering::SeqCst);
    with_current(|thread| thread.block.notify_observers(|observer| observer.on_fence(thread.rank, scope)));
}
