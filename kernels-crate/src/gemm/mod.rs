//! Matrix multiplication (GEMM): an M×K matrix A times a K×N matrix B.
//!
//! A kernel has the four parts that it would have in CUTLASS. Only the main loop differs between kernels.
//!
//! | Part | Its job |
//! |---|---|
//! | [`problem`] | describes the operands, the output and the split-K partitions |
//! | `scheduler` | assigns each block an output tile and a partition |
//! | [`mainloop`] | iterates over the K tiles of that partition, and accumulates in registers |
//! | [`epilogue`] | stores the accumulators |
//!
//! With several partitions, the output holds one partial product of each, and [`split_k`] sums them. A product with
//! one column has kernels of its own, in [`gemv`].

pub mod epilogue;
pub mod gemv;
pub mod mainloop;
pub mod ozaki;
mod pipeline;
pub mod problem;
mod scheduler;
pub mod split_k;
