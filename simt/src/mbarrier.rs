//! A split arrive/wait barrier, which synchronises producers and consumers without a block-wide barrier.

use crate::Shared;
use crate::sys::pipeline;

/// A barrier in shared memory. Needs `arch = "sm_90"`.
///
/// Arriving and waiting are separate, so one side can run ahead. A *phase* completes when the expected number of
/// threads have arrived and all expected transaction bytes have been copied; the next then begins. The phase parity
/// alternates between even and odd.
#[derive(Clone, Copy, Debug)]
pub struct Mbarrier(Shared<i64>);

impl Mbarrier {
    /// The barrier that is kept in `slots[index]`.
    #[inline(always)]
    #[track_caller]
    pub fn at(slots: Shared<i64>, index: usize) -> Self {
        Self(slots.skip(index))
    }

    /// Called by one thread, before a `sync_threads`. Each phase expects `arrivals`. The first is even.
    ///
    /// The slot then belongs to the barrier until the kernel ends: it may be neither written nor initialised again.
    #[inline(always)]
    #[track_caller]
    pub fn init(self, arrivals: usize) {
        // SAFETY: launch contract 2.
        unsafe { pipeline::mbarrier_init(self.address(), arrivals as u32) }
        pipeline::bulk_fence(); // Bulk copies count their bytes at the barrier, so they must see it.
    }

    /// Counts one arrival. Threads that wait for this phase then see this thread's earlier writes.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(self) {
        // SAFETY: launch contract 2.
        unsafe { pipeline::mbarrier_arrive(self.address()) }
    }

    /// Arrives, and adds `bytes` to the transaction count (`expect_tx`): the phase completes only after [bulk
    /// copies](crate::copy::bulk) of that total size.
    #[inline(always)]
    #[track_caller]
    pub fn arrive_expecting(self, bytes: usize) {
        // SAFETY: launch contract 2.
        unsafe { pipeline::mbarrier_arrive_expecting(self.address(), bytes as u32) }
    }

    /// Waits for the latest phase whose parity is `odd` to complete. On a new barrier, `wait(true)` returns at once.
    #[inline(always)]
    #[track_caller]
    pub fn wait(self, odd: bool) {
        // SAFETY: launch contract 2.
        unsafe { pipeline::mbarrier_wait(self.address(), odd) }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn address(self) -> usize {
        self.0.checked_address(0, 1)
    }
}
