//! A mixed workload: a few small operations of every family.

use warpmat::{Axis, Border, Device, Matrix, Result};

/// The operations in a round.
pub const OPERATIONS_PER_ROUND: usize = 10;

/// The round count after which the shapes repeat. There are more sizes than entries in a GPU's buffer cache.
pub const PERIOD: usize = 40;

/// Runs round `round_index`, and returns whether its result is correct.
pub fn run_round(device: &Device, round_index: usize) -> Result<bool> {
    let n = 1 + round_index % PERIOD;
    let ones = Matrix::from_slice(device, (n, n), &[1; PERIOD * PERIOD][..n * n])?;
    let sevens = (&ones + Matrix::full(device, (n, n), 2)? * 3).eval()?;
    let product = sevens.matmul(&ones)?;
    let wide = product.transpose()?.hconcat(&product)?;
    let row = wide.correlate(&ones.row(0)?, Border::Wrap)?.max_axis(Axis(0))?;
    let (elements, sum) = (row.to_vec()?, row.sum()?);
    Ok(elements == vec![(7 * n * n) as i32; 2 * n] && sum == (14 * n * n * n) as i64)
}

/// Runs at least `operation_count` operations, and returns whether every result is correct.
pub fn run_rounds(device: &Device, operation_count: usize) -> Result<bool> {
    (0..operation_count.div_ceil(OPERATIONS_PER_ROUND))
        .try_fold(true, |all_correct, round_index| Ok(all_correct & run_round(device, round_index)?))
}
