//! Plans for fills, and for a single arithmetic operation on contiguous matrices.

use warpmat_kernels::Stored;
use warpmat_kernels::elementwise::{self as kernels, Operand, TILE, Word};
use warpmat_kernels::expr::program::Op;
use warpmat_simt::{Grid, Scalar, ViewMut};

use super::{Dense, NO_FLAG, Program, Queue, Region, create_view, interpret};
use crate::Result;

/// The row length that a matrix is reshaped to, if it then fills a row of blocks.
const RESHAPED_WIDTH: usize = 16 * TILE.1;

/// An operand of [`combine`].
#[derive(Clone, Copy)]
pub(super) enum BinaryOperand<T> {
    Scalar(T),
    Matrix(Dense<T>),
}

/// `matrix` reshaped to aligned rows of whole tiles, and the number of remaining elements.
pub(super) fn reshape_for_tiles<T: Scalar>(matrix: Dense<T>) -> (ViewMut<T>, u32) {
    let [rows, remainder] =
        matrix.reshape_to_width(if matrix.len() < TILE.0 * RESHAPED_WIDTH { TILE.1 } else { RESHAPED_WIDTH });
    (rows.view_mut(), remainder.len() as u32)
}

pub(super) fn get_grid<T: Scalar>(out: ViewMut<T>, remainder: u32) -> Grid {
    Grid::covering((out.rows().next_multiple_of(TILE.0) + usize::from(remainder > 0), out.cols()), TILE)
}

pub(crate) fn fill<T: Stored>(queue: &mut impl Queue, out: Region<T>, value: T) -> Result<()> {
    match out.dense().and_then(Dense::to_words::<Word<T>>) {
        _ if out.len() == 0 => Ok(()),
        Some(words) => fill_words(queue, reshape_for_tiles(words), broadcast_to_word(value)),
        None => interpret(queue, Some(out.target()), out.shape, Program::from_scalar(value), NO_FLAG),
    }
}

pub(crate) fn identity<T: Stored>(queue: &mut impl Queue, out: Dense<T>) -> Result<()> {
    fill(queue, out.into(), T::ZERO)?;
    // The diagonal is a column whose pitch is one more than a row.
    let size = out.shape().0;
    let diagonal = create_view(out.address(), (size, 1), size + 1);
    if T::DTYPE.is_narrow() { fill(queue, diagonal.into(), T::ONE) } else { fill_words(queue, (diagonal, 0), T::ONE) }
}

/// The word whose every element is `value`.
pub(super) fn broadcast_to_word<T: Stored>(value: T) -> Word<T> {
    let shifts = (0..8 * size_of::<Word<T>>()).step_by(8 * size_of::<T>());
    Word::<T>::from_raw(shifts.fold(0, |word, shift| word | value.to_raw() << shift))
}

/// `W` has 4 or 8 bytes. The kernel only stores bits, so it exists once for each of those widths.
fn fill_words<W: Scalar>(queue: &mut impl Queue, (out, remainder): (ViewMut<W>, u32), value: W) -> Result<()> {
    let (address, shape, pitch, bits) = (out.address(), out.shape(), out.pitch(), value.to_raw());
    if size_of::<W>() == 8 {
        fill_view(queue, (create_view(address, shape, pitch), remainder), bits)
    } else {
        fill_view(queue, (create_view(address, shape, pitch), remainder), bits as u32)
    }
}

fn fill_view<T: Scalar>(queue: &mut impl Queue, (out, remainder): (ViewMut<T>, u32), value: T) -> Result<()> {
    queue.launch(kernels::fill::kernel(out.is_aligned()).on(get_grid(out, remainder), (out, value, remainder)))
}

/// `out = left op right`. An integer division by zero sets `zero_divisor`.
pub(super) fn combine<T: Stored>(
    queue: &mut impl Queue,
    out: Dense<Word<T>>,
    op: Op,
    left: BinaryOperand<Word<T>>,
    right: BinaryOperand<Word<T>>,
    zero_divisor: ViewMut<u32>,
) -> Result<()> {
    let operands = [left, right].map(|operand| match operand {
        BinaryOperand::Scalar(value) => Operand::scalar(value),
        BinaryOperand::Matrix(matrix) => Operand::matrix(*reshape_for_tiles(matrix).0),
    });
    combine_views::<T>(queue, reshape_for_tiles(out), op, operands, zero_divisor)
}

pub(super) fn combine_views<T: Stored>(
    queue: &mut impl Queue,
    (out, remainder): (ViewMut<Word<T>>, u32),
    op: Op,
    [left, right]: [Operand<Word<T>>; 2],
    zero_divisor: ViewMut<u32>,
) -> Result<()> {
    let kernel = kernels::combine::kernel::<T>(out.is_aligned() && left.is_aligned() && right.is_aligned());
    queue.launch(kernel.on(get_grid(out, remainder), (out, op, left, right, zero_divisor, remainder)))
}
