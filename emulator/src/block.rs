//! The block scheduler: runs each thread until it waits, and releases the threads of a barrier once all have arrived.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use crate::allocation::Allocation;
use crate::config::{Config, WARP_SIZE, WARPGROUP_SIZE};
use crate::copies;
use crate::error::{Action, ConflictingAccess, Error, Fault, Line, Problem};
use crate::lane::Lane;
use crate::observer::{Diagnostic, Observer};
use crate::thread::{self, Block, State};

thread_local! {
    /// This worker's coroutines, one per GPU thread. Between two blocks, all are in `State::Finished`.
    static LANES: RefCell<Vec<Lane>> = const { RefCell::new(Vec::new()) };
}

/// A diagnostic, the rank of the faulting thread, and its source location.
struct ThreadFault(Diagnostic, usize, Option<Line>);

/// A launch that is ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub name: &'static str,
    pub config: Config,
    pub kernel: &'a (dyn Fn() + Sync),
}

/// How the threads of a block are scheduled.
#[derive(Clone, Copy)]
pub(crate) struct Policy<'a> {
    /// Whether they run from the highest rank to the lowest, and take turns at each atomic access.
    pub is_reversed: bool,
    /// Whether to abandon a block in which threads have polled for this many rounds.
    pub should_cancel: &'a dyn Fn(u64) -> bool,
}

impl Policy<'_> {
    /// The lowest rank first, until the block ends.
    pub const IN_ORDER: Self = Self { is_reversed: false, should_cancel: &|_| false };

    /// The indices under `len`, in the order in which they run.
    #[inline(always)]
    fn order_indices(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len).map(move |index| if self.is_reversed { len - 1 - index } else { index })
    }
}

/// How a block ended without an error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Finished,
    /// See [`Policy::should_cancel`].
    Cancelled,
}

/// Runs the block with the linear index `block_index`.
pub(crate) fn run(
    Task { name, config, kernel }: Task<'_>,
    block_index: u64,
    observers: &[RefCell<Box<dyn Observer>>],
    policy: Policy<'_>,
) -> Result<Outcome, Error> {
    let shared = Allocation::new(config.shared_bytes).ok_or_else(|| Error::Resources("shared memory".into()))?;
    let (position, shared_address) = (config.grid.position(block_index), shared.address());
    let (copies, exchange_buffers, mbarrier_waits, diagnostic, is_pure) = Default::default();
    let thread_count = config.block.count() as usize;
    let is_strict = observers.iter().any(|observer| observer.borrow().rejects_divergence());
    let block = Block {
        kernel,
        config,
        position,
        shared_address,
        copies,
        exchange_buffers,
        mbarrier_waits,
        diagnostic,
        interleaves_atomics: policy.is_reversed,
        is_pure,
        branch_paths: vec![Cell::new(0); if is_strict { thread_count } else { 0 }],
        observers,
    };
    block.notify_observers(|observer| observer.on_block_start(block_index, shared_address));

    let mut lanes = LANES.take();
    for rank in lanes.len()..thread_count {
        lanes.push(Lane::new(rank).map_err(|error| Error::Resources(error.to_string()))?);
    }
    let outcome = run_block(&block, &mut lanes[..thread_count], policy);
    let outcome = outcome.map_err(|ThreadFault((problem, other), rank, line)| {
        // Safe code may have lent its stack to another thread. A panic has unwound it, but a fault has not.
        if block.is_pure.get() && !matches!(problem, Problem::Panic(_)) {
            std::mem::forget(lanes.swap_remove(rank));
        }
        let thread = config.block.position(rank as u64);
        Box::new(Fault { kernel: name, block: position, thread, problem, line, other })
    })?;
    // Otherwise threads are unfinished, so their lanes are dropped.
    if outcome == Outcome::Finished {
        LANES.set(lanes);
    }
    Ok(outcome)
}

fn run_block(block: &Block<'_>, lanes: &mut [Lane], policy: Policy<'_>) -> Result<Outcome, ThreadFault> {
    release_lanes(lanes);
    let mut poll_round_count = 0;
    loop {
        for index in policy.order_indices(lanes.len().div_ceil(WARP_SIZE)) {
            let end = lanes.len().min((index + 1) * WARP_SIZE);
            run_warp(block, index, &mut lanes[index * WARP_SIZE..end], policy)?;
        }
        let is_waiting = |lane: &Lane| matches!(lane.state, State::AtMbarrier | State::AtWarpgroup | State::Polling);
        if let Some(waiter) = lanes.iter().position(is_waiting) {
            lanes.chunks_mut(WARPGROUP_SIZE).filter(|group| has_converged(group)).for_each(release_lanes);
            // Copies complete as late as possible, so a kernel that does not wait for one reads poison.
            let can_progress = lanes.iter().any(|lane| lane.can_run(block)) || copies::complete_oldest(block);
            if find_in_state(lanes, State::Polling).is_some() {
                poll_round_count += 1;
                if (policy.should_cancel)(poll_round_count) {
                    return Ok(Outcome::Cancelled);
                }
                lanes.iter_mut().filter(|lane| lane.state == State::Polling).for_each(|lane| lane.state = State::Ready);
            } else if !can_progress {
                let incomplete = lanes.chunks(WARPGROUP_SIZE).find_map(|group| diagnose_warpgroup(block, group));
                return Err(incomplete.unwrap_or_else(|| lanes[waiter].make_fault((Problem::Deadlock, None))));
            }
            continue;
        }
        let Some(waiter) = find_in_state(lanes, State::AtBarrier) else { return Ok(Outcome::Finished) };
        if let Some(missing) = find_in_state(lanes, State::Finished) {
            return Err(missing.make_fault((Problem::MissedBarrier, waiter.as_conflicting_access(block))));
        }
        if let Some(divergent) = find_divergent(block, lanes) {
            return Err(divergent.make_fault((Problem::OtherBarrier, waiter.as_conflicting_access(block))));
        }
        block.notify_observers(|observer| observer.on_block_barrier());
        release_lanes(lanes);
    }
}

