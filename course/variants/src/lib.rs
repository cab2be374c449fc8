//! The kernel variants in `docs/book`, one module per chapter. The library kernel that ends each optimisation series is
//! in `warpmat-kernels`.

#![no_std]
#![expect(clippy::needless_range_loop, reason = "the index selects a register and usually computes an address too")]

pub mod barriers;
pub mod coalescing;
pub mod edges;
pub mod filter;
pub mod matmul;
pub mod reduction;
pub mod tensor;
pub mod threads;
pub mod transpose;
