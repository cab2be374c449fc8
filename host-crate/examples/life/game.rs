//! Conway's Game of Life on a torus: a filter and an expression for each generation.

use warpmat::{Border, Matrix, Result};

/// Advances `cells`, which are 0 or 1, and calls `on_generation` after each generation.
pub fn advance_generations(cells: &mut Matrix<i32>, generations: usize, mut on_generation: impl FnMut()) -> Result<()> {
    // Each neighbour scores 2, and the cell itself 1. So three neighbours give 6 or 7, and two of a live cell give 5.
    let weights = Matrix::from_slice(cells.device(), (3, 3), &[2, 2, 2, 2, 1, 2, 2, 2, 2])?;
    let mut score = Matrix::zeros(cells.device(), cells.shape())?;
    for _ in 0..generations {
        cells.correlate_into(&weights, Border::Wrap, &mut score)?;
        cells.assign((&score - 6).abs().less_equal(1))?;
        on_generation();
    }
    Ok(())
}
