//! The GPU backend of `sys`: one PTX instruction per function. `emulated` has the same interface.

#[macro_use]
mod atomic;
#[path = "../atomic_op.rs"]
mod atomic_op;
#[cfg(warpmat_device_check)]
mod check;
#[cfg(not(warpmat_device_check))]
mod entry;
pub mod intrinsics;
mod memory;
mod output;
pub mod pipeline;
pub mod tensor;

#[cfg(not(warpmat_device_check))]
use core::arch::asm;
use core::mem::MaybeUninit;

pub use atomic::{fence, store_relaxed};
pub use atomic_op::AtomicOp;
#[cfg(warpmat_device_check)]
use check::asm;
pub use memory::{global, shared, skip_load, skip_store};
pub use output::print_line;

use crate::{Scalar, f16};

// Rust has no statics in shared memory, so there is one array, whose size is given at launch.
#[cfg(not(warpmat_device_check))]
core::arch::global_asm!(".extern .shared .align 1024 .b8 simt_shared[];");

#[inline(always)]
pub fn thread_idx() -> [u32; 3] {
    [intrinsics::read_tid_x(), intrinsics::read_tid_y(), intrinsics::read_tid_z()]
}

#[inline(always)]
pub fn block_dim() -> [u32; 3] {
    [intrinsics::read_ntid_x(), intrinsics::read_ntid_y(), intrinsics::read_ntid_z()]
}

#[inline(always)]
pub fn block_idx() -> [u32; 3] {
    [intrinsics::read_ctaid_x(), intrinsics::read_ctaid_y(), intrinsics::read_ctaid_z()]
}

#[inline(always)]
pub fn grid_dim() -> [u32; 3] {
    [intrinsics::read_nctaid_x(), intrinsics::read_nctaid_y(), intrinsics::read_nctaid_z()]
}

/// The builder checks `function`'s PTX instead.
#[inline(always)]
pub fn run_pure<R>(function: impl FnOnce() -> R) -> R {
    function()
}

#[inline(always)]
pub fn barrier() {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::sync_block(0) }
}

#[inline(always)]
pub fn warp_barrier() {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::sync_warp(u32::MAX) }
}

#[inline(always)]
pub fn shuffle_xor(value: u32, mask: u32) -> u32 {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::shuffle_butterfly(u32::MAX, value, mask, 31) }
}

#[inline(always)]
pub fn shuffle_from(value: u32, lane: u32) -> u32 {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::shuffle_indexed(u32::MAX, value, lane, 31) }
}

#[inline(always)]
pub fn shuffle_up(value: u32, distance: u32) -> u32 {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::shuffle_up(u32::MAX, value, distance, 0) }
}

#[inline(always)]
pub fn shuffle_down(value: u32, distance: u32) -> u32 {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::shuffle_down(u32::MAX, value, distance, 31) }
}

/// A no-op on the GPU. Only the emulator checks it.
#[inline(always)]
pub fn check_shuffle_operand(_operand: usize) {}

#[inline(always)]
pub fn ballot(predicate: bool) -> u32 {
    // SAFETY: launch contract 4.
    unsafe { intrinsics::vote_ballot(u32::MAX, predicate) }
}

#[inline(always)]
pub fn rsqrt_f32(value: f32) -> f32 {
    let result: f32;
    // SAFETY: arithmetic.
    unsafe { asm!("rsqrt.approx.f32 {}, {};", out(reg32) result, in(reg32) value, options(pure, nomem, nostack)) }
    result
}

#[inline(always)]
pub fn minimum_f32(a: f32, b: f32) -> f32 {
    let result: f32;
    // SAFETY: arithmetic.
    unsafe {
        asm!("min.NaN.f32 {}, {}, {};", out(reg32) result, in(reg32) a, in(reg32) b, options(pure, nomem, nostack))
    }
    result
}

#[inline(always)]
pub fn black_box<T: Scalar>(value: T) -> T {
    let (mut narrow, mut wide) = (value.to_raw() as u32, value.to_raw());
    // SAFETY: the assembly is only a comment.
    unsafe {
        if size_of::<T>() <= 4 {
            asm!("// {}", inout(reg32) narrow, options(nomem, nostack));
            T::from_raw(narrow.into())
        } else {
            asm!("// {}", inout(reg64) wide, options(nomem, nostack));
            T::from_raw(wide)
        }
    }
}

#[inline(always)]
pub fn widen_f16(value: f16) -> f32 {
    let result: f32;
    // SAFETY: a conversion.
    unsafe { asm!("cvt.f32.f16 {}, {};", out(reg32) result, in(reg16) value.to_bits(), options(pure, nomem, nostack)) }
    result
}

#[inline(always)]
pub fn round_to_f16(value: f32) -> f16 {
    let bits: u16;
    // SAFETY: a conversion.
    unsafe { asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) value, options(pure, nomem, nostack)) }
    f16::from_bits(bits)
}

/// The `T` at `address` among the kernel's arguments, which have an address space of their own.
#[inline(always)]
pub unsafe fn load_argument<T>(address: usize) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller guarantees that `address` holds a `T`, which is aligned to 8 bytes and so made of whole words.
    unsafe {
        for index in 0..size_of::<T>() / 8 {
            let word: u64;
            asm!("ld.param.b64 {}, [{}];", out(reg64) word, in(reg64) address + index * 8, options(pure, nomem, nostack));
            value.as_mut_ptr().cast::<u64>().add(index).write(word);
        }
        value.assume_init()
    }
}

/// The address and size of the block's shared memory.
#[inline(always)]
pub fn shared_memory() -> (usize, usize) {
    let (address, bytes): (u32, u32);
    // SAFETY: reads a symbol's address and a special register.
    unsafe {
        asm!("mov.u32 {}, simt_shared;", out(reg32) address, options(pure, nomem, nostack));
        asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) bytes, options(pure, nomem, nostack));
    }
    (address as usize, bytes as usize)
}

/// `address + bytes`, opaque to LLVM, which would otherwise merge it with later constants and keep a register for
/// each result. ptxas folds those constants into the loads and stores.
#[inline(always)]
pub fn shared_offset(address: usize, bytes: usize) -> usize {
    let sum: u32;
    // SAFETY: an addition.
    unsafe {
        asm!("add.u32 {}, {}, {};", out(reg32) sum, in(reg32) address as u32, in(reg32) bytes as u32,
            options(pure, nomem, nostack));
    }
    sum as usize
}
