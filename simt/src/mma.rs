//! Warp-level matrix multiply-accumulate on tensor cores (`mma.sync`), with operand fragments in registers.
//!
//! Each is called by the whole warp, and adds `A · B` to a 16×8 accumulator. With `g = lane / 4` and `t = lane % 4`, a
//! thread's [`Fragment`] of the result is at `(g, 2t)`, `(g, 2t + 1)`, `(g + 8, 2t)` and `(g + 8, 2t + 1)`.

use crate::Shared;
use crate::sys::tensor;

/// A thread's four elements of a 16×8 accumulator.
pub type Fragment<T> = [T; 4];

/// Which operands of a product of bytes are `i8` rather than `u8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signs {
    /// Whether A is signed.
    pub a: bool,
    /// Whether B is signed.
    pub b: bool,
}

/// (16×32)·(32×8) bytes, modulo 2³². Needs `arch = "sm_80"`. `signs` should be a constant.
///
/// A word holds four bytes along the K dimension. With K counted in words, `a` is at `(g, t)`, `(g + 8, t)`,
/// `(g, t + 4)` and `(g + 8, t + 4)`, and `b` at `(t, g)` and `(t + 4, g)`.
#[inline(always)]
#[track_caller]
pub fn bytes(accumulators: &mut Fragment<i32>, a: [u32; 4], b: [u32; 2], signs: Signs) {
    tensor::mma_bytes(accumulators, a, b, signs);
}

/// (16×8)·(8×8), as a chain of fused multiply-adds. Operands have the layout of the words of [`bytes`]. Needs
/// `arch = "sm_90"`.
#[inline(always)]
#[track_caller]
pub fn f64(accumulators: &mut Fragment<f64>, a: [f64; 4], b: [f64; 2]) {
    tensor::mma_f64(accumulators, a, b);
}

/// Loads four matrices of 8 rows of 4 words, in the layout that [`bytes`] takes (`ldmatrix`).
///
/// Lane `8i + r` gives the `index` of row `r` of matrix `i`, which is aligned. Word `i` of a thread's result is word
/// `t` of row `g` of matrix `i`.
#[inline(always)]
#[track_caller]
pub fn load_matrices(tile: Shared<u32>, index: usize) -> [u32; 4] {
    // SAFETY: launch contract 2 to 4.
    unsafe { tensor::load_matrices(tile.checked_address(index, 4)) }
}
