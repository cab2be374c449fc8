//! Asynchronous copies from global to shared memory.
//!
//! A copy fills its target with poison when it is issued, and completes only when it is waited for. So a kernel that
//! reads a tile too early, or refills it too early, gets visibly wrong results.

use std::collections::VecDeque;

use crate::copy_queue::TrackedCopies;
pub use crate::copy_queue::Transfer;
use crate::error::{Action, Space};
use crate::instrument::observe_access;
use crate::mbarrier;
use crate::storage::{self, POISON};
use crate::thread::{Block, with_current};

impl Transfer {
    #[track_caller]
    unsafe fn start(self) {
        observe_access(Action::Copy, Space::Shared, self.target.into(), self.bytes);
        if let Some(source) = self.source {
            observe_access(Action::Read, Space::Global, source.into(), self.bytes);
        }
        // SAFETY: the caller guarantees that `target` is valid.
        unsafe { self.write(|_| POISON) }
    }

    /// Performs the copy, which must have been started.
    fn complete(self, block: &Block<'_>, mbarrier: Option<usize>) {
        block.notify_observers(|observer| observer.on_copy_complete(self.target..self.target + self.bytes, mbarrier));
        // SAFETY: the caller of `start` guaranteed that `source` and `target` are valid.
        unsafe { self.write(|offset| self.source.map_or(0, |source| storage::read_words::<1>(source + offset)[0])) }
    }

    unsafe fn write(self, word_at: impl Fn(usize) -> u32) {
        for offset in (0..self.bytes).step_by(4) {
            // SAFETY: the caller guarantees that `target` is valid.
            unsafe { storage::write_words(self.target + offset, [word_at(offset)]) };
        }
    }
}

/// Completes the oldest copies of `block` that an mbarrier tracks. Returns `false` if there are none.
pub(crate) fn complete_oldest(block: &Block<'_>) -> bool {
    let Some(TrackedCopies { transfers, barrier, arrivals, bytes }) = block.copies.borrow_mut().tracked.pop_front()
    else {
        return false;
    };
    transfers.into_iter().for_each(|transfer| transfer.complete(block, Some(barrier)));
    // SAFETY: the caller that issued the copies guaranteed that `barrier` is valid.
    unsafe { mbarrier::update_counts(block, barrier, arrivals, -(bytes as i32)) };
    true
}

fn with_thread_queue(action: impl FnOnce(&mut VecDeque<Option<Transfer>>)) {
    with_current(|thread| {
        let queues = &mut thread.block.copies.borrow_mut().groups;
        if queues.len() <= thread.rank {
            queues.resize(thread.rank + 1, VecDeque::new());
        }
        action(&mut queues[thread.rank]);
    });
}

/// Starts a copy whose bytes count towards the mbarrier at `barrier` on completion.
///
/// # Safety
///
/// The source, the target and the barrier lie in live allocations, until the kernel ends.
#[track_caller]
pub unsafe fn start_bulk(transfer: Transfer, barrier: usize) {
    // SAFETY: guaranteed by the caller.
    unsafe { transfer.start() };
    let tracked = TrackedCopies { transfers: vec![transfer], barrier, arrivals: 0, bytes: transfer.bytes };
    with_current(|thread| thread.block.copies.borrow_mut().tracked.push_back(tracked));
}

/// Starts a copy in this thread's uncommitted group.
///
/// # Safety
///
/// The source and the target lie in live allocations, until the kernel ends.
#[track_caller]
pub unsafe fn start(transfer: Transfer) {
    // SAFETY: guaranteed by the caller.
    unsafe { transfer.start() };
    with_thread_queue(|queue| queue.push_back(Some(transfer)));
}

/// Arrives at the mbarrier at `barrier` when all the copies that this thread has started have completed.
///
/// # Safety
///
/// The barrier lies in the block's shared memory.
pub unsafe fn arrive_on_landing(barrier: usize) {
    let mut transfers = Vec::new();
    with_thread_queue(|queue| transfers.extend(queue.drain(..).flatten()));
    let tracked = TrackedCopies { transfers, barrier, arrivals: 1, bytes: 0 };
    with_current(|thread| thread.block.copies.borrow_mut().tracked.push_back(tracked));
}

/// Commits this thread's uncommitted copies as one group.
pub fn commit() {
    with_thread_queue(|queue| queue.push_back(None));
}

/// Completes all of this thread's committed groups but the last `pending`.
pub fn wait(pending: usize) {
    with_thread_queue(|queue| {
        for _ in pending..queue.iter().filter(|entry| entry.is_none()).count() {
            while let Some(Some(transfer)) = queue.pop_front() {
                with_current(|thread| transfer.complete(thread.block, None));
            }
        }
    });
}
