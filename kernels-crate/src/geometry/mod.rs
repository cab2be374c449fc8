//! Data-movement kernels: flips, rotations, transposition and concatenation.
//!
//! Every flip and rotation is a reversal of rows or columns, optionally transposed. Concatenation copies each part
//! unreversed into a window of the output.
//!
//! They only move bits, so each exists once per width.

pub mod flat;
pub mod narrow;
pub mod packed;
pub mod straight;
pub mod tiled;

use warpmat_simt::{Param, Scalar, View};

use crate::strip::{Quad, Strip};

/// A view that may be read from the bottom up, or from right to left.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Mirrored<T> {
    /// The elements.
    pub view: View<T>,
    /// Whether row 0 is the last row of `view`.
    pub reverse_rows: bool,
    /// Whether column 0 is the last column of `view`.
    pub reverse_cols: bool,
}

impl<T: Scalar> Mirrored<T> {
    /// A thread's elements of `row`, with zeros out of bounds.
    #[inline(always)]
    fn load<const ALIGNED: bool>(self, strip: Strip<T, ALIGNED>, row: usize) -> Quad<T> {
        strip.load_mirrored(self.view, mirror_index(row, self.view.rows(), self.reverse_rows), self.reverse_cols)
    }

    /// One element, or zero if out of bounds.
    #[inline(always)]
    fn get(self, row: usize, col: usize) -> T {
        let row = mirror_index(row, self.view.rows(), self.reverse_rows);
        self.view.index32().get(row, mirror_index(col, self.view.cols(), self.reverse_cols)).unwrap_or(T::ZERO)
    }
}

/// `index`, counted from the other end if `reverse` is set. An out-of-bounds index wraps, and stays out of bounds.
#[inline(always)]
fn mirror_index(index: usize, len: usize, reverse: bool) -> usize {
    if reverse { len.wrapping_sub(index + 1) } else { index }
}
