//! Your device code. This module is compiled twice: for the emulator, and with the `cuda` feature for the GPU too. So it
//! uses only `core`, `warpmat_simt` and `warpmat_kernels`.

mod activation;
mod elementwise;
mod tiled;

pub use activation::softplus;
pub use elementwise::axpy;
pub use tiled::{TILE, transpose};
