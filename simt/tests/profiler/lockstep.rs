//! Lanes that ran sequentially are grouped into the requests that a GPU would issue. Each loop iteration accesses its
//! own row, so a lane in the wrong iteration would cost an extra sector.

use warpmat_simt::{Shared, ViewMut, kernel, thread, warp};

use crate::profile_line_counts;

#[kernel(block(40))]
fn two_branches(data: ViewMut<u32>) {
    let rank = thread::rank();
    if rank < 8 {
        data.store(0, rank, 0);
    } else {
        data.store(1, rank, 0);
    }
}

#[test]
fn each_branch_and_each_warp_makes_its_own_request() {
    assert_eq!(profile_line_counts(two_branches::kernel()), [[1, 8, 1], [2, 32, 4]]);
}

#[kernel(block(32))]
fn uneven_loops(data: ViewMut<u32>) {
    let rank = thread::rank();
    for iteration in 0..=rank / 8 {
        data.store(iteration, rank, 0);
    }
    data.store(9, rank, 0);
}

#[test]
fn lanes_that_exit_a_loop_early_reconverge_after_it() {
    assert_eq!(profile_line_counts(uneven_loops::kernel()), [[4, 80, 4 + 3 + 2 + 1], [1, 32, 4]]);
}

#[kernel(block(32))]
fn branch_in_loop(data: ViewMut<u32>) {
    let rank = thread::rank();
    for iteration in 0..6 {
        if (iteration + rank).is_multiple_of(2) {
            data.store(iteration, rank, 0);
        }
        data.load(9, rank);
    }
}

#[test]
fn a_branch_in_a_loop_stays_in_its_iteration() {
    assert_eq!(profile_line_counts(branch_in_loop::kernel()), [[6, 6 * 16, 6 * 4], [6, 6 * 32, 6 * 4]]);
}

#[kernel(block(32))]
fn out_of_bounds_rows(data: ViewMut<u32>) {
    let row = (thread::rank() / 16).wrapping_sub(1);
    for iteration in 0..3 {
        let value = data.get(row.wrapping_add(iteration), thread::rank() % 16);
        data.set(row.wrapping_add(iteration), 16 + thread::rank() % 16, value.unwrap_or(0));
    }
}

#[test]
fn a_masked_lane_stays_in_lockstep() {
    assert_eq!(profile_line_counts(out_of_bounds_rows::kernel()), [[3, 80, 2 + 4 + 4]; 2]);
}

#[kernel(block(32), shared = 4 * 3 * 33 * 4)]
fn ragged_rows(_data: ViewMut<u32>) {
    for row in 0..4 {
        for col in (thread::rank()..80).step_by(32) {
            Shared::all().store(row * 99 + col, 0);
        }
    }
}

#[test]
fn skipped_iterations_are_inferred_from_strides() {
    assert_eq!(profile_line_counts(ragged_rows::kernel()), [[12, 4 * 80, 12]]);
}

#[kernel(block(32))]
fn alternating<const SYNC: bool>(data: ViewMut<u32>) {
    let rank = thread::rank();
    for iteration in 0..2 {
        if rank / 16 == iteration {
            data.store(iteration, rank, 0);
        }
        if SYNC {
            warp::sync();
        }
    }
}

#[test]
fn iterations_without_accesses_are_separated_only_by_a_barrier() {
    assert_eq!([false, true].map(|sync| profile_line_counts(alternating::kernel(sync))), [[[1, 32, 4]], [[2, 32, 4]]]);
}

fn clear(data: ViewMut<u32>, row: usize) {
    data.store(row, thread::rank(), 0);
}

#[track_caller]
fn clear_tracked(data: ViewMut<u32>, row: usize) {
    data.store(row, thread::rank(), 0);
}

#[kernel(block(32))]
fn helpers(data: ViewMut<u32>) {
    if thread::rank() < 8 {
        clear(data, 0);
    }
    clear_tracked(data, 1);
    clear(data, 2);
    clear_tracked(data, 3);
}

#[test]
fn a_helper_has_one_line_unless_it_tracks_its_caller() {
    assert_eq!(profile_line_counts(helpers::kernel()), [[2, 40, 5], [1, 32, 4], [1, 32, 4]]);
}
