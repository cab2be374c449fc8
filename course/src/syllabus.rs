//! The exercises: for each, a skeleton in `exercises/`, and a solution in `solutions/`.

use crate::solver::Solver;
use crate::tasks::{self, Task};
use crate::{exercises, solutions};

pub struct Exercise {
    pub name: &'static str,
    pub chapter: usize,
    pub task: Task,
    pub budget: Budget,
    pub hint: &'static str,
    /// The skeleton, with the learner's edits.
    pub answer: Solver,
    pub solution: Solver,
}

/// An exercise's limit, in addition to coalesced and conflict-free accesses.
#[derive(Clone, Copy)]
pub enum Budget {
    Any,
    /// The maximum number of global memory requests, on the shape that the grader profiles.
    GlobalRequests(u64),
    NoSharedMemory,
}

/// Each file defines a kernel named after the file, and `TILE`, the part of the result per block.
macro_rules! exercises {
    ($($chapter:literal $name:ident: $task:ident, $budget:expr, $hint:literal;)*) => {
        pub fn all() -> Vec<Exercise> {
            use Budget::*;
            vec![$(Exercise {
                name: stringify!($name),
                chapter: $chapter,
                task: tasks::$task,
                budget: $budget,
                hint: $hint,
                answer: Solver::tiled(exercises::$name::$name::kernel(), exercises::$name::TILE),
                solution: Solver::tiled(solutions::$name::$name::kernel(), solutions::$name::TILE),
            }),*]
        }
    };
}

exercises! {
    1 add: ADD, Any,
        "`thread::index_2d()` gives this thread's column as `x`, and its row as `y`.";
    1 add_row: ADD_ROW, Any,
        "`b` has one row, so every thread reads row 0 of it.";
    1 mirror: MIRROR, Any,
        "The last column is `a.cols() - 1`. Compute the mirrored column inside the bounds check.";
    2 guard: TRIPLE, Any,
        "The grid is rounded up to whole blocks. Check `out.contains(row, col)` first.";
    2 difference: DIFFERENCE, Any,
        "Column 0 has no left neighbour. `wrapping_sub` makes the index out of bounds, so `get` returns `None`.";
    3 swap_axes: TRIPLE, Any,
        "The lanes of a warp differ in `x`. Let `x` select the column.";
    3 interleave: TRIPLE, Any,
        "In each iteration, consecutive lanes should access consecutive columns.";
    3 column_sums: COLUMN_SUMS, Any,
        "Use one thread per column. Consecutive lanes then load consecutive elements of a row.";
    3 vectors: FLIP, GlobalRequests(256),
        "If both views are `is_aligned()`, `load_vector` and `store_vector` move four elements at once.";
    4 tile: TRANSPOSE, Any,
        "Load rows into a shared-memory tile, synchronise, and read columns from the tile. Pad its rows.";
    4 pad: TRANSPOSE, Any,
        "Words whose indices differ by a multiple of 32 are in the same bank. Make the pitch odd.";
    4 rotate: ROTATE, Any,
        "It is a transpose with the columns of `a` in reverse order.";
    5 race: ROW_SUMS, Any,
        "Thread 0 reads what the other threads write. What makes it wait for them?";
    5 barrier_divergence: TRANSPOSE, Any,
        "Guard the access, never the barrier. A thread whose load is out of bounds may have a store in bounds.";
    5 reuse: COLUMN_SUMS, Any,
        "Write-after-read hazard: one thread can start the next iteration while another still reads the tile.";
    6 tree: ROW_SUMS, Any,
        "Use sequential addressing: add the second half of `scratch` to the first.";
    6 shuffle: ROW_SUMS, NoSharedMemory,
        "Add `warp::shuffle_xor(sum, lane_mask)` for the masks 16, 8, 4, 2 and 1, in every lane.";
    7 wrap: PERIODIC_SUMS, Any,
        "Take the column modulo the width, with `rem_euclid`. The matrix may be narrower than the filter.";
    7 halo: PERIODIC_SUMS, GlobalRequests(1536),
        "Copy the block's inputs, and a halo of four on each side, to shared memory once.";
    8 tiled_matmul: MATMUL, GlobalRequests(12_000),
        "Per K tile, each thread copies one element of `a` and one of `b`, or zero if it is out of bounds.";
}
