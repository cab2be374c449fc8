//! Element-wise operations: each output depends only on the inputs at the same position.
//!
//! **Bottleneck:** memory bandwidth. **Optimisation:** vectorised 16-byte accesses. A 16×16 block covers 16 rows of 64
//! elements, and a grid of such blocks covers the matrix.
//!
//! The result does not depend on the shape, so the host reshapes an unaligned or narrow matrix into aligned rows that
//! fill every block. An extra row of blocks handles the `tail_len` remaining elements, which do not fill a row.

use core::array::from_fn;

use warpmat_simt::{Param, Scalar, View, ViewMut, bf16, f16, kernel, math, thread};

use crate::expr::program::Op;
use crate::narrow::{pack, unpack};
use crate::strip::{QUAD, Quad, Strip};
use crate::{BLOCK_DIM, Number, Stored};

/// The rows and columns that a block covers.
pub const TILE: (usize, usize) = (BLOCK_DIM, BLOCK_DIM * QUAD);

/// One element, or a `u32` of several narrow ones.
pub type Word<T> = <T as Stored>::Word;

/// This thread's columns.
#[inline(always)]
pub(crate) fn thread_strip<T: Scalar, const ALIGNED: bool>() -> Strip<T, ALIGNED> {
    Strip::new(thread::block_idx().x * TILE.1, thread::thread_idx().x, BLOCK_DIM)
}

/// This thread's row of `out`, or of the tail if its block is below the last row.
#[inline(always)]
pub(crate) fn thread_row<T: Scalar>(out: ViewMut<T>) -> Row {
    // A tail row is made from an address.
    #[cfg(not(target_arch = "nvptx64"))]
    warpmat_simt::expansion::require_memory_access();
    let (row, end) = (thread::index_2d().y as u32, (out.rows() as u32).next_multiple_of(BLOCK_DIM as u32));
    if row < end { Row::Body(row as usize) } else { Row::Tail((row - end) as usize) }
}

pub(crate) enum Row {
    Body(usize),
    Tail(usize),
}

/// Sets every element of `out` to `value`.
#[kernel(types(u32, u64), block(BLOCK_DIM, BLOCK_DIM))]
pub fn fill<T: Scalar, const ALIGNED: bool>(out: ViewMut<T>, value: T, tail_len: u32) {
    match thread_row(out) {
        Row::Body(row) => thread_strip::<T, ALIGNED>().store(out, row, [value; QUAD]),
        // SAFETY: `thread_row` panics outside a launch, whose caller guarantees `tail_len` more elements.
        Row::Tail(row) => thread_strip::<T, false>().store(unsafe { out.next_row(tail_len) }, row, [value; QUAD]),
    }
}

/// Computes `out = left op right`, for an [arithmetic](Op::is_arithmetic) `op`. `out` may be one of the operands.
///
/// An integer division by zero raises `zero_divisor`, which is otherwise not touched.
#[kernel(types(u8, i32, i64, f16, bf16, f32, f64), block(BLOCK_DIM, BLOCK_DIM))]
pub fn combine<T: Stored, const ALIGNED: bool>(
    out: ViewMut<Word<T>>,
    op: Op,
    left: Operand<Word<T>>,
    right: Operand<Word<T>>,
    zero_divisor: ViewMut<u32>,
    tail_len: u32,
) {
    match thread_row(out) {
        Row::Body(row) => combine_row::<T, ALIGNED>(out, row, op, [left, right], zero_divisor),
        Row::Tail(row) => {
            // SAFETY: as in `fill`.
            let (out, operands) = unsafe {
                (
                    out.next_row(tail_len),
                    [left, right].map(|operand| Operand { matrix: operand.matrix.next_row(tail_len), ..operand }),
                )
            };
            combine_row::<T, false>(out, row, op, operands, zero_divisor);
        }
    }
}

#[inline(always)]
fn combine_row<T: Stored, const ALIGNED: bool>(
    out: ViewMut<Word<T>>,
    row: usize,
    op: Op,
    [left, right]: [Operand<Word<T>>; 2],
    zero_divisor: ViewMut<u32>,
) {
    let strip = thread_strip::<Word<T>, ALIGNED>();
    let (left, right) = (left.load(strip, row), right.load(strip, row));
    strip.store(out, row, op.apply_to_words::<T>(left, right));

    // The zeros that `load` returns out of bounds are not divisors.
    let has_zero = |item: usize| {
        let mut has_zero = false;
        for index in 0..size_of::<Word<T>>() / size_of::<T>() {
            has_zero |= unpack::<T>(right[item].to_raw(), index) == T::ZERO;
        }
        has_zero & out.index32().contains(row, strip.col(item))
    };
    if op.can_fail::<T::Compute>() && (0..QUAD).any(has_zero) {
        zero_divisor.raise();
    }
}

impl Op {
    /// Whether it is one of `+ - * /`, which [`combine()`] computes.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide)
    }

    /// `left op right`, element by element. `self` is uniform across the grid, so branching on it causes no divergence.
    #[inline(always)]
    fn apply_each<T: Number, const N: usize>(self, left: [T; N], right: [T; N]) -> [T; N] {
        // Without the optimisation barrier, LLVM computes some of the arms speculatively, even a division.
        let apply = |operator: fn(T, T) -> T| from_fn(|i| math::black_box(operator(left[i], right[i])));
        match self {
            Self::Add => apply(T::plus),
            Self::Subtract => apply(T::minus),
            Self::Multiply => apply(T::multiplies),
            Self::Divide => apply(T::divides),
            _ => unreachable!("the host passes only arithmetic operators"),
        }
    }

    /// As [`apply_each`](Self::apply_each), for the elements that the words hold.
    #[inline(always)]
    fn apply_to_words<T: Stored>(self, left: Quad<Word<T>>, right: Quad<Word<T>>) -> Quad<Word<T>> {
        let count = size_of::<Word<T>>() / size_of::<T>();
        let extract =
            |words: Quad<Word<T>>, index| from_fn(|item| unpack::<T>(words[item].to_raw(), index).to_compute());
        let mut results = [[T::ZERO; QUAD]; size_of::<u32>()];
        for index in 0..count {
            results[index] = self.apply_each(extract(left, index), extract(right, index)).map(T::from_compute);
        }
        from_fn(|item| Word::<T>::from_raw(pack(count, |index| results[index][item])))
    }

    /// Whether a zero right operand is an error.
    #[inline(always)]
    fn can_fail<T: Number>(self) -> bool {
        T::IS_INTEGER && self == Self::Divide
    }
}

/// A matrix, or a scalar that is broadcast to every element.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Operand<T> {
    matrix: View<T>,
    scalar: T,
    is_scalar: bool,
}

impl<T: Scalar> Operand<T> {
    /// An operand that is read from memory.
    pub fn matrix(matrix: View<T>) -> Self {
        Self { matrix, scalar: T::ZERO, is_scalar: false }
    }

    /// An operand that is broadcast to every element.
    pub fn scalar(scalar: T) -> Self {
        Self { matrix: View::EMPTY, scalar, is_scalar: true }
    }

    /// Whether the `ALIGNED` kernel can read it.
    pub fn is_aligned(self) -> bool {
        self.matrix.is_aligned()
    }

    #[inline(always)]
    fn load<const ALIGNED: bool>(self, strip: Strip<T, ALIGNED>, row: usize) -> Quad<T> {
        if self.is_scalar { [self.scalar; QUAD] } else { strip.load(self.matrix, row) }
    }
}
