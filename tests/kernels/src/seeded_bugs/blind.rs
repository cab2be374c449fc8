//! Common mistakes in CUDA programs, chosen by their kind and not by what the checker has a detector for. With `BUG`
//! false, each is the fixed variant. `data` is as in [`kernels`](super::kernels).

use warpmat_simt::operator::{Max, Sum};
use warpmat_simt::reduce::block_reduce;
use warpmat_simt::scan::warp_exclusive_scan;
use warpmat_simt::thread::{block_idx, grid_dim, index_2d, rank, sync_threads};
use warpmat_simt::{Shared, ViewMut, atomic, kernel, warp};

#[kernel(block(64))]
pub fn test_then_store_maximum<const BUG: bool>(data: ViewMut<u32>) {
    let value = (rank() as u32 * 37) % 64;
    if !BUG {
        data.atomic_max(0, 0, value);
    } else if value > data.atomic_load(0, 0) {
        data.atomic_store(0, 0, value);
    }
}

#[kernel(block(64))]
pub fn compare_exchange_without_retry<const BUG: bool>(data: ViewMut<u32>) {
    let mut expected = data.atomic_load(0, 0);
    while let Err(actual) = data.compare_exchange(0, 0, expected, expected + 3)
        && !BUG
    {
        expected = actual;
    }
}

#[kernel(block(32))]
pub fn last_writer_wins<const BUG: bool>(data: ViewMut<u32>) {
    if BUG {
        data.atomic_exchange(0, 0, index_2d().x as u32);
    } else {
        data.atomic_max(0, 0, index_2d().x as u32);
    }
}

#[kernel(block(32))]
pub fn ticket_taken_for_index<const BUG: bool>(data: ViewMut<u32>) {
    let ticket = data.atomic_add(0, 0, 1);
    data.store(1, ticket as usize, if BUG { index_2d().x as u32 } else { ticket });
}

#[kernel(block(1))]
pub fn fence_before_the_data<const BUG: bool>(data: ViewMut<u32>) {
    if BUG {
        atomic::fence();
    }
    data.store(1, block_idx().x, 1);
    if !BUG {
        atomic::fence();
    }
    sum_in_last_block(data);
}

#[kernel(block(1))]
pub fn block_fence_across_blocks<const BUG: bool>(data: ViewMut<u32>) {
    data.store(1, block_idx().x, 1);
    if BUG {
        atomic::fence_block()
    } else {
        atomic::fence()
    }
    sum_in_last_block(data);
}

/// The block that arrives last adds up row 1, and resets the counter.
fn sum_in_last_block(data: ViewMut<u32>) {
    if data.atomic_add(0, 0, 1) as usize == grid_dim().x - 1 {
        atomic::fence();
        data.store(2, 0, (0..grid_dim().x).map(|block| data.load(1, block)).sum());
        data.store(0, 0, 0);
    }
}

#[kernel(block(32))]
pub fn unlock_with_plain_store<const BUG: bool>(data: ViewMut<u32>) {
    while data.atomic_exchange(0, 0, 1) == 1 {}
    atomic::fence();
    data.store(0, 1, data.load(0, 1) + 1);
    if BUG { data.store(0, 0, 0) } else { data.store_release(0, 0, 0) }
}

#[kernel(block(64), shared = 16)]
pub fn bins_not_cleared<const BUG: bool>(_data: ViewMut<u32>) {
    let bins = Shared::<u32>::all();
    if rank() < if BUG { 3 } else { 4 } {
        bins.store(rank(), 0);
    }
    sync_threads();
    bins.atomic_add(rank() % 4, 1);
}

#[kernel(block(64), shared = 4)]
pub fn flush_bins_too_early<const BUG: bool>(data: ViewMut<u32>) {
    let bins = Shared::<u32>::all();
    if rank() == 0 {
        bins.store(0, 0);
    }
    sync_threads();
    bins.atomic_add(0, 1);
    if !BUG {
        sync_threads();
    }
    if rank() == 63 {
        data.atomic_add(0, 0, bins.load(0));
    }
}

