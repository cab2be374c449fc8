//! Exact integer arithmetic: the Game of Life on a torus, and walks in a random graph, checked against CPU references.
//!
//! ```text
//! cargo run --release --example life -- [SIDE GENERATIONS VERTICES]
//! ```

mod game;
#[path = "../common/terminal.rs"]
mod terminal;
mod walks;

use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use warpmat::{Device, Matrix};

fn main() -> Result<()> {
    let dev = Device::auto()?;
    let defaults = if dev.is_gpu() { [2048, 100, 2048] } else { [256, 100, 256] };
    let [size, generations, vertex_count] = terminal::parse_sizes("life [SIDE GENERATIONS VERTICES]", defaults)?;
    println!("Running on {dev}");
    run_life(&dev, size, generations)?;
    run_walks(&dev, vertex_count)
}

fn run_life(dev: &Device, size: usize, generations: usize) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut cells = Matrix::from_fn(dev, (size, size), |_, _| i32::from(rng.bool()))?;
    let mut expected = cells.to_vec()?;

    let (bar, start) = (terminal::create_progress_bar("generations", generations)?, Instant::now());
    game::advance_generations(&mut cells, generations, || bar.inc(1))?;
    let live_count = cells.sum()?;
    drop(bar);
    println!("{live_count} of {size}×{size} cells live after {generations} generations, in {:.1?}", start.elapsed());

    for _ in terminal::create_progress_bar("generations checked", generations)?.wrap_iter(0..generations) {
        expected = compute_next_generation(&expected, size);
    }
    ensure!(cells.to_vec()? == expected, "the cells differ from the CPU reference");
    println!("The CPU reference gives the same cells.");
    Ok(())
}

fn compute_next_generation(cells: &[i32], size: usize) -> Vec<i32> {
    let get_neighbourhood = |index: usize| {
        [if index == 0 { size } else { index } - 1, index, if index + 1 == size { 0 } else { index + 1 }]
    };
    let compute_next_cell = |row: usize, col: usize| {
        let cell = cells[row * size + col];
        let neighbourhood_sum: i32 = get_neighbourhood(row)
            .iter()
            .flat_map(|row| get_neighbourhood(col).map(|col| cells[row * size + col]))
            .sum();
        i32::from(matches!((cell, neighbourhood_sum - cell), (_, 3) | (1, 2)))
    };
    (0..size).flat_map(|row| (0..size).map(move |col| compute_next_cell(row, col))).collect()
}

fn run_walks(dev: &Device, vertex_count: usize) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let adjacency =
        Matrix::from_fn(dev, (vertex_count, vertex_count), |_, _| i32::from(rng.usize(..vertex_count) < 8))?;

    let start = Instant::now();
    let (counts, length) = walks::count_walks(&adjacency, 20)?;
    let ((from, to), total) = (counts.argmax()?, counts.sum()?);
    println!("{total} walks of {length} steps among {vertex_count} vertices, in {:.1?}", start.elapsed());
    println!("The most, {}, lead from vertex {from} to vertex {to}.", counts.get(from, to)?);

    let nonzeros = adjacency.to_vec()?.into_iter().enumerate().filter(|&(_, value)| value == 1);
    let edges = Vec::from_iter(nonzeros.map(|(index, _)| (index / vertex_count, index % vertex_count)));
    for (from, counts) in counts.to_vec()?.chunks(vertex_count).enumerate() {
        let mut expected = Vec::from_iter((0..vertex_count).map(|to| i64::from(to == from)));
        for _ in 0..length {
            let previous = std::mem::replace(&mut expected, vec![0; vertex_count]);
            edges.iter().for_each(|&(via, to)| expected[to] += previous[via]);
        }
        ensure!(counts.iter().map(|&count| i64::from(count)).eq(expected), "wrong walk counts from vertex {from}");
    }
    println!("The i64 CPU reference gives the same counts.");
    Ok(())
}

#[test]
fn results_match_the_cpu_reference() -> Result<()> {
    let dev = Device::auto()?;
    [1, 2, 37].into_iter().try_for_each(|size| run_life(&dev, size, 12).and(run_walks(&dev, size)))
}
