//! Which kernels an operation launches, and on which grids.
//!
//! A plan depends only on shapes, alignment and the device's profile, and not on its free memory. So results are bitwise
//! identical on every device of a profile, and a test can plan an operation on a matrix too large to allocate.

mod arena;
mod cost_parameters;
pub(crate) mod custom;
mod dense;
mod elementwise;
mod estimate;
mod expr;
mod filter;
mod geometry;
mod interpreter;
mod passes;
mod product;
mod program;
mod queue;
mod random;
mod reduce;
mod region;
#[cfg(test)]
mod tests;
#[rustfmt::skip]
mod tuned;
#[cfg(feature = "tuning")]
pub(crate) mod tuning;

pub(crate) use dense::{Dense, create_view};
pub(crate) use elementwise::{fill, identity};
use estimate::{LAUNCH_MICROSECONDS, fills_tiles, get_overlapped_time, is_sector_aligned, select_fastest};
use expr::evaluate;
pub(crate) use filter::{filter, filter_separably};
pub(crate) use geometry::{concatenate, copy, make_contiguous};
pub(crate) use interpreter::interpret;
pub(crate) use passes::{Executor, Pass, Schedule, Spill};
pub use product::Products;
pub(crate) use product::{KernelSelection, product};
pub(crate) use program::{Operand, Program};
pub(crate) use queue::{NO_FLAG, Queue};
pub(crate) use random::generate_random;
pub(crate) use reduce::Flags;
use reduce::reduce;
pub(crate) use region::Region;
