//! Asynchronous copies from global to shared memory (`cp.async`). They bypass registers, and overlap with computation.

use crate::sys::pipeline;
use crate::{Mbarrier, Scalar, Shared, View};

/// Starts copying the element at `(row, col)`, or with `VECTOR` the aligned 16 bytes there, to `target[index]`. Out of
/// bounds, it fills with zeros. Needs `arch = "sm_80"`.
#[inline(always)]
#[track_caller]
pub fn start<T: Scalar, const VECTOR: bool>(target: Shared<T>, index: usize, source: View<T>, row: usize, col: usize) {
    const { assert!(VECTOR || size_of::<T>() >= 4, "an asynchronous copy moves at least 4 bytes") };
    let count = if VECTOR { T::LANES } else { 1 };
    let in_bounds = source.contains(row, col);
    let address = if in_bounds { source.checked_address(row, col, count) } else { source.address_of(row, col) };
    // SAFETY: launch contract 1 to 3. An out-of-bounds address is not read.
    unsafe { pipeline::copy_start(target.checked_address(index, count), address, count * size_of::<T>(), in_bounds) }
}

/// Commits the copies that this thread has started since the last call as one group (`cp.async.commit_group`).
#[inline(always)]
#[track_caller]
pub fn commit() {
    pipeline::copy_commit();
}

/// Waits for all of this thread's groups but the last `PENDING` (`cp.async.wait_group`). Other threads need a barrier
/// to see the data.
#[inline(always)]
#[track_caller]
pub fn wait<const PENDING: usize>() {
    pipeline::copy_wait::<PENDING>();
}

/// Arrives at `barrier` once the copies that this thread has started have completed. Needs `arch = "sm_90"`.
#[inline(always)]
#[track_caller]
pub fn arrive_on_landing(barrier: Mbarrier) {
    // SAFETY: launch contract 2.
    unsafe { pipeline::copy_arrive(barrier.address()) }
}

/// Starts a bulk copy by the tensor memory accelerator (TMA) of `count` elements, from `(row, col)` on, to the start of
/// `target`. They must be in bounds, aligned, and whole vectors. Their bytes count towards the transaction count of
/// `barrier`. Needs `arch = "sm_90"`.
///
/// If this kernel has loaded from or stored to `target`, or stored to `source`, the copy needs a [`fence_for_bulk`].
#[inline(always)]
#[track_caller]
pub fn bulk<T: Scalar>(
    target: Shared<T>,
    source: View<T>,
    (row, col): (usize, usize),
    count: usize,
    barrier: Mbarrier,
) {
    let (target, source) = (target.checked_address(0, count), source.checked_address(row, col, count));
    // SAFETY: launch contract 1 to 3.
    unsafe { pipeline::copy_bulk(target, source, count * size_of::<T>(), barrier.address()) }
}

/// Orders this thread's earlier loads and stores before later [`bulk`] copies (`fence.proxy.async`). Needs
/// `arch = "sm_90"`.
///
/// The TMA accesses memory through PTX's *async proxy*, which a barrier alone does not order. Call this before the
/// barrier that lets the copy start. The checker does not detect a missing fence. [`wgmma`](crate::wgmma) also uses the
/// async proxy, so its reads need no fence, and nor do reads of a completed copy's data.
#[inline(always)]
#[track_caller]
pub fn fence_for_bulk() {
    pipeline::bulk_fence();
}
