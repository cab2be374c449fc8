//! Safe operations from a function of your own.
//!
//! An attribute compiles the function into one of this module's kernels, which supplies the thread indices, the memory
//! accesses and the synchronisation. `warpmat` launches it, with no `unsafe` at the definition or the call.
//!
//! | Attribute | Goes on | Is run by |
//! |---|---|---|
//! | [`#[map]`](map) | a function of elements | `warpmat::map` |
//! | [`#[stencil]`](stencil) | a function of [`Window`]s | `warpmat::stencil`, `warpmat::stencil_repeated` |
//! | [`#[reduce]`](reduce) | an `impl` of [`Reduce`] | `warpmat::reduce`, `warpmat::reduce_axis` |
//! | [`#[semiring]`](semiring) | an `impl` of [`Semiring`] | `Matrix::matmul_semiring` |
//!
//! The function must be *pure*: it must not reach shared memory, a view, a barrier or a warp operation. The emulator
//! faults if it does, and the builder rejects its PTX. It may be called more than once for an element, but never with
//! padding or other values that the operands do not imply.

#[doc(hidden)]
pub mod body;
#[doc(hidden)]
pub mod map_kernel;
mod operands;
#[doc(hidden)]
pub mod reduce_kernels;
#[doc(hidden)]
pub mod semiring_kernels;
#[doc(hidden)]
pub mod stencil_kernel;
mod traits;

pub use warpmat_macros::{map, reduce, semiring, stencil};
#[doc(inline)]
pub use warpmat_simt::elements::Elements;
#[doc(inline)]
pub use warpmat_simt::window::Window;

#[doc(hidden)]
pub use self::operands::{MAX_OPERANDS, Operands};
pub use self::traits::{Map, Reduce, Semiring, Stencil};
