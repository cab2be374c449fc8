//! The argument of every GEMM kernel.

use warpmat_simt::{Param, Scalar, View};

use super::epilogue::Epilogue;

/// A product, with its K dimension in split-K partitions.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Problem<T, O = Matrices<T>> {
    /// Its output holds one partial product per partition, stacked vertically.
    pub epilogue: Epilogue<T>,
    /// A and B.
    pub operands: O,
    /// The length of each partition but the last. It is a multiple of the K tile.
    pub partition_len: usize,
}

/// A and B, in the form that a main loop reads.
pub trait Operands: Copy {
    /// The M dimension.
    fn count_rows(self) -> usize;
}

/// A and B as they are.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Matrices<T> {
    /// M×K.
    pub a: View<T>,
    /// K×N.
    pub b: View<T>,
}

impl<T: Scalar> Operands for Matrices<T> {
    #[inline(always)]
    fn count_rows(self) -> usize {
        self.a.rows()
    }
}
