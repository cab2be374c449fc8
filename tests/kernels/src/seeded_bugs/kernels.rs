//! Small kernels with one bug each. With `BUG` false, each is the fixed variant.
//!
//! `fault` marks the line that the checker must report, and `other` the conflicting line, if any. `data` is 4×128:
//! the host has written its row 0, and nothing else.

use warpmat_simt::thread::{block_idx, rank, sync_threads};
use warpmat_simt::{Mbarrier, Shared, ViewMut, atomic, copy, kernel, warp};

#[kernel(block(64), shared = 256)]
pub fn read_before_barrier<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    tile.store(tx, 1); // other
    if !BUG {
        sync_threads();
    }
    data.store(1, tx, tile.load(tx / 2)); // fault
}

#[kernel(block(64), shared = 256)]
pub fn refill_before_barrier<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    for row in 1..3 {
        tile.store(tx, row as u32); // other
        sync_threads();
        data.store(row, tx, tile.load(63 - tx)); // fault
        if !BUG {
            sync_threads();
        }
    }
}

#[kernel(block(64), shared = 256)]
pub fn one_shared_slot<const BUG: bool>(_data: ViewMut<u32>) {
    Shared::all().store(if BUG { rank() % 32 } else { rank() }, 1); // fault, other
}

#[kernel(block(32), shared = 128)]
pub fn warp_in_lockstep<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    tile.store(tx, 1); // other
    _ = warp::shuffle_xor(0, 1);
    if !BUG {
        warp::sync();
    }
    data.store(1, tx, tile.load(tx ^ 1)); // fault
}

#[kernel(block(64), shared = 256)]
pub fn warp_barrier_for_a_block<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    tile.store(tx, 1); // other
    if BUG {
        warp::sync()
    } else {
        sync_threads()
    }
    data.store(1, tx, tile.load(tx % 32)); // fault
}

#[kernel(block(64))]
pub fn shift_in_place<const BUG: bool>(data: ViewMut<u32>) {
    let next = data.load(0, rank() + 1); // other
    if !BUG {
        sync_threads();
    }
    data.store(0, rank(), next); // fault
}

#[kernel(block(1))]
pub fn blocks_share_a_total<const BUG: bool>(data: ViewMut<u32>) {
    let col = if BUG { 0 } else { block_idx().x };
    let total = data.load(0, col); // fault
    data.store(0, col, total + 1); // other
}

#[kernel(block(32))]
pub fn blocks_overlap<const BUG: bool>(data: ViewMut<u32>) {
    data.store(1, block_idx().x * if BUG { 31 } else { 32 } + rank(), 1); // fault, other
}

#[kernel(block(32))]
pub fn clear_beside_atomics<const BUG: bool>(data: ViewMut<u32>) {
    if rank() == 0 {
        data.store(1, 0, 0); // other
    }
    if !BUG {
        sync_threads();
    }
    data.atomic_or(1, 0, 1 << rank()); // fault
}

#[kernel(block(64))]
pub fn return_before_barrier<const BUG: bool>(data: ViewMut<u32>) {
    if BUG && rank() >= 50 {
        return;
    }
    sync_threads(); // other
    data.set(1, rank(), 1);
}

#[kernel(block(64))]
pub fn barrier_in_each_branch<const BUG: bool>(data: ViewMut<u32>) {
    if BUG && rank() >= 32 {
        sync_threads(); // fault
    } else {
        data.store(1, rank(), 1);
        sync_threads(); // other
    }
}

#[kernel(block(32))]
pub fn guarded_shuffle<const BUG: bool>(data: ViewMut<u32>) {
    if !BUG || rank() < 20 {
        data.store(1, rank(), warp::shuffle_xor(1, 16)); // fault
    }
}

#[kernel(block(64))]
pub fn no_edge_guard<const BUG: bool>(data: ViewMut<u32>) {
    if BUG || rank() + 100 < data.cols() {
        data.store(1, rank() + 100, 1); // fault
    }
}

#[kernel(block(64), shared = 256)]
pub fn halo_past_the_tile<const BUG: bool>(_data: ViewMut<u32>) {
    Shared::all().store(rank() + usize::from(BUG), 1); // fault
}

#[kernel(block(32))]
pub fn view_past_its_matrix<const BUG: bool>(data: ViewMut<u32>) {
    let rows = data.rows() + usize::from(BUG);
    // SAFETY: none with `BUG`, which is for the checker or a sanitizer to report.
    unsafe { ViewMut::new(data.address(), rows, 32, data.pitch()) }.store(rows - 1, rank(), 1); // fault
}

#[kernel(block(16))]
pub fn global_vector_off_by_one<const BUG: bool>(data: ViewMut<u32>) {
    let vector = data.load_vector(0, 4 * rank() + usize::from(BUG)); // fault
    data.store_vector(1, 4 * rank(), vector);
}

#[kernel(block(4), shared = 256)]
pub fn padded_vector_rows<const BUG: bool>(data: ViewMut<u32>) {
    Shared::all().store_vector(rank() * if BUG { 9 } else { 12 }, data.load_vector(0, 0)); // fault
}

#[kernel(block(64), shared = 256)]
pub fn ragged_tile<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    if !BUG || tx < 50 {
        tile.store(tx, 1);
    }
    sync_threads();
    data.store(1, tx, tile.load(63 - tx)); // fault
}

#[kernel(block(32), shared = 128)]
pub fn tile_of_another_block<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    if !BUG || block_idx().x == 0 {
        tile.store(tx, 1);
    }
    data.store(1 + block_idx().x, tx, tile.load(tx)); // fault
}

