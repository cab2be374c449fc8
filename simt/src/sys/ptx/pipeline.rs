//! Asynchronous copies and mbarriers. The caller of each `unsafe` function must pass valid addresses.

use super::asm;

#[inline(always)]
pub unsafe fn copy_start(target: usize, source: usize, bytes: usize, in_bounds: bool) {
    macro_rules! start {
        ($cache:literal, $bytes:literal) => {
            asm!(
                "{{ .reg .pred outside; setp.eq.u32 outside, {inside}, 0;",
                concat!("cp.async.", $cache, ".shared.global.L2::256B [{target}], [{source}], ", $bytes, ", outside; }}"),
                target = in(reg32) target as u32, source = in(reg64) source, inside = in(reg32) u32::from(in_bounds),
                options(nostack),
            )
        };
    }
    // SAFETY: guaranteed by the caller. The L2 hint prefetches the row's next K tile.
    // With the predicate set, the source is ignored and zeros are written.
    unsafe {
        match bytes {
            4 => start!("ca", 4),
            8 => start!("ca", 8),
            // Only this size can bypass the L1 cache.
            _ => start!("cg", 16),
        }
    }
}

#[inline(always)]
pub fn copy_commit() {
    // SAFETY: accesses no memory itself.
    unsafe { asm!("cp.async.commit_group;", options(nostack)) }
}

#[inline(always)]
pub fn copy_wait<const PENDING: usize>() {
    // SAFETY: accesses no memory itself.
    unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) }
}

#[inline(always)]
pub unsafe fn copy_arrive(barrier: usize) {
    // SAFETY: guaranteed by the caller. With `.noinc`, this is one of the arrivals that the barrier was initialised to
    // expect.
    unsafe { asm!("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [{}];", in(reg32) barrier as u32, options(nostack)) }
}

#[inline(always)]
pub unsafe fn copy_bulk(target: usize, source: usize, bytes: usize, barrier: usize) {
    // SAFETY: guaranteed by the caller. In a launch without clusters, a block's shared address is its cluster address.
    unsafe {
        asm!("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
            in(reg32) target as u32, in(reg64) source, in(reg32) bytes as u32, in(reg32) barrier as u32,
            options(nostack));
    }
}

#[inline(always)]
pub fn bulk_fence() {
    // SAFETY: accesses no memory itself.
    unsafe { asm!("fence.proxy.async;", options(nostack)) }
}

#[inline(always)]
pub unsafe fn mbarrier_init(address: usize, arrivals: u32) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        asm!("mbarrier.init.shared::cta.b64 [{}], {};", in(reg32) address as u32, in(reg32) arrivals, options(nostack));
    }
}

#[inline(always)]
pub unsafe fn mbarrier_arrive(address: usize) {
    // SAFETY: guaranteed by the caller.
    unsafe { asm!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) address as u32, options(nostack)) }
}

#[inline(always)]
pub unsafe fn mbarrier_arrive_expecting(address: usize, bytes: u32) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        asm!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};",
            in(reg32) address as u32, in(reg32) bytes, options(nostack));
    }
}

#[inline(always)]
pub unsafe fn mbarrier_wait(address: usize, odd: bool) {
    // `try_wait` can time out, so it is retried.
    let mut done = 0u32;
    while done == 0 {
        // SAFETY: guaranteed by the caller.
        unsafe {
            asm!(
                "{{ .reg .pred passed;",
                "mbarrier.try_wait.parity.shared::cta.b64 passed, [{address}], {odd};",
                "selp.u32 {done}, 1, 0, passed; }}",
                done = out(reg32) done, address = in(reg32) address as u32, odd = in(reg32) u32::from(odd),
                options(nostack),
            );
        }
    }
}
