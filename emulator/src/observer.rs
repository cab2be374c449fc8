//! The interface through which the machine model reports the events of a launch.
//!
//! An observer sees its blocks one after the other. A `rank` is a thread's linear index in the running block, and an
//! `mbarrier` is an address in that block's shared memory.

use std::any::Any;
use std::ops::Range;

use crate::access::{AccessLocation, Site};
use crate::error::{Action, ConflictingAccess, Problem};

/// A problem, and the conflicting access if there is one.
pub(crate) type Diagnostic = (Problem, Option<ConflictingAccess>);

/// What a thread does once an observer has seen its access.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)] // As wide as a `Box`, so that `on_access` returns in registers.
pub(crate) enum Flow {
    Continue,
    /// It yields to the scheduler, which calls [`Observer::on_warp_stop`] before it resumes the thread.
    Yield,
}

/// The threads that a fence orders accesses for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of the same block.
    Block,
    /// All threads of the GPU.
    Device,
}

/// What an atomic access has done.
#[derive(Clone, Copy)]
pub(crate) struct AtomicEvent {
    pub address: usize,
    /// [`Action::AtomicLoad`] for a compare-and-swap that failed.
    pub action: Action,
    /// Whether it is an acquire load or a release store. If not, it is relaxed.
    pub is_ordered: bool,
}

/// Receives the events of one launch. A method that returns an error faults the thread that caused the event.
pub(crate) trait Observer: Any {
    /// The block with the linear index `block_index` starts, with its shared memory at `shared_address`.
    fn on_block_start(&mut self, block_index: u64, shared_address: usize);

    /// A thread is about to make an aligned access. `is_request` is false for an mbarrier's or a tensor core's access,
    /// which is not a memory instruction of the warp.
    fn on_access(
        &mut self,
        rank: usize,
        site: &Site,
        location: AccessLocation,
        is_request: bool,
    ) -> Result<Flow, Box<Diagnostic>>;

    /// A bounds guard has masked off a thread's access.
    fn on_masked_access(&mut self, _rank: usize, _site: &Site) -> Flow {
        Flow::Continue
    }

    /// The scheduler is about to start or resume a thread.
    fn on_thread_resume(&mut self) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Each lane of a warp has finished, yielded or reached a synchronisation.
    fn on_warp_stop(&mut self, _warp_index: usize) {}

    /// All lanes of a warp have arrived at a warp barrier.
    fn on_warp_barrier(&mut self, _warp_index: usize) {}

    /// All threads of the block have arrived at a barrier.
    fn on_block_barrier(&mut self) {}

    /// Whether it is a fault if threads wait for each other at different source locations, or in different branches.
    fn rejects_divergence(&self) -> bool {
        false
    }

    /// A thread has made the atomic access that [`on_access`](Self::on_access) announced.
    fn on_atomic(&mut self, _rank: usize, _event: AtomicEvent) {}

    /// A thread executes a fence.
    fn on_fence(&mut self, _rank: usize, _scope: Scope) {}

    /// The kernel declares that its results may depend on the order of blocks and threads.
    fn on_order_dependence_allowed(&mut self) {}

    /// A thread is about to print. Returns whether it may.
    fn on_print(&mut self) -> bool {
        true
    }

    /// A thread arrives at `mbarrier`.
    fn on_mbarrier_arrive(&mut self, _rank: usize, _mbarrier: usize) {}

    /// The current phase of `mbarrier` completes.
    fn on_phase_complete(&mut self, _mbarrier: usize) {}

    /// A thread's wait at `mbarrier` ends.
    fn on_phase_acquire(&mut self, _rank: usize, _mbarrier: usize) {}

    /// An asynchronous copy to the shared addresses `target` completes. It becomes visible to the threads that wait at
    /// `mbarrier`, or without one to the issuing thread.
    fn on_copy_complete(&mut self, _target: Range<usize>, _mbarrier: Option<usize>) {}
}
