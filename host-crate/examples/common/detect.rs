//! Edge detection. Everything between the upload and the download stays on the device.

use warpmat::{Axis, Border, Expr, Matrix, Result};

/// A Gaussian with σ = √2, times 256.
pub const GAUSSIAN: [f32; 9] = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0];

/// The Sobel filter for the horizontal gradient.
pub const SOBEL: [f32; 9] = [-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0];

/// The minimum normalisation divisor, a gradient of one grey level, so that a blank image stays black.
pub const MIN_GRADIENT: f32 = 256.0 * 256.0;

/// The maximum gradient magnitude among the blurred `layers`, scaled so that the strongest edge is 255.
pub fn detect_edges(layers: &[Matrix<f32>]) -> Result<Matrix<f32>> {
    let dev = layers[0].device();
    let (gaussian, sobel) = (Matrix::from_slice(dev, (1, 9), &GAUSSIAN)?, Matrix::from_slice(dev, (3, 3), &SOBEL)?);
    let compute_squared_gradient = |layer: &Matrix<f32>| -> Result<Expr<'static, f32>> {
        let blurred = layer.correlate_separable(&gaussian, &gaussian, Border::Mirror)?;
        let gradient_x = Expr::from(blurred.correlate(&sobel, Border::Mirror)?);
        let gradient_y = Expr::from(blurred.correlate(&sobel.t(), Border::Mirror)?);
        Ok(&gradient_x * &gradient_x + &gradient_y * &gradient_y)
    };
    let mut squared = compute_squared_gradient(&layers[0])?;
    for layer in &layers[1..] {
        squared = squared.maximum(compute_squared_gradient(layer)?);
    }

    // `magnitude` is never stored, and its maximum is never copied to the host.
    let magnitude = squared.sqrt();
    let max_magnitude = magnitude.clone().max_axis(Axis::BOTH)?;
    (magnitude / max_magnitude.maximum(MIN_GRADIENT) * 255.0).eval()
}
