//! What `cargo xtask tune` needs to time each choice of a cost model. It is no stable API.

use std::rc::Rc;

use warpmat_kernels::reduce::op::ReduceOp;

use crate::job::Job;
use crate::plan::Dense;
pub use crate::plan::tuning::{Estimator, format_parameters, get_parameters};
use crate::plan::tuning::{GemmCandidate, ReductionCandidate};
use crate::{Axis, Expr, Float, MatmulElement, Matrix, Result};

const OPERATION: &str = "tune";

/// One way to run an operation. It writes the result that the operation was listed with.
pub struct Candidate<'a> {
    /// Queues the operation.
    pub run: Box<dyn Fn() -> Result<()> + 'a>,
    /// The cost model's estimate for it.
    pub estimator: Estimator,
}

/// Each kernel and split-K factor for `out = a · b`.
///
/// # Panics
///
/// If the shapes do not match, if a matrix is empty, or if the matrices are on different devices.
pub fn list_gemm_candidates<'a, T: MatmulElement>(
    out: &'a mut Matrix<T>,
    a: &'a Matrix<T>,
    b: &'a Matrix<T>,
) -> Result<Vec<Candidate<'a>>> {
    assert!(a.cols() == b.rows() && out.shape() == (a.rows(), b.cols()) && !a.is_empty() && !b.is_empty());
    let device = a.device();
    assert!(b.device() == device && out.device() == device);
    let to_dense = |matrix: &Matrix<T>| Dense::<T>::new(matrix.region.address, matrix.shape());
    let candidates =
        GemmCandidate::list(device.profile()?, (to_dense(out).view_mut(), to_dense(a).view(), to_dense(b).view()));
    Ok(Vec::from_iter(candidates.into_iter().map(|candidate| Candidate {
        run: Box::new(move || candidate.run(&mut Job::new(device, OPERATION))),
        estimator: Estimator::from_gemm(candidate),
    })))
}

/// Each partition for the sums of `terms` along `axis` or, with `selects_maximum`, for its maxima.
///
/// # Panics
///
/// If `out` is empty or has not the shape of the result, or if `terms` takes several passes.
pub fn list_reduction_candidates<'a, T: Float>(
    out: &'a mut Matrix<T>,
    terms: &'a Expr<'a, T>,
    axis: Axis,
    selects_maximum: bool,
) -> Result<Vec<Candidate<'a>>> {
    let (region, device) = (out.region, out.device());
    let op = if selects_maximum { ReduceOp::Max } else { ReduceOp::Sum };
    let (program, shape) = terms.compile_single_pass(OPERATION, (op, axis), out)?;
    assert!(shape.0 * shape.1 > 0);
    let candidates = ReductionCandidate::list(&mut Job::new(device, OPERATION), region, (program, shape), (op, axis))?;
    Ok(Vec::from_iter(candidates.into_iter().map(Rc::new).map(|candidate| Candidate {
        estimator: Estimator::from_reduction({
            let candidate = candidate.clone();
            move |cost| (candidate.estimate_time)(cost)
        }),
        run: Box::new(move || candidate.run(&mut Job::new(device, OPERATION))),
    })))
}
