//! A warp-specialised pipeline: producer warps fill a circular buffer in shared memory, and consumer warps read it.
//!
//! Producers and consumers synchronise through two mbarriers per stage, *full* and *empty*. So unlike
//! [`multistage`](super::multistage), the main loop needs no block-wide barrier.

use warpmat_simt::wgmma::GROUP_THREADS;
use warpmat_simt::{Mbarrier, Shared, thread, warp};

/// The shared memory for the barriers of one stage.
pub const BARRIER_BYTES: usize = 16;

/// The consumer threads: two warpgroups.
pub const CONSUMER_THREADS: usize = 2 * GROUP_THREADS;
pub const CONSUMER_WARPS: usize = CONSUMER_THREADS / warp::SIZE;

/// The block size: the consumers, followed by one producer warpgroup.
pub const THREADS: usize = CONSUMER_THREADS + GROUP_THREADS;

/// Called by the whole warp. The shuffle tells the compiler that the index is warp-uniform, and so are branches on it.
#[inline(always)]
pub fn uniform_warp_index() -> usize {
    warp::shuffle_from((thread::thread_idx().x / warp::SIZE) as u32, 0) as usize
}

/// One thread's pipeline state: its next stage, and the parity of that stage's mbarrier phase.
pub struct Pipeline {
    stage_count: usize,
    barriers: Shared<i64>,
    stage: u32,
    phase: bool,
}

impl Pipeline {
    /// Called by the whole block, and ends with a barrier. A stage is full once `producer_count` threads have arrived.
    #[inline(always)]
    pub fn new(barriers: Shared<i64>, stage_count: usize, producer_count: usize) -> Self {
        let pipeline = Self { stage_count, barriers, stage: 0, phase: false };
        if thread::thread_idx().x == 0 {
            for stage in 0..stage_count {
                pipeline.full_barrier(stage).init(producer_count);
                pipeline.empty_barrier(stage).init(CONSUMER_THREADS);
            }
        }
        thread::sync_threads();
        pipeline
    }

    /// Waits until the next stage is empty. `fill` issues the copies into it, and arrives on the full barrier it is
    /// passed.
    #[inline(always)]
    pub fn produce(&mut self, fill: impl FnOnce(usize, Mbarrier)) {
        let (stage, phase) = self.advance();
        self.empty_barrier(stage).wait(!phase); // The previous phase; a stage's first use does not block.
        fill(stage, self.full_barrier(stage));
    }

    /// Called by every consumer thread. Waits until the next stage is full, calls `read` on it, and releases it.
    #[inline(always)]
    pub fn consume(&mut self, read: impl FnOnce(usize)) {
        let (stage, phase) = self.advance();
        self.full_barrier(stage).wait(phase);
        read(stage);
        // One arrival per warp after a `warp::sync` would suffice, but compute-sanitizer cannot track that ordering.
        self.empty_barrier(stage).arrive();
    }

    /// Called by a consumer, after its last stage. Waits until all consumers have released that stage.
    #[inline(always)]
    pub fn drain(self) {
        let (last_stage, phase) =
            if self.stage == 0 { (self.stage_count - 1, !self.phase) } else { (self.stage as usize - 1, self.phase) };
        self.empty_barrier(last_stage).wait(phase);
    }

    #[inline(always)]
    fn advance(&mut self) -> (usize, bool) {
        let (stage, phase) = (self.stage, self.phase);
        (self.stage, self.phase) = if stage + 1 == self.stage_count as u32 { (0, !phase) } else { (stage + 1, phase) };
        (stage as usize, phase)
    }

    #[inline(always)]
    fn full_barrier(&self, stage: usize) -> Mbarrier {
        Mbarrier::at(self.barriers, stage)
    }

    #[inline(always)]
    fn empty_barrier(&self, stage: usize) -> Mbarrier {
        Mbarrier::at(self.barriers, self.stage_count + stage)
    }
}
