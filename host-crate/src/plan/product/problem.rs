//! The dimensions of a GEMM, and their partition for split-K.

use warpmat_kernels::gemm::epilogue::Epilogue;
use warpmat_kernels::gemm::problem::Problem;
use warpmat_simt::{Scalar, View, ViewMut};

/// The problem size of (m×k)·(k×n).
#[derive(Clone, Copy)]
pub(in crate::plan) struct GemmShape {
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

impl GemmShape {
    pub fn from_operands<T: Scalar>(a: View<T>, b: View<T>) -> Self {
        Self { m: a.rows(), k: a.cols(), n: b.cols() }
    }

    pub fn count_tiles(self, tile: (usize, usize)) -> usize {
        self.m.div_ceil(tile.0) * self.n.div_ceil(tile.1)
    }
}

/// The split-K partitions of the K dimension.
#[derive(Clone, Copy)]
pub(in crate::plan) struct SplitK {
    pub count: usize,
    pub len: usize,
}

impl SplitK {
    /// At most `max_count` partitions that start on multiples of `alignment`. Only the last may be shorter than
    /// `min_len`.
    pub fn new(k: usize, max_count: usize, min_len: usize, alignment: usize) -> Self {
        let len = k.div_ceil(max_count.min(k / min_len).max(1)).next_multiple_of(alignment);
        Self { count: k.div_ceil(len), len }
    }

    /// The kernel argument for the product of `operands` in these partitions.
    pub fn describe_problem<T: Scalar, O>(self, partials: ViewMut<T>, operands: O) -> Problem<T, O> {
        Problem { epilogue: Epilogue::new(partials), operands, partition_len: self.len }
    }
}
