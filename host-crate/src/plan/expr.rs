//! Plans for expressions: the choice between a specialised kernel and the interpreter.

use warpmat_kernels::Stored;
use warpmat_kernels::expr::program::{Source, Step};
use warpmat_simt::{Scalar, ViewMut};

use super::elementwise::{BinaryOperand, broadcast_to_word, combine};
use super::{Dense, Program, Queue, Region, copy, fill, interpret};
use crate::Result;

/// Writes the result of `program` to `out`, which may be among its operands.
///
/// The simplest programs have specialised kernels, with lower launch latency and JIT compilation time.
pub(crate) fn evaluate<T: Stored>(
    queue: &mut impl Queue,
    out: Region<T>,
    program: &Program,
    zero_divisor: ViewMut<u32>,
) -> Result<()> {
    // A matrix of another type needs a conversion, which only the interpreter does.
    let to_region = |step: Step| {
        let (matrix, size) = (step.matrix, size_of::<T>() as isize);
        let strides = (matrix.row_stride / size, matrix.col_stride / size);
        (step.get_matrix_dtype() == Some(T::DTYPE)).then(|| Region::<T>::new(matrix.address, out.shape, strides))
    };
    let to_scalar = |step: Step| T::from_compute(T::Compute::from_raw(step.scalar));
    let to_words = |region: Region<T>| region.dense().and_then(Dense::to_words);
    let to_operand = |step: Step| match step.source {
        Source::Scalar => Some(BinaryOperand::Scalar(broadcast_to_word(to_scalar(step)))),
        _ => to_words(to_region(step)?).map(BinaryOperand::Matrix),
    };
    match program.steps[..] {
        [only] if only.source == Source::Scalar => return fill(queue, out, to_scalar(only)),
        [only] if let Some(source) = to_region(only) => {
            return if only.matrix == out.strided() { Ok(()) } else { copy(queue, out, source) };
        }
        [first, second] if second.op.is_arithmetic() => {
            if let (Some(out), Some(accumulator), Some(operand)) =
                (to_words(out), to_operand(first), to_operand(second))
            {
                let (left, right) = if second.swapped { (operand, accumulator) } else { (accumulator, operand) };
                return combine::<T>(queue, out, second.op, left, right, zero_divisor);
            }
        }
        _ => {}
    }
    interpret(queue, Some(out.target()), out.shape, program.clone(), zero_divisor)
}
