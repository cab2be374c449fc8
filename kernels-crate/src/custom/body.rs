//! The link between an operation and its kernels, which the attributes generate. It is no stable API.

#[cfg(not(target_arch = "nvptx64"))]
use warpmat_simt::Kernel;
use warpmat_simt::{Param, math};

/// The code of a kernel whose argument is `Self`, for the operation `Op` on the elements `I`. It has
/// [`THREADS`](crate::THREADS) threads per block.
pub trait Body<Op, I>: Param {
    /// Its shared memory.
    const SHARED_BYTES: usize = 0;
    /// Its `min_blocks`. The function's register use is unknown, so this leaves a wide margin.
    const MIN_BLOCKS: usize = 1;

    /// `VARIANT` is the kernel's flag, if it has one.
    fn run<const VARIANT: bool>(self, operation: Op);

    /// Calls each function of `operation` that `run` does, on opaque values, so that the builder can check its PTX.
    fn probe(operation: Op);
}

/// An operation that has a kernel for the argument `P`.
///
/// # Safety
///
/// The kernel calls `<P as Body<Self, I>>::run` and nothing else, and the builder checks `probe`.
#[cfg(not(target_arch = "nvptx64"))]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no kernels for the elements `{I}`",
    note = "put `#[reduce]` or `#[semiring]` on its `impl`, or define it with `#[map]` or `#[stencil]`"
)]
pub unsafe trait Compiled<P: Param, I>: Param {
    /// The instance for `variant`. An operation may have no fields, and so no PTX parameter, so it comes last.
    fn get_kernel(variant: bool) -> Kernel<(P, Self)>;
}

/// Bits that the compiler knows nothing of.
#[inline(always)]
pub(super) fn create_opaque_bits() -> u64 {
    math::black_box(0)
}
