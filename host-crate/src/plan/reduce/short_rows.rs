//! The plan for many results of few terms each.

use warpmat_kernels::Number;
use warpmat_kernels::THREADS;
use warpmat_kernels::reduce::axis::Reduction;
use warpmat_kernels::reduce::short_rows::{RESULTS_PER_BLOCK, Staging, reduce_direct, reduce_staged};
use warpmat_kernels::strided::StridedView;
use warpmat_simt::{DType, Grid};

use crate::Result;
use crate::plan::Queue;
use crate::plan::program::IterationSpace;

/// Up to this many terms, the lines that a block fetches with one load stay in the L1 cache for its next load.
const MAX_DIRECT_TERMS: usize = 4;

/// Above this many terms, a thread group per row is as fast. The limit is higher if a row is not a whole number of
/// vectors.
const MAX_STAGED_TERMS: usize = 20;
const MAX_STAGED_UNALIGNED_TERMS: usize = 35;

/// Reduces each column of `space` to one result. Returns `None` if the general kernel is required, or is faster.
pub(super) fn try_reduce(queue: &mut impl Queue, reduction: Reduction, space: &IterationSpace) -> Option<Result<()>> {
    let (program, Reduction { op, dtype, overflow, term_count: terms, result_count: results, .. }) =
        (&space.program, reduction);
    // These kernels support products only in sums. Their `i32` products do not wrap, which makes no difference if the
    // sum wraps.
    let can_multiply = !op.selects_element() && (dtype != DType::I32 || overflow.rows() == 0);
    let is_possible =
        program.is_plain() && !program.is_extended(reduction.out) && (program.steps.len() == 1 || can_multiply);
    let is_unaligned = program.steps.len() == 1 && dtype.bytes() == 4 && !terms.is_multiple_of(4);
    let max_terms = if is_unaligned { MAX_STAGED_UNALIGNED_TERMS } else { MAX_STAGED_TERMS };
    let is_faster = match terms {
        ..=MAX_DIRECT_TERMS => results > RESULTS_PER_BLOCK,
        _ => {
            terms <= max_terms
                && space.is_first_operand_column_major()
                && results >= THREADS * queue.get_profile().sm_count / 2
        }
    };
    (is_possible && is_faster).then(|| match dtype {
        DType::F32 => launch::<f32>(queue, reduction, space),
        DType::F64 => launch::<f64>(queue, reduction, space),
        _ => launch::<i32>(queue, reduction, space),
    })
}

fn launch<T: Number>(queue: &mut impl Queue, reduction: Reduction, space: &IterationSpace) -> Result<()> {
    let (rows, cols, selects_element) =
        (reduction.result_count as u32, reduction.term_count as u32, reduction.op.selects_element());
    let mut operands = space.operands().map(|matrix| StridedView { strided: matrix.transposed(), rows, cols });
    let [terms, factors] = [(); 2].map(|()| operands.next().unwrap_or_default());
    let grid = |results| Grid::new(reduction.result_count.div_ceil(results), 1);
    if reduction.term_count <= MAX_DIRECT_TERMS {
        queue.launch(
            reduce_direct::kernel::<T>(selects_element).on(grid(RESULTS_PER_BLOCK), (reduction, terms, factors)),
        )
    } else {
        let staging = Staging::new::<T>(terms, factors);
        queue
            .launch(reduce_staged::kernel::<T>(selects_element).on(grid(THREADS), (reduction, terms, factors, staging)))
    }
}
