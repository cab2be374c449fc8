//! Ridge regression by conjugate gradients. Every vector and scalar of the loop stays on the device.

use warpmat::{Axis, Matrix, Result};

/// The convergence threshold for the residual norm, relative to the initial one.
pub const TOLERANCE: f32 = 1e-6;

/// The steps between convergence checks. Each check synchronises with the device.
const CHECK_INTERVAL: usize = 10;

/// The iteration limit.
pub const MAX_STEPS: usize = 1000;

/// The `w` that minimises ‖X·w − y‖² + λ‖w‖², and so solves (XᵀX + λI)·w = Xᵀy.
///
/// `on_progress` gets the number of steps so far and the relative residual.
pub fn solve_ridge(
    x: &Matrix<f32>,
    y: &Matrix<f32>,
    lambda: f32,
    mut on_progress: impl FnMut(usize, f32),
) -> Result<Matrix<f32>> {
    let allocate_column = |len| Matrix::zeros(x.device(), (len, 1));
    let (mut w, mut fitted, mut q) =
        (allocate_column(x.cols())?, allocate_column(x.rows())?, allocate_column(x.cols())?);
    let mut r = x.t().matvec(y)?; // The residual.
    let mut p = r.try_clone()?; // The search direction.
    let (mut rr, mut next_rr, mut pq) = (r.vdot_axis(&r, Axis::BOTH)?, allocate_column(1)?, allocate_column(1)?);
    let initial_rr = rr.get(0, 0)?.max(f32::MIN_POSITIVE);

    for step in 1..=MAX_STEPS {
        x.matvec_into(&p, &mut fitted)?;
        x.t().matvec_into(&fitted, &mut q)?;
        q.update(|q| q + lambda * &p)?;
        p.vdot_axis_into(&q, Axis::BOTH, &mut pq)?;

        // The residual can reach 0 between convergence checks, and 0 / 0 would then write NaN to `w`.
        let alpha = &rr / pq.maximum(f32::MIN_POSITIVE);
        w.update(|w| w + &alpha * &p)?;
        r.update(|r| r - alpha * &q)?;
        r.vdot_axis_into(&r, Axis::BOTH, &mut next_rr)?;
        p.update(|p| &r + &next_rr / rr.maximum(f32::MIN_POSITIVE) * p)?;
        std::mem::swap(&mut rr, &mut next_rr);

        if step % CHECK_INTERVAL == 0 {
            let residual = (rr.get(0, 0)? / initial_rr).sqrt();
            on_progress(step, residual);
            if residual <= TOLERANCE {
                break;
            }
        }
    }
    Ok(w)
}
