//! The GEMM kernels, by the instructions of their main loop.
//!
//! | Module | Runs on | Types |
//! |---|---|---|
//! | [`fma`] | the CUDA cores (fused multiply-add) | all |
//! | [`dmma`] | the `f64` tensor cores of every GPU since Hopper | `f64` |
//! | [`imma`] | the tensor cores of every GPU since Ampere | `i32`, [split](super::ozaki) into bytes |
//! | [`wgmma`] | Hopper's tensor cores | `i32` and `f32`, [split](super::ozaki) into planes |

/// Exports a kernel's block tile shape to the host.
macro_rules! tile_size {
    ($kernel:ident, $size:expr $(, $tile_k:expr)?) => {
        #[cfg(not(target_arch = "nvptx64"))]
        impl $kernel {
            /// The rows and columns that a block computes.
            pub const TILE: (usize, usize) = $size;
            $(
                /// The length of a K tile.
                pub const TILE_K: usize = $tile_k;
            )?
        }
    };
}

pub(crate) mod block_tile;
pub mod dmma;
pub mod fma;
pub mod imma;
pub mod wgmma;
