//! The record of one access, and the test for a conflict between two.

use super::order::HappensBefore;
use crate::config::WARP_SIZE;
use crate::error::Action;

/// One recorded access. It is 16 bytes, because copying these dominates the checker's run time.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Access {
    /// The block's linear index in the grid.
    pub block: u32,
    pub time: u32,
    /// The index of its source location in `Checker::lines`.
    pub line: u16,
    pub thread: u16,
    /// The vector clock index in [`HappensBefore`]: the thread's rank, or the copy actor of the mbarrier that tracked
    /// this copy.
    pub actor: u16,
    pub action: Action,
    /// Whether it is an asynchronous copy that has not completed.
    pub in_flight: bool,
}

impl Access {
    /// Whether it can be concurrent with other accesses to its location.
    #[inline]
    pub fn is_read_or_atomic(&self) -> bool {
        self.action == Action::Read || self.action.is_atomic()
    }

    /// A copy in flight races with everything.
    #[inline]
    pub fn races_with(&self, later: &Self, order: &HappensBefore) -> bool {
        let commute =
            self.action.is_load() && later.action.is_load() || self.action.is_atomic() && later.action.is_atomic();
        let (actor, thread) = (self.actor.into(), later.thread.into());
        let is_ordered = || match self.block == later.block {
            true => order.precedes(actor, self.time, thread),
            false => order.precedes_from_block(self.block, actor, self.time, thread),
        };
        !commute && (self.in_flight || !is_ordered())
    }

    /// The scope of the synchronisation that orders the two accesses: 0 none, 1 warp, 2 block, 3 grid (the end of the
    /// kernel).
    #[inline]
    pub fn sync_scope(&self, later: &Self, order: &HappensBefore) -> u8 {
        let warp = |access: &Self| usize::from(access.thread) / WARP_SIZE;
        match () {
            () if self.block != later.block => 3,
            () if order.is_before_block_barrier(self.time) => 0,
            () if warp(self) != warp(later) => 2,
            () => u8::from((self.thread, self.action) != (later.thread, later.action)),
        }
    }
}
