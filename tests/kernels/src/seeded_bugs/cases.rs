//! How to launch each kernel with a seeded bug.

use warpmat_simt::emulator::Error;
use warpmat_simt::emulator::memory::{self, Allocation};
use warpmat_simt::{Grid, Kernel, ViewMut};

use super::{blind, kernels};

/// The rows and columns of each kernel's `data`. The host writes zeros to row 0, and nothing to the others.
pub const SHAPE: (usize, usize) = (4, 128);

/// A kernel with a seeded bug, and its fixed variant.
pub struct Case {
    /// The function's name.
    pub name: &'static str,
    /// The kernel, with its bug or without.
    pub kernel: fn(bug: bool) -> Kernel<(ViewMut<u32>,)>,
    /// The grid's size in x, in blocks.
    pub blocks: usize,
}

impl Case {
    /// Runs the kernel under the checker.
    ///
    /// # Errors
    ///
    /// The checker's report.
    pub fn check(&self, bug: bool) -> Result<(), Error> {
        let (rows, cols) = SHAPE;
        let data = Allocation::watched(rows * cols * 4).expect("a 2 KiB allocation should succeed");
        // SAFETY: `data` holds the view and its first row. The checker stops an access outside it before it is made.
        unsafe {
            let view = ViewMut::new(data.address(), rows, cols, cols);
            memory::upload(data.address(), &[0; SHAPE.1 * 4]);
            (self.kernel)(bug).on(Grid::new(self.blocks, 1), (view,)).check()
        }
    }
}

macro_rules! cases {
    ($($module:ident { $($name:ident: $blocks:literal,)* })*) => {
        &[$($(Case { name: stringify!($name), kernel: $module::$name::kernel, blocks: $blocks },)*)*]
    };
}

/// Every kernel with a seeded bug.
pub const CASES: &[Case] = cases! {
    kernels {
        read_before_barrier: 1,
        refill_before_barrier: 1,
        one_shared_slot: 1,
        warp_in_lockstep: 1,
        warp_barrier_for_a_block: 1,
        shift_in_place: 1,
        blocks_share_a_total: 2,
        blocks_overlap: 2,
        clear_beside_atomics: 1,
        copy_of_another_thread: 1,
        write_after_arriving: 1,
        return_before_barrier: 1,
        barrier_in_each_branch: 1,
        guarded_shuffle: 1,
        no_edge_guard: 1,
        halo_past_the_tile: 1,
        view_past_its_matrix: 1,
        global_vector_off_by_one: 1,
        padded_vector_rows: 1,
        ragged_tile: 1,
        tile_of_another_block: 2,
        add_to_new_memory: 1,
        one_group_too_many: 1,
        wait_for_the_wrong_phase: 1,
        one_arrival_short: 1,
        spin_on_a_flag: 1,
        stride_of_zero: 1,
        helper_in_each_branch: 1,
        shuffle_in_each_branch: 1,
        shuffle_across_warps: 1,
        histogram_without_atomics: 2,
        lock_without_fence: 2,
        look_back_without_fence: 4,
    }
    blind {
        test_then_store_maximum: 1,
        compare_exchange_without_retry: 1,
        last_writer_wins: 2,
        ticket_taken_for_index: 2,
        fence_before_the_data: 3,
        block_fence_across_blocks: 3,
        unlock_with_plain_store: 2,
        bins_not_cleared: 1,
        flush_bins_too_early: 1,
        reduction_scratch_reused: 1,
        scan_in_place: 1,
        stride_of_one_block: 2,
        ballot_in_ragged_loop: 1,
        shared_arrays_overlap: 1,
        wide_array_after_odd_count: 1,
        bytes_packed_through_words: 1,
        left_neighbor_of_zero: 1,
        divide_by_padding: 1,
        sum_read_from_wrong_lane: 1,
        warp_scan_for_a_block: 1,
    }
};
