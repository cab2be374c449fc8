//! Counting the walks in a graph. The counts soon exceed 2²⁴, above which `f32` would round them.

use warpmat::{Axis, Matrix, Result};

/// The walk count of each vertex pair, and the walk length: `max_length`, or less if another step could overflow.
///
/// `adjacency` has a 1 for each edge, and a 0 elsewhere.
pub fn count_walks(adjacency: &Matrix<i32>, max_length: usize) -> Result<(Matrix<i32>, usize)> {
    // `matmul` wraps on overflow. Each count sums at most `max_degree` previous counts, which bounds it in advance.
    let max_degree = adjacency.sum_axis(Axis(0))?.max()?;
    let (mut walks, mut length) = (adjacency.try_clone()?, 1);
    while length < max_length && walks.max()?.checked_mul(max_degree).is_some() {
        (walks, length) = (walks.matmul(adjacency)?, length + 1);
    }
    Ok((walks, length))
}