#[kernel(block(64), shared = 256)]
pub fn reduction_scratch_reused<const BUG: bool>(data: ViewMut<u32>) {
    let sum = block_reduce::<64, _>(Shared::all(), rank() as u32, 63, &Sum);
    if !BUG {
        sync_threads();
    }
    if let Some((sum, maximum)) = sum.zip(block_reduce::<64, _>(Shared::all(), rank() as u32, 63, &Max)) {
        data.store(1, 0, sum / maximum);
    }
}

#[kernel(block(64), shared = 256)]
pub fn scan_in_place<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, sums) = (rank(), Shared::<u32>::all());
    sums.store(tx, 1);
    for level in 0..6 {
        sync_threads();
        let earlier = tx.checked_sub(1 << level).map_or(0, |index| sums.load(index));
        if !BUG {
            sync_threads();
        }
        sums.store(tx, sums.load(tx) + earlier);
    }
    data.store(1, tx, sums.load(tx));
}

#[kernel(block(32))]
pub fn stride_of_one_block<const BUG: bool>(data: ViewMut<u32>) {
    let mut col = index_2d().x;
    while col < data.cols() {
        data.store(0, col, data.load(0, col) + 1);
        col += if BUG { 32 } else { 32 * grid_dim().x };
    }
}

#[kernel(block(32))]
pub fn ballot_in_ragged_loop<const BUG: bool>(data: ViewMut<u32>) {
    let (mut col, mut count) = (rank(), 0);
    while col < if BUG { 100 } else { 128 } {
        count += warp::ballot(col < 100 && data.load(0, col) == 0).count_ones();
        col += 32;
    }
    data.store(1, rank(), count);
}

#[kernel(block(64), shared = 512)]
pub fn shared_arrays_overlap<const BUG: bool>(data: ViewMut<u32>) {
    let (tx, keys) = (rank(), Shared::<u32>::all());
    let values = keys.cast::<u8>().skip(if BUG { 64 } else { 256 }).cast::<u32>();
    keys.store(tx, 1);
    sync_threads();
    values.store(tx, 2);
    sync_threads();
    data.store(1, tx, keys.load(tx) + values.load(tx));
}

#[kernel(block(32), shared = 272)]
pub fn wide_array_after_odd_count<const BUG: bool>(_data: ViewMut<u32>) {
    Shared::<u32>::all().skip(if BUG { 3 } else { 4 }).cast::<u64>().store(rank(), 1);
}

#[kernel(block(32))]
pub fn bytes_packed_through_words<const BUG: bool>(data: ViewMut<u32>) {
    let (word, bits) = (rank() / 4, 7 << (rank() % 4 * 8));
    if BUG {
        data.store(0, word, data.load(0, word) | bits);
    } else {
        data.atomic_or(0, word, bits);
    }
}

#[kernel(block(32))]
pub fn left_neighbor_of_zero<const BUG: bool>(data: ViewMut<u32>) {
    let col = if BUG { (rank() as u32).wrapping_sub(1) as usize } else { rank().saturating_sub(1) };
    data.store(1, rank(), data.load(0, col));
}

#[kernel(block(32))]
pub fn divide_by_padding<const BUG: bool>(data: ViewMut<u32>) {
    let divisor = data.get(0, 100 + rank()).map_or(u32::from(!BUG), |element| element + 1);
    data.set(1, 100 + rank(), 1000 / divisor);
}

#[kernel(block(32))]
pub fn sum_read_from_wrong_lane<const BUG: bool>(data: ViewMut<u32>) {
    let sum = (0..5).fold(rank() as u32, |sum, level| sum + warp::shuffle_down(sum, 1 << level));
    if rank() == if BUG { 31 } else { 0 } {
        data.store(1, 0, sum);
    }
}

#[kernel(block(64))]
pub fn warp_scan_for_a_block<const BUG: bool>(data: ViewMut<u32>) {
    let first_slot = if BUG { 0 } else { rank() / 32 * 64 };
    data.store(1, warp_exclusive_scan(2, first_slot as u32, &Sum) as usize, 1);
}
