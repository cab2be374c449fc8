//! The queues that hold a block's asynchronous copies until they complete.

use std::collections::VecDeque;

/// A copy of `bytes` to the shared address `target`: from the global address `source`, or else of zeros.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The destination address, in shared memory.
    pub target: usize,
    /// The source address, in global memory. `None` fills with zeros.
    pub source: Option<usize>,
    /// The size: 4, 8, or a multiple of 16. Both addresses are aligned to this, up to 16.
    pub bytes: usize,
}

/// The incomplete copies of one block.
#[derive(Default)]
pub(crate) struct PendingCopies {
    /// Copies that an mbarrier tracks.
    pub tracked: VecDeque<TrackedCopies>,
    /// Each thread's `cp.async` groups, indexed by rank. `None` marks a commit.
    pub groups: Vec<VecDeque<Option<Transfer>>>,
}

/// Copies, and the arrivals and transaction bytes that their completion signals to `barrier`.
pub(crate) struct TrackedCopies {
    pub transfers: Vec<Transfer>,
    pub barrier: usize,
    pub arrivals: u32,
    pub bytes: usize,
}
