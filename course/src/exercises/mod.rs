//! The exercises. Edit one, and run `cargo xtask learn NAME`.

pub mod add;
pub mod add_row;
pub mod barrier_divergence;
pub mod column_sums;
pub mod difference;
pub mod guard;
pub mod halo;
pub mod interleave;
pub mod mirror;
pub mod pad;
pub mod race;
pub mod reuse;
pub mod rotate;
pub mod shuffle;
pub mod swap_axes;
pub mod tile;
pub mod tiled_matmul;
pub mod tree;
pub mod vectors;
pub mod wrap;
