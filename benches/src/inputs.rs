//! Pseudorandom inputs that inputs.py reproduces without a transfer.

use warpmat::{Device, Element, Matrix, Result, Shape};

/// The period of the elements, a prime. Repetition lets a matrix of gigabytes be generated on the device.
const PERIOD: usize = 1_048_573;

/// Applies `hash_to_element` to a hash of each element's index and `seed`.
pub fn generate_elements<T: Copy>((rows, cols): Shape, seed: u32, hash_to_element: impl Fn(u32) -> T) -> Vec<T> {
    let mix = |state: u32| (state ^ state >> 15).wrapping_mul(0x2c1b_3c6d);
    let hash = |index: usize| mix(mix(mix((index as u32).wrapping_add(seed.wrapping_mul(0x9e37_79b9)))));
    let period = Vec::from_iter((0..PERIOD.min(rows * cols)).map(|index| hash_to_element(hash(index))));
    let mut elements = period.repeat((rows * cols).div_ceil(PERIOD));
    elements.truncate(rows * cols);
    elements
}

/// A matrix on `device` of `hash_to_element` applied to a hash of each index and `seed`.
pub fn generate_matrix<T: Element>(
    device: &Device,
    shape: Shape,
    seed: u32,
    hash_to_element: impl Fn(u32) -> T,
) -> Result<Matrix<T>> {
    let len = shape.0 * shape.1;
    if len <= PERIOD {
        return Matrix::from_slice(device, shape, &generate_elements(shape, seed, hash_to_element));
    }
    let (period, period_count) = (generate_matrix(device, (1, PERIOD), seed, hash_to_element)?, len.div_ceil(PERIOD));
    period
        .broadcast((period_count, PERIOD))?
        .reshape((1, period_count * PERIOD))?
        .slice(.., ..len)?
        .reshape(shape)?
        .try_clone()
}

/// In (−1, 1), and never 0.
pub fn hash_to_uniform(hash: u32) -> f64 {
    (f64::from(hash as i32) + 0.5) / 2_f64.powi(31)
}
