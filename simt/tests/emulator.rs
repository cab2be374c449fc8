//! Kernels on the emulator: the semantics of barriers, shared memory and shuffles, and the detection of each fault.

use warpmat_simt::emulator::memory::{Allocation, POISON};
use warpmat_simt::emulator::{Dim3, Error, Problem, Space};
use warpmat_simt::{Args, Grid, Kernel, Mbarrier, Shared, ViewMut, copy, kernel, thread, warp};

/// Runs `kernel` on a fresh `rows × cols` matrix, and returns the matrix.
fn run<A: Args>(
    kernel: Kernel<A>,
    grid: Grid,
    (rows, cols): (usize, usize),
    args: impl FnOnce(ViewMut<u32>) -> A,
) -> Result<Vec<u32>, Error> {
    let memory = Allocation::new(rows * cols * 4).unwrap();
    // SAFETY: `memory` holds the view, and is read after the kernel has ended.
    unsafe {
        kernel.on(grid, args(ViewMut::new(memory.address(), rows, cols, cols))).emulate()?;
        Ok(std::slice::from_raw_parts(std::ptr::with_exposed_provenance(memory.address()), rows * cols).to_vec())
    }
}

#[kernel(block(64), shared = 64 * 4)]
fn reverse<const BARRIER: bool>(out: ViewMut<u32>) {
    let (rank, block, tile) = (thread::thread_idx().x, thread::block_idx().x, Shared::all());
    tile.store(rank, (block * 100 + rank) as u32);
    if BARRIER {
        thread::sync_threads();
    }
    out.store(block, rank, tile.load(63 - rank));
}

#[test]
fn a_barrier_orders_shared_memory_and_each_block_has_its_own() {
    let out = run(reverse::kernel(true), Grid::new(3, 1), (3, 64), |out| (out,)).unwrap();
    assert_eq!(out, Vec::from_iter((0..3).flat_map(|block| (0..64).rev().map(move |rank| block * 100 + rank))));
}

#[test]
fn without_the_barrier_a_thread_reads_poison() {
    assert_eq!(run(reverse::kernel(false), Grid::new(1, 1), (1, 64), |out| (out,)).unwrap()[0], POISON);
}

#[kernel(block(16, 4))]
fn shuffle_ranks(out: ViewMut<u32>, mask: usize) {
    let received = warp::shuffle_xor((thread::rank() as i64) << 32 | 7, mask);
    out.store(0, thread::rank(), (received >> 32) as u32 * 10 + received as u32);
}

#[test]
fn a_shuffle_moves_both_words_within_a_warp() {
    let out = run(shuffle_ranks::kernel(), Grid::new(1, 1), (1, 64), |out| (out, 17)).unwrap();
    assert_eq!(out, Vec::from_iter((0..64).map(|rank| (rank ^ 17) * 10 + 7)));
}

#[kernel(block(1, 2))]
fn write_row_indices(out: ViewMut<u32>) {
    let at = thread::index_2d();
    out.set(at.y, at.x, at.y as u32);
}

#[test]
fn a_grid_taller_than_65535_blocks_is_folded() {
    let shape = (2 * 65_536 + 1, 1);
    let out = run(write_row_indices::kernel(), Grid::covering(shape, (2, 1)), shape, |out| (out,)).unwrap();
    assert_eq!(out, Vec::from_iter(0..shape.0 as u32));
}

/// Thread (5, 1) of every block but the first triggers the fault that `case` selects.
#[kernel(block(16, 4), shared = 64)]
fn trigger_fault(out: ViewMut<u32>, case: u32) {
    let is_faulting_thread = thread::rank() == 21 && thread::block_idx().x > 0;
    let tile = Shared::<u32>::all();
    match (case, is_faulting_thread) {
        (0, true) => out.store(4, 0, 1),
        (1, true) => _ = out.load(0, 8),
        (2, true) => _ = out.skip(0, 4).window((0, 0), (1, 3)).load_vector(0, 0),
        (3, true) => _ = out.load_vector(0, 1),
        (4, true) => tile.store(16, 1),
        (5, true) => _ = tile.load_vector(2),
        (6, false) => thread::sync_threads(),
        (7, true) => warp::sync(),
        (8, true) => panic!("no {}", thread::rank()),
        _ => {}
    }
}

fn run_fault_case(case: u32) -> Error {
    run(trigger_fault::kernel(), Grid::new(40, 1), (4, 8), |out| (out, case)).unwrap_err()
}

