//! Asynchronous copies and mbarriers. The caller of each `unsafe` function must pass valid addresses.

use warpmat_emulator::copies::{self, Transfer};
use warpmat_emulator::memory::check_alignment;
use warpmat_emulator::thread::require_arch;
use warpmat_emulator::{Arch, Space, mbarrier};

#[track_caller]
pub unsafe fn copy_start(target: usize, source: usize, bytes: usize, in_bounds: bool) {
    require_arch(Arch::Sm80, "cp.async");
    // SAFETY: guaranteed by the caller.
    unsafe { copies::start(Transfer { target, source: in_bounds.then_some(source), bytes }) }
}

#[track_caller]
pub fn copy_commit() {
    require_arch(Arch::Sm80, "cp.async.commit_group");
    copies::commit();
}

#[track_caller]
pub fn copy_wait<const PENDING: usize>() {
    require_arch(Arch::Sm80, "cp.async.wait_group");
    copies::wait(PENDING);
}

#[track_caller]
pub unsafe fn copy_arrive(barrier: usize) {
    require_arch(Arch::Sm90, "cp.async.mbarrier.arrive");
    // SAFETY: guaranteed by the caller.
    unsafe { copies::arrive_on_landing(barrier) }
}

#[track_caller]
pub unsafe fn copy_bulk(target: usize, source: usize, bytes: usize, barrier: usize) {
    require_arch(Arch::Sm90, "cp.async.bulk");
    check_alignment(Space::Shared, target + bytes, crate::VECTOR_BYTES);
    // SAFETY: guaranteed by the caller.
    unsafe { copies::start_bulk(Transfer { target, source: Some(source), bytes }, barrier) }
}

/// The emulator has no async proxy, so there is nothing to order.
#[track_caller]
pub fn bulk_fence() {
    require_arch(Arch::Sm90, "fence.proxy.async");
}

#[track_caller]
pub unsafe fn mbarrier_init(address: usize, arrivals: u32) {
    require_arch(Arch::Sm90, "mbarrier.init");
    // SAFETY: guaranteed by the caller.
    unsafe { mbarrier::init(address, arrivals) }
}

#[track_caller]
pub unsafe fn mbarrier_arrive(address: usize) {
    // SAFETY: guaranteed by the caller.
    unsafe { mbarrier_arrive_expecting(address, 0) }
}

#[track_caller]
pub unsafe fn mbarrier_arrive_expecting(address: usize, bytes: u32) {
    require_arch(Arch::Sm90, "mbarrier.arrive");
    // SAFETY: guaranteed by the caller.
    unsafe { mbarrier::arrive(address, bytes) }
}

#[track_caller]
pub unsafe fn mbarrier_wait(address: usize, odd: bool) {
    require_arch(Arch::Sm90, "mbarrier.try_wait");
    // SAFETY: guaranteed by the caller.
    unsafe { mbarrier::wait(address, odd) }
}
