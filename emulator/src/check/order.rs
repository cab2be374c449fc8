//! The *happens-before* relation between accesses: the order that holds on every GPU, not just in this run.
//!
//! A logical clock advances at each synchronisation. An access happens before a thread's next access if a block barrier
//! or a barrier of their common warp lies between them, or if the thread's vector clock, which mbarriers and
//! [atomics](super::release) propagate, covers it.

use super::clock::VectorClock;
use crate::config::WARP_SIZE;

#[derive(Default)]
struct Mbarrier {
    address: usize,
    /// The join of the clocks of all arrivals.
    arrived: VectorClock,
    /// The value of `arrived` when the last phase completed.
    released: VectorClock,
}

#[derive(Default)]
pub(super) struct HappensBefore {
    pub now: u32,
    /// The timestamps of the last block barrier, and of each warp's last warp barrier.
    block_barrier_time: u32,
    warp_barrier_times: Vec<u32>,
    /// Indexed by thread rank. Each stays empty unless the kernel uses mbarriers, fences or acquire loads.
    thread_clocks: Vec<VectorClock>,
    mbarriers: Vec<Mbarrier>,
}

impl HappensBefore {
    pub fn new(thread_count: usize) -> Self {
        Self {
            warp_barrier_times: vec![0; thread_count.div_ceil(WARP_SIZE)],
            thread_clocks: vec![VectorClock::default(); thread_count],
            ..Self::default()
        }
    }

    /// Whether the access of `actor` at `time` happens before the current access of `thread`.
    #[inline]
    pub fn precedes(&self, actor: usize, time: u32, thread: usize) -> bool {
        actor == thread
            || actor < self.thread_clocks.len() && self.is_ordered_by_barrier(actor, time, thread)
            || self.thread_clocks[thread].local.get(actor).is_some_and(|&clock_time| time < clock_time)
    }

    /// As [`precedes`](Self::precedes), for an actor of an earlier `block`.
    #[cold]
    pub fn precedes_from_block(&self, block: u32, actor: usize, time: u32, thread: usize) -> bool {
        let clock = self.thread_clocks[thread].remote.get(block);
        clock.and_then(|clock| clock.get(actor)).is_some_and(|&clock_time| time < clock_time)
    }

    #[inline]
    fn is_ordered_by_barrier(&self, other: usize, time: u32, thread: usize) -> bool {
        time < self.block_barrier_time
            || other / WARP_SIZE == thread / WARP_SIZE && time < self.warp_barrier_times[thread / WARP_SIZE]
    }

    /// Whether `time` is before the last block barrier.
    #[inline]
    pub fn is_before_block_barrier(&self, time: u32) -> bool {
        time < self.block_barrier_time
    }

    pub fn record_block_barrier(&mut self) {
        self.block_barrier_time = self.tick();
        synchronize_clocks(&mut self.thread_clocks);
    }

    pub fn record_warp_barrier(&mut self, warp: usize) {
        self.warp_barrier_times[warp] = self.tick();
        synchronize_clocks(&mut self.thread_clocks[warp * WARP_SIZE..][..WARP_SIZE]);
    }

    /// Everything that happens before the next access of `thread`.
    pub fn capture_clock(&mut self, thread: usize) -> VectorClock {
        let (warp, mut local) = (thread / WARP_SIZE, vec![self.block_barrier_time; self.thread_clocks.len()]);
        let warp_time = self.warp_barrier_times[warp].max(self.block_barrier_time);
        local.iter_mut().skip(warp * WARP_SIZE).take(WARP_SIZE).for_each(|time| *time = warp_time);
        local[thread] = self.tick();
        let mut clock = VectorClock { local, ..VectorClock::default() };
        clock.join(&self.thread_clocks[thread]);
        clock
    }

    pub fn get_clock_mut(&mut self, thread: usize) -> &mut VectorClock {
        &mut self.thread_clocks[thread]
    }

    pub fn arrive(&mut self, thread: usize, mbarrier: usize) {
        let (clock, index) = (self.capture_clock(thread), self.intern_mbarrier(mbarrier));
        self.mbarriers[index].arrived.join(&clock);
    }

    /// The vector clock index of the asynchronous copies that `mbarrier` tracks.
    pub fn copy_actor(&mut self, mbarrier: usize) -> usize {
        self.thread_clocks.len() + self.intern_mbarrier(mbarrier)
    }

    pub fn complete_phase(&mut self, mbarrier: usize) {
        let (index, copy_actor, now) = (self.intern_mbarrier(mbarrier), self.copy_actor(mbarrier), self.tick());
        let Mbarrier { arrived, released, .. } = &mut self.mbarriers[index];
        arrived.local.resize(arrived.local.len().max(copy_actor + 1), 0);
        arrived.local[copy_actor] = now;
        released.clone_from(arrived);
    }

    pub fn acquire_phase(&mut self, thread: usize, mbarrier: usize) {
        let index = self.intern_mbarrier(mbarrier);
        self.thread_clocks[thread].join(&self.mbarriers[index].released);
    }

    fn intern_mbarrier(&mut self, address: usize) -> usize {
        self.mbarriers.iter().position(|entry| entry.address == address).unwrap_or_else(|| {
            self.mbarriers.push(Mbarrier { address, ..Mbarrier::default() });
            self.mbarriers.len() - 1
        })
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }
}

/// Sets each clock of `group` to the join of them all.
fn synchronize_clocks(group: &mut [VectorClock]) {
    let mut joined = VectorClock::default();
    group.iter().for_each(|clock| joined.join(clock));
    if !joined.is_empty() {
        group.iter_mut().for_each(|clock| clock.join(&joined));
    }
}
