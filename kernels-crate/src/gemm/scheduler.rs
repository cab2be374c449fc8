//! The tile scheduler. Block `(x, y)` computes output tile `x` over split-K partition `y`.

use warpmat_simt::{Scalar, View, thread};

use super::epilogue::Epilogue;
use super::problem::{Matrices, Operands, Problem};

/// The output tile and split-K partition that this block computes.
#[derive(Clone, Copy)]
pub struct WorkTile<T> {
    /// For the tile's window of its partial product.
    pub epilogue: Epilogue<T>,
    pub tile: (usize, usize),
    pub top: usize,
    pub left: usize,
    pub partition: usize,
}

impl<T: Scalar> WorkTile<T> {
    /// This block's part of `problem`, for tiles of the shape `tile`.
    #[inline(always)]
    pub fn new(problem: Problem<T, impl Operands>, tile: (usize, usize)) -> Self {
        // Threadblock swizzle: tiles are numbered column-major within groups of 2,048 rows. Concurrent blocks then
        // cover a nearly square region, which minimises the rows of A and columns of B they read, and raises the L2 hit
        // rate.
        let (rows, group_height) = (problem.operands.count_rows(), (2048 / tile.0) as u32);
        let (tiles_m, tiles_n) = (rows.div_ceil(tile.0) as u32, problem.epilogue.cols().div_ceil(tile.1) as u32);
        let (index, partition) = (thread::block_idx().x as u32, thread::block_idx().y);
        let first_tile_row = index / tiles_n.max(1) / group_height * group_height;
        let (index, height) = (index - first_tile_row * tiles_n, (tiles_m - first_tile_row).clamp(1, group_height));
        let (top, left) = ((first_tile_row + index % height) as usize * tile.0, (index / height) as usize * tile.1);
        let partial_product = problem.epilogue.window((partition * rows, 0), (rows, problem.epilogue.cols()));
        Self { epilogue: partial_product.window((top, left), tile), tile, top, left, partition }
    }

    /// This block's `tile_len` elements of an output whose partial products are single rows.
    #[inline(always)]
    pub fn in_row(epilogue: Epilogue<T>, tile_len: usize) -> Self {
        let (tile, left, partition) = ((1, tile_len), thread::block_idx().x * tile_len, thread::block_idx().y);
        Self { epilogue: epilogue.window((partition, left), tile), tile, top: 0, left, partition }
    }

    /// The windows of A and B that this block multiplies.
    #[inline(always)]
    pub fn slice_operands(self, problem: Problem<T>) -> (View<T>, View<T>) {
        let Problem { operands: Matrices { a, b }, partition_len, .. } = problem;
        let start = self.partition * partition_len;
        (
            a.index32().window((self.top, start), (self.tile.0, partition_len)),
            b.index32().window((start, self.left), (partition_len, self.tile.1)),
        )
    }
}
