//! Runs the device code of `kernels`.
//!
//! - `cargo run` runs it on the emulator, under the checker, which detects data races and other kernel bugs.
//! - `WARPMAT_DEVICE=emulator cargo run` is faster, and checks less.
//! - `cargo run --features cuda` runs it on a GPU.

mod kernels;

use std::process::ExitCode;

use warpmat::{Device, Grid, Matrix, Result};

use crate::kernels::{TILE, axpy, softplus, transpose};

fn run() -> Result<()> {
    let dev = Device::auto_checked()?;
    let signal = Matrix::from_slice(&dev, (1, 3), &[-2.0, 0.0, 2.0])?;
    println!("softplus: {:.3}", warpmat::map(softplus { sharpness: 1.0 }, &signal)?);

    let x = Matrix::from_slice(&dev, (2, 3), &[1, 2, 3, 4, 5, 6])?;
    let mut y = Matrix::full(&dev, (2, 3), 100)?;

    // SAFETY: `x` has the shape of `y`, and each thread accesses only its own element.
    unsafe { dev.launch(axpy::kernel(), (&mut y, 2, &x)) }?;
    println!("2x + y on {dev}:\n{y}");

    let mut transposed = Matrix::zeros(&dev, (3, 2))?;
    let grid = Grid::covering(transposed.shape(), (TILE, TILE));
    // SAFETY: the kernel checks its bounds, and a barrier separates its writes to the tile from its reads.
    unsafe { dev.launch_on(grid, transpose::kernel(), (&mut transposed, &y)) }?;
    println!("transposed:\n{transposed}");
    Ok(())
}

/// Prints an error as text. Returning it from `main` would print its fields.
fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
