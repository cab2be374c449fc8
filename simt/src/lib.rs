//! The device-side API of a kernel: its [`thread`], its [`warp`], [`View`]s of global memory and [`Shared`] memory.
//! Threads combine their values with [`atomic`]s, and with the collectives [`reduce`], [`scan`] and [`sort`].
//! [`math`] has the functions that `core` lacks.
//! Newer GPUs add asynchronous [`copy`] instructions, the [`Mbarrier`], and tensor cores ([`mma`], [`wgmma`]).
//!
//! Compiled for `nvptx64`, each operation here is a GPU instruction. Compiled for anything else, it is a call into
//! `warpmat-emulator`. So one function, marked [`#[kernel]`](kernel), runs on both.
//!
//! ```
//! use warpmat_simt::emulator::memory::Allocation;
//! use warpmat_simt::{Grid, Scalar, ViewMut, kernel, thread};
//!
//! #[kernel(types(i32, f32), block(16, 16))]
//! fn fill<T: Scalar>(out: ViewMut<T>, value: T) {
//!     let at = thread::index_2d();
//!     out.set(at.y, at.x, value); // Out-of-bounds threads write nothing.
//! }
//!
//! let memory = Allocation::new(20 * 30 * 4).unwrap();
//! // SAFETY: only the launch below accesses the view.
//! let out = unsafe { ViewMut::new(memory.address(), 20, 30, 30) };
//! let launch = fill::kernel::<f32>().on(Grid::covering((20, 30), (16, 16)), (out, 1.5));
//! // SAFETY: `memory` holds the view, and each thread writes an element of its own.
//! unsafe { launch.emulate() }?;
//! # Ok::<(), warpmat_simt::emulator::Error>(())
//! ```
//!
//! A kernel exists only for the types that it lists:
//!
//! ```compile_fail,E0080
//! # use warpmat_simt::{Scalar, ViewMut, kernel};
//! #[kernel(types(i32, f32), block(16, 16))]
//! fn fill<T: Scalar>(out: ViewMut<T>, value: T) {}
//!
//! fill::kernel::<f64>();
//! ```
//!
//! # The launch contract
//!
//! Kernel code needs no `unsafe`. It gets its views and its shared memory from a launch, and a launch is `unsafe`.
//! The caller of a launch guarantees that:
//!
//! 1. each view and each [`Cursor`]'s rectangle that the kernel accesses lies in memory of that device, which stays
//!    allocated until the kernel ends;
//! 2. each access lies inside its view or array, and a vector access starts at a multiple of 16 bytes;
//! 3. no two threads access one element, one of them writing, unless both accesses are atomic, or a barrier or
//!    [a release and an acquire](atomic) order them, and no thread accesses the target of a copy that is in flight;
//! 4. the whole block reaches each barrier, the whole warp each [`warp`] and [`mma`] operation, and the whole
//!    warpgroup each [`wgmma`] operation, which includes those that reallocate registers;
//! 5. the kernel keeps no view, cursor, [`Shared`], [`Mbarrier`] or [`Constant`] past the end of its thread, and shares
//!    nothing on its stack with another thread. The emulator stops a thread without unwinding it.
//!
//! The emulator checks 2, and that no thread returns while others wait for it. `Launch::check` checks 1 to 4. Only a
//! kernel that uses statics or `std` can break 5. A GPU checks nothing.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(allow_internal_unstable, asm_experimental_arch, link_llvm_intrinsics),
    allow(internal_features)
)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[cfg(not(target_arch = "nvptx64"))]
mod adapt;
pub mod atomic;
mod constant;
pub mod copy;
mod cursor;
mod dtype;
pub mod elements;
#[doc(hidden)]
pub mod expansion;
mod index32;
#[cfg(not(target_arch = "nvptx64"))]
mod launch;
pub mod math;
mod mbarrier;
pub mod mma;
pub mod operator;
mod print;
pub mod reduce;
mod scalar;
pub mod scan;
mod shared;
pub mod sort;
#[cfg_attr(target_arch = "nvptx64", path = "sys/ptx/mod.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "sys/emulated/mod.rs")]
mod sys;
pub mod thread;
mod value;
mod view;
pub mod warp;
pub mod wgmma;
pub mod window;

#[cfg(not(target_arch = "nvptx64"))]
pub use adapt::adapt_module;
pub use constant::Constant;
pub use cursor::Cursor;
pub use dtype::DType;
#[doc(no_inline)]
pub use half::{bf16, f16};
pub use index32::Index32;
#[cfg(not(target_arch = "nvptx64"))]
pub use launch::{Args, Entry, Grid, Kernel, Launch, check_parameters};
pub use mbarrier::Mbarrier;
#[doc(hidden)]
pub use print::print_line;
pub use scalar::{Param, Scalar, VECTOR_BYTES, Vector};
pub use shared::Shared;
pub use value::{ScalarMap, Value};
pub use view::{View, ViewMut};
#[cfg(not(target_arch = "nvptx64"))]
pub use warpmat_emulator as emulator;
pub use warpmat_macros::{Param, Value, device, kernel};

/// A kernel's source location, as `crate::module:line`. The host's build and the GPU's each record it.
#[doc(hidden)]
#[macro_export]
macro_rules! source {
    () => {
        concat!(module_path!(), ":", line!())
    };
}
