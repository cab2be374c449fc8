//! A launch under the checker, the profiler or both. Its result is that of running the blocks in order on one core.
//!
//! The checker may run the kernel several times, and restores global memory in between:
//!
//! 1. *Speculatively*, with a range of blocks on each core. If no range has a fault, prints, uses a global atomic or
//!    conflicts with another range, the sequential run would give the same result.
//! 2. Otherwise in order, which gives the same report every time.
//! 3. If the kernel has used atomics, in reverse order too, with threads taking turns at each atomic. Without atomics
//!    or races, a result cannot depend on order.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use crate::block::{self, Outcome, Policy, Task};
use crate::check::{Checker, Footprint, Snapshot, have_conflict};
use crate::error::{Error, Problem};
use crate::observer::Observer;
use crate::profile::{Profile, Profiler};

/// In reverse order, a block that has polled for this many rounds is taken to wait for a block before it.
const MAX_REVERSED_POLL_ROUNDS: u64 = 1 << 12;

type Observers = [RefCell<Box<dyn Observer>>];

/// Called on a worker, with instrumentation enabled.
pub(crate) fn run(task: Task<'_>, is_checked: bool, is_profiled: bool) -> Result<Option<Profile>, Error> {
    let snapshot = Arc::new(Snapshot::default());
    if is_checked && !is_profiled && run_speculatively(task, &snapshot) {
        return Ok(None);
    }
    let mut observers: Vec<RefCell<Box<dyn Observer>>> = Vec::new();
    if is_checked {
        observers.push(RefCell::new(Box::new(Checker::new(task.config, snapshot.clone(), true))));
    }
    if is_profiled {
        observers.push(RefCell::new(Box::new(Profiler::start(task.name, task.config))));
    }
    for block_index in 0..task.config.grid.count() {
        block::run(task, block_index, &observers, Policy::IN_ORDER)?;
    }
    let profiler = observers.pop_if(|_| is_profiled).map(|observer| observer.into_inner() as Box<dyn Any>);
    let profile = profiler.and_then(|profiler| Some(profiler.downcast::<Profiler>().ok()?.finish()));
    if is_checked && get_checker(&observers).may_depend_on_order() {
        run_reversed(task, &snapshot, &get_checker(&observers))?;
    }
    Ok(profile)
}

fn create_silent_checker(task: Task<'_>, snapshot: &Arc<Snapshot>) -> [RefCell<Box<dyn Observer>>; 1] {
    [RefCell::new(Box::new(Checker::new(task.config, snapshot.clone(), false)))]
}

fn get_checker(observers: &Observers) -> RefMut<'_, Checker> {
    RefMut::map(observers[0].borrow_mut(), |observer| {
        (&mut **observer as &mut dyn Any).downcast_mut().expect("the checker is the first observer")
    })
}

/// Returns whether the launch is complete. If not, memory is as it was.
fn run_speculatively(task: Task<'_>, snapshot: &Arc<Snapshot>) -> bool {
    let block_count = task.config.grid.count();
    let range_len = block_count.div_ceil(rayon::current_num_threads() as u64);
    if range_len == block_count {
        return false;
    }
    let has_failed = AtomicBool::new(false);
    let run_range = |range_index: usize| {
        let (observers, start) = (create_silent_checker(task, snapshot), range_index as u64 * range_len);
        let should_cancel = |_| get_checker(&observers).needs_sequential_run();
        let policy = Policy { is_reversed: false, should_cancel: &should_cancel };
        for block_index in (start..block_count.min(start + range_len)).take_while(|_| !has_failed.load(Relaxed)) {
            if block::run(task, block_index, &observers, policy).is_err() || should_cancel(0) {
                has_failed.store(true, Relaxed);
            }
        }
        get_checker(&observers).take_footprints()
    };
    let ranges = (0..block_count.div_ceil(range_len) as usize).into_par_iter().with_max_len(1);
    let footprints: Vec<Footprint> = ranges.flat_map_iter(run_range).collect();
    let is_complete = !has_failed.into_inner() && !have_conflict(&footprints);
    if !is_complete {
        snapshot.restore(&footprints);
    }
    is_complete
}

/// Runs the launch again in another order, and compares the results with those that `first` has observed.
fn run_reversed(task: Task<'_>, snapshot: &Arc<Snapshot>, first: &Checker) -> Result<(), Error> {
    let results = Snapshot::capture(first.iterate_footprints())
        .ok_or_else(|| Error::Resources("the checker's copy of the results".into()))?;
    snapshot.restore(first.iterate_footprints());
    // A block may wait for those before it, as in a decoupled look-back. Then only the threads can be reversed.
    for reverses_blocks in [true, false] {
        let observers = create_silent_checker(task, snapshot);
        if run_blocks_reversed(task, &observers, reverses_blocks)? == Outcome::Finished {
            return [first, &get_checker(&observers)]
                .into_iter()
                .try_for_each(|checker| Ok(checker.compare_results(task.name, &results)?));
        }
        snapshot.restore(get_checker(&observers).iterate_footprints());
    }
    results.restore(first.iterate_footprints());
    Ok(())
}

fn run_blocks_reversed(task: Task<'_>, observers: &Observers, reverses_blocks: bool) -> Result<Outcome, Error> {
    let should_cancel = |round_count| reverses_blocks && round_count > MAX_REVERSED_POLL_ROUNDS;
    let (policy, block_count) = (Policy { is_reversed: true, should_cancel: &should_cancel }, task.config.grid.count());
    for index in 0..block_count {
        match block::run(task, if reverses_blocks { block_count - 1 - index } else { index }, observers, policy) {
            Ok(Outcome::Finished) => {}
            // Contention repeats a compare-and-swap loop, which can exceed the step limit in a correct kernel.
            Err(Error::Fault(fault)) if matches!(fault.problem, Problem::Endless | Problem::Spins { .. }) => {
                return Ok(Outcome::Cancelled);
            }
            result => return result,
        }
    }
    Ok(Outcome::Finished)
}
