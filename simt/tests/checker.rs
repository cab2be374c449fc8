//! How the checker runs a launch: on several cores, in a second order, and with the result of one sequential run.

use warpmat_simt::emulator::memory::{self, Allocation};
use warpmat_simt::emulator::{Dim3, Error, Fault, Problem};
use warpmat_simt::{Grid, Kernel, ViewMut, device, kernel, thread};

const LEN: usize = 4096;

/// Runs `kernel` on a row of zeros, and returns its fault and the row.
fn run(kernel: Kernel<(ViewMut<u32>,)>, block_count: usize, is_checked: bool) -> (Option<Box<Fault>>, Vec<u32>) {
    let row = Allocation::watched(LEN * 4).unwrap();
    // SAFETY: `row` holds the view, and is read after the kernel has ended.
    unsafe {
        memory::upload(row.address(), &[0; LEN * 4]);
        let launch = kernel.on(Grid::new(block_count, 1), (ViewMut::new(row.address(), 1, LEN, LEN),));
        let error = if is_checked { launch.check() } else { launch.emulate() }.err();
        let fault = error.map(|error| if let Error::Fault(fault) = error { fault } else { panic!("{error}") });
        (fault, std::slice::from_raw_parts(std::ptr::with_exposed_provenance(row.address()), LEN).to_vec())
    }
}

/// With `COUNTS`, the last block makes the checker undo its parallel run, and then run two orders.
#[kernel(block(32))]
fn increment<const COUNTS: bool>(data: ViewMut<u32>) {
    let col = thread::index_2d().x;
    data.store(0, col, data.load(0, col) + 1);
    if COUNTS && thread::block_idx().x == 63 {
        data.atomic_add(0, LEN - 1, 1);
    }
}

#[test]
fn a_kernel_that_runs_several_times_has_the_effect_of_one_run() {
    for counts in [false, true] {
        let expected =
            Vec::from_iter((0..LEN).map(|col| if counts && col == LEN - 1 { 32 } else { (col < 2048).into() }));
        assert_eq!(run(increment::kernel(counts), 64, true), (None, expected));
    }
}

#[kernel(block(1))]
fn race_between_distant_blocks(data: ViewMut<u32>) {
    let block = thread::block_idx().x;
    data.store(0, block, 1 + if block == 60 { data.load(0, 2) } else { 0 });
}

#[test]
fn a_race_between_cores_has_the_sequential_report_and_memory() {
    for _ in 0..20 {
        let (fault, row) = run(race_between_distant_blocks::kernel(), 64, true);
        let fault = fault.unwrap();
        assert_eq!((fault.block, fault.other.unwrap().block), (Dim3::new(60, 0, 0), Dim3::new(2, 0, 0)));
        assert_eq!(row, Vec::from_iter((0..LEN).map(|col| u32::from(col < 60))));
    }
}

#[kernel(block(32), order_dependent)]
fn take_tickets(data: ViewMut<u32>) {
    data.store(0, 1 + data.atomic_add(0, 0, 1) as usize, thread::index_2d().x as u32);
}

#[test]
fn an_order_dependent_kernel_runs_in_order() {
    let (fault, row) = run(take_tickets::kernel(), 3, true);
    assert_eq!((fault, &row[1..97]), (None, &Vec::from_iter(0..96)[..]));
}

#[kernel(block(1))]
fn reload_parameter(data: ViewMut<u32>) {
    data.store(0, 1, (0..1_100_000).map(|_| data.load(0, 0) + data.atomic_load(0, 0) + 1).sum());
}

#[test]
fn a_finite_loop_may_reread_one_element() {
    let (fault, row) = run(reload_parameter::kernel(), 1, true);
    assert_eq!((fault, row[1]), (None, 1_100_000));
}

/// Each thread waits for the next, which the scheduler has not started yet.
#[kernel(block(40))]
fn pass_token_downwards(data: ViewMut<u32>) {
    let rank = thread::rank();
    while rank < 39 && data.load_acquire(0, rank + 1) == 0 {}
    data.store(0, 100 + rank, data.load(0, 101 + rank) + 1);
    data.store_release(0, rank, 1);
}

#[test]
fn a_spinning_thread_yields_to_the_others() {
    for is_checked in [false, true] {
        let (fault, row) = run(pass_token_downwards::kernel(), 1, is_checked);
        assert_eq!((fault, row[100]), (None, 40));
    }
}

#[kernel(block(1))]
fn wait_for_a_failed_block(data: ViewMut<u32>) {
    let block = thread::block_idx().x;
    while block > 0 && data.load_acquire(0, block - 1) == 0 {}
    assert!(block != 3, "block 3 fails");
    data.store_release(0, block, 1);
}

#[test]
fn a_block_that_waits_for_a_failed_one_is_abandoned() {
    for is_checked in [false, true] {
        let fault = run(wait_for_a_failed_block::kernel(), 200, is_checked).0.unwrap();
        assert_eq!((fault.block.x, fault.problem), (3, Problem::Panic("block 3 fails".into())));
    }
}

fn synchronize_block() {
    thread::sync_threads();
}

#[device]
fn synchronize_in_loop_or_after(repetition_count: usize) {
    for _ in 0..repetition_count {
        synchronize_block();
    }
    if repetition_count == 0 {
        synchronize_block();
    }
}

#[kernel(block(64))]
fn call_nested_helper<const DIVERGES: bool>(_data: ViewMut<u32>) {
    synchronize_in_loop_or_after(if DIVERGES { thread::rank() / 32 } else { 1 });
}

#[test]
fn divergence_inside_a_device_function_is_detected() {
    assert_eq!(run(call_nested_helper::kernel(false), 1, true).0, None);
    assert_eq!(run(call_nested_helper::kernel(true), 1, true).0.unwrap().problem, Problem::OtherBarrier);
}
