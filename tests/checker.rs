//! The checker reports each seeded bug at its source line, and accepts the fixed variant.

use warpmat_sample_kernels::seeded_bugs::CASES;
use warpmat_simt::emulator::{Error, Fault, Line, Problem};

fn run_checker(kernel: &str, has_bug: bool) -> Option<Box<Fault>> {
    let result = CASES.iter().find(|case| case.name == kernel).expect("a kernel with a seeded bug").check(has_bug);
    result.err().map(|error| if let Error::Fault(fault) = error { fault } else { panic!("{error}") })
}

/// The file and the line of `kernel` whose comment contains `marker`.
fn find_marked_line(kernel: &str, marker: &str) -> Option<(&'static str, u32)> {
    let lines = include_str!("kernels/src/seeded_bugs/kernels.rs").lines().zip(1..);
    let body = lines.skip_while(|(text, _)| !text.starts_with(&format!("pub fn {kernel}<")));
    body.take_while(|&(text, _)| text != "}")
        .find(|(text, _)| text.split_once("//").is_some_and(|(_, comment)| comment.contains(marker)))
        .map(|(_, line_number)| ("tests/kernels/src/seeded_bugs/kernels.rs", line_number))
}

fn to_location(line: Line) -> (&'static str, u32) {
    (line.file(), line.line())
}

macro_rules! detection_tests {
    ($($kernel:ident => $problem:ident;)*) => {$(
        #[test]
        fn $kernel() {
            assert_eq!(run_checker(stringify!($kernel), false), None);
            let fault = run_checker(stringify!($kernel), true).expect("a report");
            assert!(matches!(fault.problem, Problem::$problem { .. }), "{fault}");
            assert_eq!(fault.line.map(to_location), find_marked_line(stringify!($kernel), "fault"), "{fault}");
            let other_location = fault.other.map(|other| to_location(other.line));
            assert_eq!(other_location, find_marked_line(stringify!($kernel), "other"), "{fault}");
            assert_eq!(run_checker(stringify!($kernel), true), Some(fault));
        }
    )*};
}

detection_tests! {
    read_before_barrier => Race;
    refill_before_barrier => Race;
    one_shared_slot => Race;
    warp_in_lockstep => Race;
    warp_barrier_for_a_block => Race;
    shift_in_place => Race;
    blocks_share_a_total => Race;
    blocks_overlap => Race;
    clear_beside_atomics => Race;
    copy_of_another_thread => Race;
    write_after_arriving => Race;
    return_before_barrier => MissedBarrier;
    barrier_in_each_branch => OtherBarrier;
    guarded_shuffle => IncompleteWarp;
    no_edge_guard => OutOfBounds;
    halo_past_the_tile => OutOfBounds;
    view_past_its_matrix => OutsideAllocations;
    global_vector_off_by_one => Misaligned;
    padded_vector_rows => Misaligned;
    ragged_tile => Unwritten;
    tile_of_another_block => Unwritten;
    add_to_new_memory => Unwritten;
    one_group_too_many => Unawaited;
    wait_for_the_wrong_phase => Unawaited;
    one_arrival_short => Deadlock;
    spin_on_a_flag => Spins;
    stride_of_zero => Endless;
    helper_in_each_branch => OtherBarrier;
    shuffle_in_each_branch => IncompleteWarp;
    shuffle_across_warps => InvalidShuffle;
    histogram_without_atomics => Race;
    lock_without_fence => Race;
    look_back_without_fence => Race;
}

/// An empty verdict is a miss: those kernels compute the wrong thing, but do nothing that is undefined.
#[test]
fn verdicts_on_the_blind_set() {
    let verdicts = [
        ("test_then_store_maximum", "OrderDependent"),
        ("compare_exchange_without_retry", "OrderDependent"),
        ("last_writer_wins", "OrderDependent"),
        ("ticket_taken_for_index", "OrderDependent"),
        ("fence_before_the_data", "Race"),
        ("block_fence_across_blocks", "Race"),
        ("unlock_with_plain_store", "Race"),
        ("bins_not_cleared", "Unwritten"),
        ("flush_bins_too_early", "Race"),
        ("reduction_scratch_reused", "Race"),
        ("scan_in_place", "Race"),
        ("stride_of_one_block", "Race"),
        ("ballot_in_ragged_loop", "IncompleteWarp"),
        ("shared_arrays_overlap", ""),
        ("wide_array_after_odd_count", "Misaligned"),
        ("bytes_packed_through_words", "Race"),
        ("left_neighbor_of_zero", "OutOfBounds"),
        ("divide_by_padding", "Panic"),
        ("sum_read_from_wrong_lane", ""),
        ("warp_scan_for_a_block", "Race"),
    ];
    for (kernel, expected) in verdicts {
        assert_eq!(run_checker(kernel, false), None);
        let problem = run_checker(kernel, true).map(|fault| format!("{:?}", fault.problem)).unwrap_or_default();
        assert_eq!(problem.split([' ', '(']).next(), Some(expected), "{kernel}");
    }
}

#[test]
fn race_report_names_both_threads_the_element_and_the_fix() {
    let report = run_checker("read_before_barrier", true).unwrap().to_string();
    let [fault_line, other_line] =
        ["fault", "other"].map(|marker| find_marked_line("read_before_barrier", marker).unwrap().1);
    let expected = format!(
        "kernel read_before_barrier_bug, block (0, 0, 0), thread (1, 0, 0): a read of shared element 0 (byte 0) races \
         with another thread\n  at tests/kernels/src/seeded_bugs/kernels.rs:{fault_line}:28\n  \
         other: a write by block (0, 0, 0), thread (0, 0, 0), \
         at tests/kernels/src/seeded_bugs/kernels.rs:{other_line}:10\n  \
         help: put a `sync_threads` between the two, or give each thread its own element"
    );
    assert_eq!(report, expected);
}
