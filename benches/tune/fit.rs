//! Fits the cost parameters to the logarithms of measured times, by non-negative least squares (Levenberg–Marquardt).

use nalgebra::{DMatrix, DVector};
use warpmat::tuning::Estimator;

const MAX_ITERATION_COUNT: usize = 60;

/// The finite-difference step is this fraction of a parameter, and at least `MIN_STEP`. Estimates are `f32`s, so a much
/// smaller step would measure their rounding.
const RELATIVE_STEP: f32 = 1e-3;
const MIN_STEP: f32 = 1e-4;

const SIGNIFICANT_DIGITS: usize = 4;

/// The measured time of one candidate. A *case* is the samples of one operation.
pub struct Sample {
    pub estimator: Estimator,
    pub microseconds: f64,
}

impl Sample {
    fn compute_residual(&self, parameters: &[f32]) -> f64 {
        (f64::from((self.estimator.estimate_time)(parameters)) / self.microseconds).ln()
    }
}

/// The parameters that minimise [`compute_rms_error`], starting from `initial`. One that no sample reads is unchanged.
pub fn fit_parameters(cases: &[Vec<Sample>], initial: &[f32]) -> Vec<f32> {
    let (mut parameters, mut error, mut damping) = (initial.to_vec(), compute_rms_error(cases, initial), 1e-2);
    for _ in 0..MAX_ITERATION_COUNT {
        let (hessian, gradient) = build_normal_equations(cases, &parameters);
        let mut damped = hessian.clone();
        for index in 0..parameters.len() {
            // A parameter is held if nothing depends on it, or if it is at its bound and the gradient points outward.
            if hessian[(index, index)] == 0.0 || parameters[index] == 0.0 && gradient[index] > 0.0 {
                damped.fill_row(index, 0.0);
                damped.fill_column(index, 0.0);
                damped[(index, index)] = f64::MAX;
            } else {
                damped[(index, index)] *= 1.0 + damping;
            }
        }
        let step = damped.cholesky().map_or_else(|| DVector::zeros(parameters.len()), |factor| factor.solve(&gradient));
        let trial = Vec::from_iter(parameters.iter().zip(&step).map(|(&value, &step)| (value - step as f32).max(0.0)));
        let trial_error = compute_rms_error(cases, &trial);
        if trial_error < error {
            (parameters, error, damping) = (trial, trial_error, damping / 3.0);
        } else {
            damping *= 4.0;
        }
    }
    let round = |value: f32| format!("{value:.*e}", SIGNIFICANT_DIGITS - 1).parse().expect("a formatted float parses");
    parameters.into_iter().map(round).collect()
}

/// JᵀJ and Jᵀr, where r is the residuals and J their Jacobian.
fn build_normal_equations(cases: &[Vec<Sample>], parameters: &[f32]) -> (DMatrix<f64>, DVector<f64>) {
    let (mut hessian, mut gradient) =
        (DMatrix::zeros(parameters.len(), parameters.len()), DVector::zeros(parameters.len()));
    let mut perturbed = parameters.to_vec();
    for sample in cases.iter().flatten() {
        let residual = sample.compute_residual(parameters);
        let derivatives = Vec::from_iter(sample.estimator.parameter_indices.iter().map(|&index| {
            let step = (parameters[index] * RELATIVE_STEP).max(MIN_STEP);
            perturbed[index] += step;
            let derivative = (sample.compute_residual(&perturbed) - residual) / f64::from(step);
            perturbed[index] = parameters[index];
            (index, derivative)
        }));
        for &(row, row_derivative) in &derivatives {
            gradient[row] += row_derivative * residual;
            derivatives.iter().for_each(|&(col, derivative)| hessian[(row, col)] += row_derivative * derivative);
        }
    }
    (hessian, gradient)
}

/// The root mean square of ln(estimate / time).
pub fn compute_rms_error(cases: &[Vec<Sample>], parameters: &[f32]) -> f64 {
    let squares = cases.iter().flatten().map(|sample| sample.compute_residual(parameters).powi(2));
    (squares.sum::<f64>() / cases.iter().flatten().count() as f64).sqrt()
}

/// The time of the candidate with the lowest estimate over that of the fastest one, as a geometric mean of `cases`.
pub fn compute_selection_slowdown(cases: &[Vec<Sample>], parameters: &[f32]) -> f64 {
    let compute_log_slowdown = |samples: &Vec<Sample>| {
        let estimate_time = |sample: &Sample| (sample.estimator.estimate_time)(parameters);
        let chosen =
            samples.iter().min_by(|a, b| estimate_time(a).total_cmp(&estimate_time(b))).expect("a case has samples");
        (chosen.microseconds / samples.iter().map(|sample| sample.microseconds).fold(f64::INFINITY, f64::min)).ln()
    };
    (cases.iter().map(compute_log_slowdown).sum::<f64>() / cases.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use warpmat::tuning::get_parameters;
    use warpmat::{Device, DeviceProfile};

    use super::*;
    use crate::cases::CASE_GENERATORS;

    #[test]
    fn fit_recovers_the_times_of_perturbed_parameters() {
        let (device, mut rng, initial) =
            (Device::emulator_with_profile(DeviceProfile::A100), Rng::with_seed(1), get_parameters());
        let actual = Vec::from_iter(initial.iter().map(|value| value * (0.5 + rng.f32() * 1.5)));
        let mut cases = Vec::new();
        for generate_case in CASE_GENERATORS.repeat(20) {
            generate_case(&device, &mut rng, 512, &mut |candidates| {
                cases.push(Vec::from_iter(candidates.into_iter().map(|candidate| Sample {
                    microseconds: (candidate.estimator.estimate_time)(&actual).into(),
                    estimator: candidate.estimator,
                })));
                Ok(())
            })
            .unwrap();
        }
        cases.retain(|samples| !samples.is_empty());

        let fitted = fit_parameters(&cases, &initial);
        assert!(compute_rms_error(&cases, &initial) > 0.1 && compute_selection_slowdown(&cases, &initial) > 1.01);
        assert!(compute_rms_error(&cases, &fitted) < 0.002 && compute_selection_slowdown(&cases, &fitted) < 1.001);
        // An A100 lacks Hopper's kernels.
        let is_read = |index| cases.iter().flatten().any(|sample| sample.estimator.parameter_indices.contains(&index));
        let unread = Vec::from_iter((0..initial.len()).filter(|&index| !is_read(index)));
        assert!(!unread.is_empty() && unread.iter().all(|&index| fitted[index] == initial[index]));
    }
}
