//! A kernel crate like a user's, for the tests and the benchmarks. Each module is a set of kernels.

#![no_std]

pub mod collectives;
pub mod corners;
#[path = "../../../template/src/kernels/elementwise.rs"]
mod elementwise;
pub mod operations;
pub mod patterns;
pub mod seeded_bugs;
#[path = "../../../template/src/kernels/tiled.rs"]
mod tiled;

pub use elementwise::axpy;
pub use tiled::{TILE, transpose};
