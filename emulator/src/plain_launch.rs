//! Plain emulation: the blocks of a launch, spread over all workers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use rayon::prelude::*;

use crate::block::{self, Policy, Task};
use crate::error::Error;

/// Each worker takes about this many chunks of consecutive blocks, which balances the load.
const CHUNKS_PER_WORKER: u64 = 16;

/// After a block has failed, another is abandoned once it has polled for this many rounds: it may be waiting for that
/// one.
const POLL_ROUNDS_AFTER_FAILURE: u64 = 1 << 12;

/// Called on a worker. Blocks start in ascending order, as on a GPU, so one may wait for any block before it.
pub(crate) fn run(task: Task<'_>) -> Result<(), Error> {
    let (block_count, worker_count) = (task.config.grid.count(), rayon::current_num_threads() as u64);
    let chunk_len = block_count.div_ceil(worker_count * CHUNKS_PER_WORKER);
    let (next_block, first_failure) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
    let run_chunks = |_| {
        let should_cancel = |round_count| {
            thread::yield_now();
            round_count > POLL_ROUNDS_AFTER_FAILURE && first_failure.load(Relaxed) != u64::MAX
        };
        let policy = Policy { is_reversed: false, should_cancel: &should_cancel };
        let chunks = std::iter::repeat_with(|| next_block.fetch_add(chunk_len, Relaxed));
        let indices = chunks.flat_map(|start| start..start + chunk_len);
        let (index, error) = indices
            .take_while(|&index| index < block_count.min(first_failure.load(Relaxed)))
            .find_map(|index| Some((index, block::run(task, index, &[], policy).err()?)))?;
        first_failure.fetch_min(index, Relaxed);
        Some((index, error))
    };
    let failures = (0..worker_count.min(block_count) as usize).into_par_iter().with_max_len(1).filter_map(run_chunks);
    failures.min_by_key(|&(index, _)| index).map_or(Ok(()), |(_, error)| Err(error))
}
