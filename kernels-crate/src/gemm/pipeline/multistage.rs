//! A multistage software pipeline: `cp.async` fills a circular buffer in shared memory while the block computes.

use warpmat_simt::{copy, thread};

/// Called by the whole block. Pipelines `k_tile_count` K tiles through `STAGES` buffers. Ends with a barrier, so the
/// buffers are free again.
///
/// `issue_copies(k_tile, stage)` starts this thread's copies of a K tile. `compute(stage, step)` is then called for
/// each step.
#[inline(always)]
pub fn run_main_loop<const STAGES: usize>(
    k_tile_count: usize,
    step_count: usize,
    issue_copies: impl Fn(usize, usize),
    mut compute: impl FnMut(usize, usize),
) {
    const { assert!(2 <= STAGES && STAGES <= 3) };
    // Commit a group even past the last K tile, so that waiting with `STAGES - 2` groups pending always completes the
    // current one.
    let fill_stage = |k_tile: usize, stage: usize| {
        if k_tile < k_tile_count {
            issue_copies(k_tile, stage);
        }
        copy::commit();
    };
    for stage in 0..STAGES - 1 {
        fill_stage(stage, stage);
    }

    let (mut read_stage, mut write_stage) = (0, STAGES - 1);
    for k_tile in 0..k_tile_count as u32 {
        match STAGES {
            2 => copy::wait::<0>(),
            _ => copy::wait::<1>(),
        }
        // All threads' copies of this K tile are complete, and all reads of the previous stage are too.
        thread::sync_threads();
        for step in 0..step_count {
            compute(read_stage, step);
            // Issued after the first step: otherwise the tensor cores would idle while the whole block issues copies.
            if step == 0 {
                fill_stage(k_tile as usize + STAGES - 1, write_stage);
            }
        }
        (read_stage, write_stage) = (if read_stage + 1 == STAGES { 0 } else { read_stage + 1 }, read_stage);
    }
    thread::sync_threads();
}
