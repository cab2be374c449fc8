//! Reductions.
//!
//! **Bottleneck:** memory bandwidth. The order of the additions must also be deterministic, which rules out atomics.
//! **Optimisation:** a fixed reduction tree: registers, then warp shuffles, then shared memory, then a second launch.

pub mod axis;
pub mod op;
pub mod short_rows;