#[test]
fn each_fault_reports_the_first_faulting_thread() {
    let out_of_bounds = |space, at, count, bounds| Problem::OutOfBounds { space, at, size: (1, count), bounds };
    let problems = [
        out_of_bounds(Space::Global, (4, 0), 1, (4, 8)),
        out_of_bounds(Space::Global, (0, 8), 1, (4, 8)),
        out_of_bounds(Space::Global, (0, 0), 4, (1, 3)),
        Problem::Misaligned { space: Space::Global, bytes: 16, excess: 4 },
        out_of_bounds(Space::Shared, (0, 16), 1, (1, 16)),
        Problem::Misaligned { space: Space::Shared, bytes: 16, excess: 8 },
        Problem::MissedBarrier,
        Problem::IncompleteWarp,
        Problem::Panic("no 21".into()),
    ];
    for (case, problem) in (0..).zip(problems) {
        let Error::Fault(fault) = run_fault_case(case) else { panic!("case {case} is not a fault") };
        assert_eq!(
            (fault.kernel, fault.block, fault.thread),
            ("trigger_fault", Dim3::new(1, 0, 0), Dim3::new(5, 1, 0))
        );
        assert_eq!(fault.problem, problem);
    }
    // The workers' stacks are reusable after a fault.
    a_barrier_orders_shared_memory_and_each_block_has_its_own();
}

#[test]
fn a_fault_names_the_kernel_the_block_and_the_thread() {
    let expected = "kernel trigger_fault, block (1, 0, 0), thread (5, 1, 0): \
                    global access out of bounds: 1×1 elements at (4, 0) in an array of 4×8";
    assert_eq!(run_fault_case(0).to_string().lines().next(), Some(expected));
}

#[kernel(block(32), shared = bytes)]
fn request_shared_bytes(_out: ViewMut<u32>, bytes: usize) {
    Shared::all().store(thread::rank(), bytes as u32);
}

#[test]
fn a_launch_beyond_gpu_limits_is_rejected() {
    for (grid, bytes) in [(Grid::new(0, 1), 128), (Grid::new(1 << 31, 1), 128), (Grid::new(1, 1), 65_537)] {
        assert!(matches!(
            run(request_shared_bytes::kernel(), grid, (1, 1), |out| (out, bytes)),
            Err(Error::Refused { .. })
        ));
    }
}

/// Copies row 0 to shared memory by the method that `method` selects. Row 1 gets the tile before the wait, and row 2
/// after it.
#[kernel(arch = "sm_90a", block(32), shared = 32 * 4 + 8)]
fn copy_and_read_early(data: ViewMut<u32>, method: u32) {
    let rank = thread::rank();
    let (tile, rest) = Shared::<u32>::all().split_at(32);
    let barrier = Mbarrier::at(rest.cast(), 0);
    data.store(0, rank, rank as u32 + 1);
    tile.store(rank, 0);
    if rank == 0 {
        barrier.init(if method == 1 { 32 } else { 1 });
    }
    thread::sync_threads();

    match method {
        0 | 1 => copy::start::<u32, false>(tile, rank, *data.window((0, 0), (1, 30)), 0, rank),
        _ if rank == 0 => {
            barrier.arrive_expecting(if method == 2 { 128 } else { 256 });
            copy::bulk(tile, *data, (0, 0), 32, barrier);
        }
        _ => {}
    }
    if method == 1 {
        copy::arrive_on_landing(barrier);
    }
    copy::commit();
    copy::wait::<1>();
    data.store(1, rank, tile.load(rank));
    if method == 0 {
        copy::wait::<0>()
    } else {
        barrier.wait(false)
    }
    data.store(2, rank, tile.load(rank));
}

#[test]
fn an_async_copy_completes_only_when_waited_for() {
    for (method, copied_count) in [(0, 30), (1, 30), (2, 32)] {
        let rows = run(copy_and_read_early::kernel(), Grid::new(1, 1), (3, 32), |data| (data, method)).unwrap();
        assert_eq!(rows[32..64], [POISON; 32]);
        assert_eq!(rows[64..], Vec::from_iter((1..=32).map(|value| if value <= copied_count { value } else { 0 })));
    }
}

#[test]
fn an_unmet_transaction_count_is_a_deadlock() {
    let result = run(copy_and_read_early::kernel(), Grid::new(1, 1), (3, 32), |data| (data, 3));
    assert!(matches!(result, Err(Error::Fault(fault)) if fault.problem == Problem::Deadlock));
}
