//! The methods of `Matrix`, a file for each family. Each checks its operands, and leaves the rest to `plan`.

mod filter;
mod geometry;
mod product;
mod semiring;

pub use geometry::concatenate;
pub use semiring::Metric;
