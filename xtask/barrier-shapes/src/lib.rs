//! Kernels in which jump threading can duplicate a barrier into both arms of a branch.
//!
//! Each has the form `if c {..} step; if c {..}`. Without the builder's flags, the second condition is threaded through
//! `step`, so threads that diverge on `c` run different copies of it. `cargo xtask ptx --check` counts the copies.

#![no_std]
#![cfg(target_arch = "nvptx64")]
#![feature(asm_experimental_arch)]

mod intrinsics;

use warpmat_simt::{ViewMut, kernel};

use crate::intrinsics::run_between_guards;

/// Unlike a barrier or a shuffle intrinsic, `asm!` is not known to LLVM to be a convergent operation.
#[kernel(block(64))]
fn mma_between_guards(data: ViewMut<u32>) {
    run_between_guards(data, |value| {
        let (mut low, high) = (0u32, 0u32);
        // SAFETY: the whole warp executes this, and the instruction accesses only registers.
        unsafe {
            core::arch::asm!(
                "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {{{low}, {high}}}, {{{a}}}, {{{a}}}, {{{low}, {high}}};",
                low = inout(reg32) low, high = inout(reg32) high => _, a = in(reg32) value, options(nostack),
            );
        }
        low
    });
}
