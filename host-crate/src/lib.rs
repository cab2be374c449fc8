//! Dense 2-D matrices of integers and floats on an NVIDIA GPU, with kernels that are written in Rust.
//!
//! The `cuda` feature runs them on a GPU. Without it, an emulator runs the same kernels on the CPU.
//!
//! ```
//! use warpmat::{Border, Device, Matrix};
//!
//! let dev = Device::auto()?;
//! let a = Matrix::from_slice(&dev, (2, 3), &[1, 2, 3, 4, 5, 6])?; // (rows, cols), row-major
//! let b = Matrix::full(&dev, (2, 3), 10)?;
//! let c = ((&a + &b) * 2 - &a).eval()?; // Operators build an expression, and `eval` runs it.
//! let p = a.matmul(&c.transpose()?)?;
//! assert_eq!(p.to_vec()?, [134, 152, 332, 377]);
//!
//! let e = a.correlate(&p, Border::Wrap)?;
//! assert_eq!(format!("{:?} {}", e.shape(), e.sum()?), "(2, 3) 20895");
//! # Ok::<(), warpmat::Error>(())
//! ```
//!
//! Calls queue work on the [`Device`] and return. Reading a result waits, and so does [`Device::synchronize`].
//! [`map`], [`reduce`], [`stencil`] and [`Matrix::matmul_semiring`] run a function of your own, and [`Device::launch`] a
//! whole kernel.
//!
//! # Features
//!
//! `ndarray`, `nalgebra` and `image` each add conversions from and to that crate's types.
//!
//! # Numbers
//!
//! - The [`Element`] types are `u8`, `i32`, `i64`, `f16`, `bf16`, `f32` and `f64`.
//! - Integer arithmetic wraps. Division truncates, and a zero divisor is [`Error::DivisionByZero`].
//! - Float `+ - * /` are correctly rounded, and keep subnormals.
//! - An expression of `f16` or `bf16` is computed in `f32`, and rounded once, when it is stored.
//! - The same call gives the same bits every time, and on every device of one [`DeviceProfile`] (a NaN's payload aside).
//! - [`Matrix::sum`], [`Matrix::matmul`] and [`Matrix::correlate`] each state their error bound.

// An operation passes through the layers in one direction: a `Matrix` method in `ops` or `expr` checks shapes, `plan`
// selects kernels and grids, a `Job` submits them to the device's backend, and the backend runs them.
#[macro_use]
mod example;

mod backend;
mod buffer;
mod custom;
mod device;
mod device_profile;
mod element;
mod error;
mod expr;
mod host;
mod interop;
mod job;
mod launch;
mod limits;
mod matrix;
mod ops;
mod pinned;
mod plan;
mod random;
mod recycled_vec;
mod settings;
mod shape;
mod storage;
mod tier;
mod trace;
#[cfg(feature = "tuning")]
#[doc(hidden)]
pub mod tuning;

pub use custom::{
    Inputs, Outputs, Targets, map, map_into, reduce, reduce_axis, reduce_axis_into, stencil, stencil_into,
    stencil_repeated, stencil_repeated_into,
};
pub use device::{Device, MemoryUse};
pub use device_profile::DeviceProfile;
pub use element::{Element, Float, Integer, MatmulElement};
pub use error::{Error, Result};
pub use expr::Expr;
pub use launch::{Argument, Arguments};
pub use limits::{MAX_EXPRESSION_OPERATIONS, MAX_SIDE};
pub use matrix::{Matrix, MatrixCow, MatrixView, MatrixViewMut, Slice};
pub use ops::{Metric, concatenate};
pub use pinned::PinnedBuffer;
pub use random::Rng;
pub use shape::{Axis, Shape};
pub use storage::{Borrowed, BorrowedMut, Cow, Owned, Storage, StorageMut};
pub use tier::Tier;
pub use trace::trace;
/// The border mode of a filter.
///
/// ```
/// # use warpmat::{Border, Device, Matrix};
/// # let dev = Device::auto()?;
/// let a = Matrix::from_slice(&dev, (1, 3), &[1, 2, 3])?;
/// let two_to_the_left = Matrix::from_slice(&dev, (1, 5), &[1, 0, 0, 0, 0])?;
/// assert_eq!(a.correlate(&two_to_the_left, Border::Mirror)?.to_vec()?, [3, 2, 1]);
/// # Ok::<(), warpmat::Error>(())
/// ```
///
#[doc(inline)]
pub use warpmat_kernels::filter::Border;
#[doc(inline)]
pub use warpmat_simt::emulator::profile;
#[doc(no_inline)]
pub use warpmat_simt::{Grid, Kernel, bf16, f16};

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))] // Its path differs in a packaged crate.
struct Readme;
