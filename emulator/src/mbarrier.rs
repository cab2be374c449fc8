//! The mbarrier: a split arrive/wait barrier in shared memory, which also counts the transaction bytes of copies.
//!
//! A *phase* completes when its pending arrival count and its transaction count are both zero. The next then starts.
//!
//! # Safety
//!
//! In each function, `address` is that of 8 bytes of the running block's shared memory.

use std::panic::Location;

use crate::error::Action;
use crate::instrument::observe_implicit_access;
use crate::storage;
use crate::thread::{self, Block, with_current};

/// The barrier's two words.
struct State {
    odd_phase: bool,
    expected_arrivals: u32,
    pending_arrivals: u32,
    pending_bytes: i32,
}

impl State {
    unsafe fn load(address: usize) -> Self {
        // SAFETY: the module's contract.
        let [counts, bytes] = unsafe { storage::read_words(address) };
        let (expected_arrivals, pending_arrivals) = (counts >> 16 & 0x7fff, counts & 0xffff);
        Self { odd_phase: counts >> 31 == 1, expected_arrivals, pending_arrivals, pending_bytes: bytes as i32 }
    }

    unsafe fn store(self, address: usize) {
        let counts = u32::from(self.odd_phase) << 31 | self.expected_arrivals << 16 | self.pending_arrivals;
        // SAFETY: the module's contract.
        unsafe { storage::write_words(address, [counts, self.pending_bytes as u32]) }
    }
}

/// Initialises the barrier in an even phase. Each phase expects `arrivals`.
///
/// # Safety
///
/// See the module.
#[track_caller]
pub unsafe fn init(address: usize, arrivals: u32) {
    observe_implicit_access(Action::Write, address, 8);
    let state = State { odd_phase: false, expected_arrivals: arrivals, pending_arrivals: arrivals, pending_bytes: 0 };
    // SAFETY: the module's contract.
    unsafe { state.store(address) }
}

/// Adds `bytes` to the phase's transaction count, and then arrives.
///
/// # Safety
///
/// See the module.
#[track_caller]
pub unsafe fn arrive(address: usize, bytes: u32) {
    // Any use of a barrier counts as a read of what `init` wrote.
    observe_implicit_access(Action::Read, address, 8);
    with_current(|thread| {
        thread.block.notify_observers(|observer| observer.on_mbarrier_arrive(thread.rank, address));
        // SAFETY: the module's contract.
        unsafe { update_counts(thread.block, address, 1, bytes as i32) }
    });
}

/// Waits for the latest phase with this `parity` (`true` is odd) to complete. On a new barrier, an odd phase has just
/// completed.
///
/// # Safety
///
/// See the module.
#[track_caller]
pub unsafe fn wait(address: usize, parity: bool) {
    observe_implicit_access(Action::Read, address, 8);
    let line = Location::caller();
    with_current(|thread| {
        // SAFETY: the module's contract.
        if !unsafe { is_phase_complete(address, parity) } {
            let mut mbarrier_waits = thread.block.mbarrier_waits.borrow_mut();
            mbarrier_waits.resize(thread.block.config.block.count() as usize, Default::default());
            mbarrier_waits[thread.rank] = (address, parity);
            drop(mbarrier_waits);
            thread.wait(thread::State::AtMbarrier, line);
        }
        thread.block.notify_observers(|observer| observer.on_phase_acquire(thread.rank, address));
    });
}

/// Whether the phase that thread `rank` waits for has completed.
pub(crate) fn is_wait_complete(block: &Block<'_>, rank: usize) -> bool {
    let (address, parity) = block.mbarrier_waits.borrow()[rank];
    // SAFETY: the caller of `wait` guaranteed that `address` is valid.
    unsafe { is_phase_complete(address, parity) }
}

unsafe fn is_phase_complete(address: usize, parity: bool) -> bool {
    // SAFETY: the module's contract.
    unsafe { State::load(address) }.odd_phase != parity
}

pub(crate) unsafe fn update_counts(block: &Block<'_>, address: usize, arrivals: u32, bytes: i32) {
    // SAFETY: the module's contract.
    let mut state = unsafe { State::load(address) };
    state.pending_arrivals =
        state.pending_arrivals.checked_sub(arrivals).expect("more arrivals than the mbarrier expects");
    state.pending_bytes += bytes;
    if (state.pending_arrivals, state.pending_bytes) == (0, 0) {
        (state.odd_phase, state.pending_arrivals) = (!state.odd_phase, state.expected_arrivals);
        block.notify_observers(|observer| observer.on_phase_complete(address));
    }
    // SAFETY: the module's contract.
    unsafe { state.store(address) }
}
