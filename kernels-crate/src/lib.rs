//! The kernels of warpmat. Each is written once, for all element types, for the GPU and for the emulator.
//!
//! Arithmetic is on the four [`Number`] types. A narrower type is only [`Stored`]: it is converted on load and store.
//!
//! Suggested reading order: [`elementwise`] (with [`strip`]), [`geometry`], [`gemm::gemv`], [`filter`] (with [`tile`]),
//! [`expr`], [`reduce`], [`gemm`].
//!
//! [`custom`] turns a function of your own into such a kernel.
//!
//! Each dimension is below 2³¹, so indices fit 32 bits and bounds checks use [`index32`](warpmat_simt::View::index32).
//!
//! Kernels do not validate their arguments. The host checks shapes, and selects the `ALIGNED` instance of a kernel only
//! when every view [is aligned](warpmat_simt::View::is_aligned).

#![no_std]
#![expect(clippy::needless_range_loop, reason = "a loop index selects a register, and usually an address too")]

// The attributes of `custom` name this crate.
extern crate self as warpmat_kernels;

pub mod custom;
pub mod elementwise;
pub mod expr;
pub mod fast_divmod;
pub mod filter;
mod float;
pub mod gemm;
pub mod geometry;
mod narrow;
mod number;
mod quad_access;
pub mod random;
pub mod reduce;
pub mod semirings;
pub mod strided;
pub mod strip;
pub mod thread_group;
pub mod tile;

pub use float::Float;
pub use narrow::round_to_odd;
pub use number::{Number, Stored};

/// The width and height, in threads, of a block of the element-wise and geometry kernels.
pub const BLOCK_DIM: usize = 16;

/// The threads per block, in most kernels.
pub const THREADS: usize = BLOCK_DIM * BLOCK_DIM;

/// Global memory is written in sectors of this size. A partial sector write costs more than a full one, so in an
/// unaligned matrix each row's strip is shifted to start on a sector boundary.
pub const SECTOR_BYTES: usize = 32;

/// An optimisation barrier for `index`. Without it, LLVM hoists derived values out of loops, which spills registers.
#[inline(always)]
fn black_box_index(index: usize) -> usize {
    warpmat_simt::math::black_box(index as u32) as usize
}
