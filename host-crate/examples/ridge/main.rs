//! Fits a linear model to synthetic data, and checks the fit in `f64` on the host.
//!
//! ```text
//! cargo run --release --example ridge -- [SAMPLES FEATURES]
//! ```

mod solve;
#[path = "../common/terminal.rs"]
mod terminal;

use std::time::Instant;

use anyhow::{Result, ensure};
use warpmat::{Device, Matrix};

fn main() -> Result<()> {
    let dev = Device::auto()?;
    let [sample_count, feature_count] =
        terminal::parse_sizes("ridge [SAMPLES FEATURES]", [if dev.is_gpu() { 8192 } else { 512 }; 2])?;
    run(&dev, sample_count, feature_count)
}

fn run(dev: &Device, sample_count: usize, feature_count: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut generate_uniform = |shape| Matrix::from_fn(dev, shape, |_, _| rng.f32() * 2.0 - 1.0);
    let (x, true_weights, noise) = (
        generate_uniform((sample_count, feature_count))?,
        generate_uniform((feature_count, 1))?,
        generate_uniform((sample_count, 1))?,
    );
    let (y, lambda) = ((x.matvec(&true_weights)? + noise).eval()?, sample_count as f32 / 100.0);

    let (bar, start, mut steps) =
        (terminal::create_progress_bar("steps at most", solve::MAX_STEPS)?, Instant::now(), 0);
    let w = solve::solve_ridge(&x, &y, lambda, |step, residual| {
        steps = step;
        bar.set_position(step as u64);
        bar.set_message(format!("(residual {residual:.1e})"));
    })?;
    drop(bar);
    println!("{sample_count} samples of {feature_count} features: {steps} steps in {:.1?} on {dev}", start.elapsed());
    println!("weights {:.3}\ntruth   {:.3}", w.t(), true_weights.t());

    let (x, y, w) = (x.to_vec()?, y.to_vec()?, w.to_vec()?);
    let relative_gradient =
        compute_gradient_norm(&x, &y, lambda, &w) / compute_gradient_norm(&x, &y, lambda, &vec![0.0; feature_count]);
    ensure!(
        relative_gradient <= 10.0 * f64::from(solve::TOLERANCE),
        "relative gradient {relative_gradient:.1e} is too large"
    );
    println!("In f64 on the host, the gradient at these weights is {relative_gradient:.1e} of that at zero.");
    Ok(())
}

/// The L2 norm of Xᵀ(X·w − y) + λw, which is 0 at the minimum.
fn compute_gradient_norm(x: &[f32], y: &[f32], lambda: f32, w: &[f32]) -> f64 {
    let mut gradient = Vec::from_iter(w.iter().map(|&w| f64::from(lambda) * f64::from(w)));
    for (row, &y) in x.chunks(w.len()).zip(y) {
        let error = row.iter().zip(w).map(|(&x, &w)| f64::from(x) * f64::from(w)).sum::<f64>() - f64::from(y);
        gradient.iter_mut().zip(row).for_each(|(sum, &x)| *sum += f64::from(x) * error);
    }
    gradient.iter().map(|term| term * term).sum::<f64>().sqrt()
}

#[test]
fn the_gradient_vanishes() -> Result<()> {
    let dev = Device::auto()?;
    [(1, 1), (70, 33), (20, 45)]
        .into_iter()
        .try_for_each(|(sample_count, feature_count)| run(&dev, sample_count, feature_count))
}
