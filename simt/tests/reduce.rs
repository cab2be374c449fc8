//! The thread, warp and block reductions, under the checker.

use warpmat_simt::emulator::Error;
use warpmat_simt::emulator::memory::Allocation;
use warpmat_simt::operator::Sum;
use warpmat_simt::reduce::{block_reduce, block_reduce_bytes, thread_reduce, warp_reduce};
use warpmat_simt::{Grid, Kernel, Shared, ViewMut, kernel, thread};

const THREADS: usize = 128;
const NO_RESULT: [u64; 2] = [0, 0];

/// A thread's value: a term of a sum, and a candidate for a maximum.
fn get_value(rank: usize) -> [u64; 2] {
    [(rank as u64 + 1).pow(5), (rank as u64 * 37 + 11) % 131 + 1]
}

fn combine(a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
    [a[0] + b[0], a[1].max(b[1])]
}

fn get_expected(rank: usize, mask: usize) -> [u64; 2] {
    (0..THREADS).filter(|other| (other ^ rank) & !mask == 0).map(get_value).reduce(combine).unwrap()
}

fn store_result(out: ViewMut<u64>, result: [u64; 2]) {
    (0..2).for_each(|col| out.store(thread::rank(), col, result[col]));
}

#[kernel(block(THREADS))]
fn reduce_warps(out: ViewMut<u64>, mask: usize) {
    store_result(out, warp_reduce(get_value(thread::rank()), mask, &combine));
}

#[kernel(block(16, 8), shared = block_reduce_bytes::<[u64; 2]>(THREADS))]
fn reduce_block(out: ViewMut<u64>, mask: usize) {
    let result = block_reduce::<THREADS, _>(Shared::all(), get_value(thread::rank()), mask, &combine);
    store_result(out, result.unwrap_or(NO_RESULT));
}

#[kernel(block(64), shared = block_reduce_bytes::<[u64; 2]>(THREADS))]
fn reduce_with_wrong_thread_count(out: ViewMut<u64>, mask: usize) {
    store_result(out, block_reduce::<THREADS, _>(Shared::all(), NO_RESULT, mask, &combine).unwrap_or(NO_RESULT));
}

/// Runs one block of `kernel`, and returns each thread's result.
fn run_block(kernel: Kernel<(ViewMut<u64>, usize)>, mask: usize) -> Result<Vec<[u64; 2]>, Error> {
    let memory = Allocation::watched(THREADS * 16).unwrap();
    // SAFETY: `memory` holds the view, and is read after the kernel has written all of it.
    unsafe {
        kernel.on(Grid::new(1, 1), (ViewMut::new(memory.address(), THREADS, 2, 2), mask)).check()?;
        Ok(std::slice::from_raw_parts(std::ptr::with_exposed_provenance(memory.address()), THREADS).to_vec())
    }
}

#[test]
fn thread_reduce_adds_pairwise() {
    // Adding from the left would absorb the first 1.
    assert_eq!(thread_reduce([1e8_f32, 1.0, -1e8, 1.0], &Sum), 2.0);
    assert_eq!(thread_reduce([7], &Sum), 7);
}

#[test]
fn warp_reduce_gives_every_lane_the_result_of_its_group() {
    for mask in 0..32 {
        let expected = Vec::from_iter((0..THREADS).map(|rank| get_expected(rank, mask)));
        assert_eq!(run_block(reduce_warps::kernel(), mask).unwrap(), expected, "mask {mask}");
    }
}

#[test]
fn block_reduce_gives_only_the_first_thread_the_result_of_its_group() {
    for mask in 0..THREADS {
        let expected = (0..THREADS).map(|rank| if rank & mask == 0 { get_expected(rank, mask) } else { NO_RESULT });
        assert_eq!(run_block(reduce_block::kernel(), mask).unwrap(), Vec::from_iter(expected), "mask {mask}");
    }
}

#[test]
fn block_reduce_rejects_a_wrong_thread_count_or_mask() {
    let message = run_block(reduce_with_wrong_thread_count::kernel(), 63).unwrap_err().to_string();
    assert!(message.contains("THREADS is 128, but the block has 64 threads"), "{message}");
    let message = run_block(reduce_block::kernel(), THREADS).unwrap_err().to_string();
    assert!(message.contains("mask is 128, but must be less than THREADS"), "{message}");
}