#[kernel(block(32))]
pub fn add_to_new_memory<const BUG: bool>(data: ViewMut<u32>) {
    if !BUG {
        data.store(1, rank(), 0);
    }
    data.store(1, rank(), data.load(1, rank()) + 1); // fault
}

#[kernel(arch = "sm_80", block(32), shared = 128)]
pub fn one_group_too_many<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    copy::start::<u32, false>(tile, tx, *data, 0, tx); // other
    copy::commit();
    if BUG {
        copy::wait::<1>()
    } else {
        copy::wait::<0>()
    }
    data.store(1, tx, tile.load(tx)); // fault
}

#[kernel(arch = "sm_80", block(32), shared = 128)]
pub fn copy_of_another_thread<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, tile) = (rank(), Shared::all());
    copy::start::<u32, false>(tile, tx, *data, 0, tx); // other
    copy::commit();
    copy::wait::<0>();
    if !BUG {
        sync_threads();
    }
    data.store(1, tx, tile.load(tx / 2)); // fault
}

/// A tile of 32 elements, and an mbarrier after it.
fn init_tile_and_mbarrier(arrival_count: usize) -> (Shared<u32>, Mbarrier) {
    let (tile, rest) = Shared::all().split_at(32);
    let mbarrier = Mbarrier::at(rest.cast(), 0);
    if rank() == 0 {
        mbarrier.init(arrival_count);
    }
    sync_threads();
    (tile, mbarrier)
}

#[kernel(arch = "sm_90a", block(32), shared = 136)]
pub fn wait_for_the_wrong_phase<const BUG: bool>(data: ViewMut<u32>) {
    let (tile, copy_barrier) = init_tile_and_mbarrier(1);
    if rank() == 0 {
        copy_barrier.arrive_expecting(128);
        copy::bulk(tile, *data, (0, 0), 32, copy_barrier); // other
    }
    copy_barrier.wait(BUG);
    data.store(1, rank(), tile.load(rank())); // fault
}

#[kernel(arch = "sm_90a", block(32), shared = 136)]
pub fn write_after_arriving<const BUG: bool>(data: ViewMut<u32>) {
    let (tile, full_barrier) = init_tile_and_mbarrier(32);
    if BUG {
        full_barrier.arrive();
    }
    tile.store(rank(), 1); // other
    if !BUG {
        full_barrier.arrive();
    }
    full_barrier.wait(false);
    data.store(1, rank(), tile.load(rank() / 2)); // fault
}

#[kernel(arch = "sm_90a", block(32), shared = 136)]
pub fn one_arrival_short<const BUG: bool>(_data: ViewMut<u32>) {
    let (_, full_barrier) = init_tile_and_mbarrier(32 + usize::from(BUG));
    full_barrier.arrive();
    full_barrier.wait(false); // fault
}

#[kernel(block(64), shared = 4)]
pub fn spin_on_a_flag<const BUG: bool>(_data: ViewMut<u32>) {
    let flag = Shared::<u32>::all();
    if rank() == 0 {
        flag.store(0, 0);
    }
    sync_threads();
    if rank() == 63 {
        flag.store(0, 1);
    }
    if !BUG {
        sync_threads();
    }
    while flag.load(0) == 0 {} // fault
}

#[kernel(block(1))]
pub fn stride_of_zero<const BUG: bool>(data: ViewMut<u32>) {
    let mut col = 0;
    while col < data.cols() {
        data.store(1, col, 1); // fault
        col += if BUG { rank() } else { 1 };
    }
}

#[kernel(block(64))]
pub fn helper_in_each_branch<const BUG: bool>(data: ViewMut<u32>) {
    fn synchronize_block() {
        sync_threads(); // fault, other
    }

    if BUG && rank() >= 32 {
        synchronize_block();
    } else {
        synchronize_block();
        data.store(1, rank(), 1);
    }
}

#[kernel(block(32))]
pub fn shuffle_in_each_branch<const BUG: bool>(data: ViewMut<u32>) {
    let value = match BUG && rank() >= 16 {
        false => warp::shuffle_xor(1, 16), // fault
        true => warp::shuffle_from(2, 0),  // other
    };
    data.store(1, rank(), value);
}

#[kernel(block(64))]
pub fn shuffle_across_warps<const BUG: bool>(data: ViewMut<u32>) {
    data.store(1, rank(), warp::shuffle_xor(1, if BUG { 48 } else { 16 })); // fault
}

#[kernel(block(32))]
pub fn histogram_without_atomics<const BUG: bool>(data: ViewMut<u32>) {
    if BUG {
        let count = data.load(0, rank() % 4); // fault
        data.store(0, rank() % 4, count + 1); // other
    } else {
        data.atomic_add(0, rank() % 4, 1);
    }
}

#[kernel(block(32))]
pub fn lock_without_fence<const BUG: bool>(data: ViewMut<u32>) {
    while data.compare_exchange(0, 0, 0, 1).is_err() {}
    atomic::fence();
    let count = data.load(0, 1); // fault
    data.store(0, 1, count + 1); // other
    if !BUG {
        atomic::fence();
    }
    data.atomic_exchange(0, 0, 0);
}

#[kernel(block(32))]
pub fn look_back_without_fence<const BUG: bool>(data: ViewMut<u32>) {
    let (tile, mut prefix) = (block_idx().x, 0);
    if tile > 0 {
        while data.atomic_load(0, tile - 1) == 0 {}
        if !BUG {
            atomic::fence();
        }
        prefix = data.load(1, tile * 32 - 1); // fault
    }
    data.store(1, tile * 32 + rank(), prefix + 1 + rank() as u32); // other
    sync_threads();
    if rank() == 0 {
        data.store_release(0, tile, 1);
    }
}