/// The first of `lanes` that waits at another line or in another branch than `lanes[0]`, if an observer rejects that.
#[inline]
fn find_divergent<'a>(block: &Block<'_>, lanes: &'a [Lane]) -> Option<&'a Lane> {
    let expected = (lanes[0].line, block.branch_paths.get(lanes[0].rank)?);
    lanes.iter().find(|lane| (lane.line, &block.branch_paths[lane.rank]) != expected)
}

/// Whether all threads of a full warpgroup wait at one warpgroup instruction.
fn has_converged(group: &[Lane]) -> bool {
    group.len() == WARPGROUP_SIZE
        && group.iter().all(|lane| lane.state == State::AtWarpgroup && lane.line == group[0].line)
}

/// The fault of a warpgroup that cannot progress, if some of its threads wait at a warpgroup instruction.
fn diagnose_warpgroup(block: &Block<'_>, group: &[Lane]) -> Option<ThreadFault> {
    let waiter = find_in_state(group, State::AtWarpgroup)?;
    let missing = group.iter().find(|lane| (lane.state, lane.line) != (waiter.state, waiter.line));
    Some(waiter.make_fault((Problem::IncompleteWarpgroup, missing.and_then(|lane| lane.as_conflicting_access(block)))))
}

/// Runs a warp until it finishes or waits for another warp.
fn run_warp(block: &Block<'_>, warp_index: usize, warp: &mut [Lane], policy: Policy<'_>) -> Result<(), ThreadFault> {
    loop {
        run_lanes(block, warp, policy)?;
        let is_uniform = warp.iter().all(|lane| lane.state == warp[0].state);
        // If all lanes are in the same state, it is enough to inspect lane 0.
        let representatives = if is_uniform { &warp[..1] } else { &*warp };
        // A lane yields in `State::Ready` only when an observer returns `Flow::Yield`.
        let is_paused = find_in_state(representatives, State::Ready).is_some();
        if !is_paused && representatives.iter().any(|lane| matches!(lane.state, State::AtMbarrier | State::Polling)) {
            return Ok(());
        }
        block.notify_observers(|observer| observer.on_warp_stop(warp_index));
        if is_paused {
            continue;
        }
        let is_waiting = |lane: &&Lane| matches!(lane.state, State::AtWarpExchange | State::AtWarpBarrier);
        let Some(first) = representatives.iter().find(is_waiting) else { return Ok(()) };
        let missing =
            if is_uniform { find_divergent(block, warp) } else { warp.iter().find(|lane| lane.state != first.state) };
        if warp.len() < WARP_SIZE || missing.is_some() {
            return Err(
                first.make_fault((Problem::IncompleteWarp, missing.and_then(|lane| lane.as_conflicting_access(block))))
            );
        }
        if first.state == State::AtWarpBarrier {
            block.notify_observers(|observer| observer.on_warp_barrier(warp_index));
        }
        release_lanes(warp);
    }
}

/// Resumes each runnable lane until it waits again.
fn run_lanes(block: &Block<'_>, warp: &mut [Lane], policy: Policy<'_>) -> Result<(), ThreadFault> {
    for observer in block.observers {
        let mut observer = observer.borrow_mut();
        let mut lanes = warp.iter().filter(|lane| lane.can_run(block));
        lanes.try_for_each(|lane| observer.on_thread_resume().map_err(|diagnostic| lane.make_fault(diagnostic)))?;
    }
    let mut running_rank = 0;
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        policy.order_indices(warp.len()).find_map(|index| {
            let lane = Some(&mut warp[index]).filter(|lane| lane.can_run(block))?;
            running_rank = lane.rank;
            // SAFETY: `run` drops the lanes unless their threads have all finished.
            unsafe { lane.resume(block) };
            (lane.state == State::Faulted)
                .then(|| lane.make_fault(block.diagnostic.take().expect("a faulted thread stores its diagnostic")))
        })
    }));
    thread::clear_current();
    let fault_from_panic =
        |payload: Box<_>| Some(ThreadFault((Problem::Panic(panic_message(&*payload)), None), running_rank, None));
    result.unwrap_or_else(fault_from_panic).map_or(Ok(()), Err)
}

fn find_in_state(lanes: &[Lane], state: State) -> Option<&Lane> {
    lanes.iter().find(|lane| lane.state == state)
}

fn release_lanes(lanes: &mut [Lane]) {
    lanes.iter_mut().for_each(|lane| lane.state = State::Ready);
}

impl Lane {
    fn make_fault(&self, diagnostic: Diagnostic) -> ThreadFault {
        ThreadFault(diagnostic, self.rank, self.line)
    }

    fn as_conflicting_access(&self, block: &Block<'_>) -> Option<ConflictingAccess> {
        let thread = block.config.block.position(self.rank as u64);
        self.line.map(|line| ConflictingAccess { block: block.position, thread, action: Action::Wait, line })
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    text.unwrap_or("no message").to_owned()
}
