//! The device-only code of `warpmat-simt`, built without `core`. `cargo xtask probe` compiles it.
//!
//! It includes `simt`'s own intrinsics and entry macros, and has one kernel for each pattern in which a compiler may
//! duplicate a barrier. The feature gates of `simt` are passed on the command line.

#![feature(auto_traits, decl_macro, lang_items, no_core, rustc_attrs)]
#![allow(internal_features)]
#![no_core]

// The macros of `simt` name `::core`.
extern crate self as core;

#[lang = "pointee_sized"]
trait PointeeSized {}
#[lang = "meta_sized"]
trait MetaSized: PointeeSized {}
#[lang = "sized"]
trait Sized: MetaSized {}
#[lang = "copy"]
trait Copy {}
#[lang = "freeze"]
unsafe auto trait Freeze {}
#[lang = "unsafe_unpin"]
unsafe auto trait UnsafeUnpin {}

impl Copy for bool {}
impl Copy for u32 {}
impl Copy for usize {}
impl Copy for f32 {}
impl Copy for f64 {}
impl<T> Copy for *mut T {}

#[rustc_builtin_macro]
macro concat() {}
#[rustc_builtin_macro]
macro module_path() {}
#[rustc_builtin_macro]
macro line() {}

mod arch {
    #[rustc_builtin_macro]
    pub macro asm() {}
    #[rustc_builtin_macro]
    pub macro global_asm() {}
}

#[macro_export]
macro_rules! source {
    () => {
        concat!(module_path!(), ":", line!())
    };
}

#[macro_use]
#[path = "../../simt/src/sys/ptx/entry.rs"]
mod entry;
#[path = "../../simt/src/sys/ptx/intrinsics.rs"]
mod intrinsics;

arch::global_asm!(".extern .shared .align 1024 .b8 simt_shared[];");

pub struct Constant(pub usize);

impl Constant {
    unsafe fn new(address: usize) -> Self {
        Self(address)
    }
}

/// A kernel of the form `if inside {load} step; if inside {store}`.
macro_rules! guarded_kernel {
    ($name:literal, |$value:ident| $step:expr) => {
        const _: () = {
            ptx_entry!($name, [64, 0, 0, "sm_75"], (data: *mut u32, is_inside: *mut bool) {
                unsafe {
                    let (is_inside, mut $value) = (*is_inside, 0_u32);
                    if is_inside {
                        arch::asm!("ld.global.b32 {}, [{}];", out(reg32) $value, in(reg64) data, options(readonly));
                    }
                    $value = $step;
                    if is_inside {
                        arch::asm!("st.global.b32 [{}], {};", in(reg64) data, in(reg32) $value);
                    }
                }
            });
        };
    };
}

guarded_kernel!("barrier_between_guards", |value| {
    intrinsics::sync_block(0);
    value
});
guarded_kernel!("warp_barrier_between_guards", |value| {
    intrinsics::sync_warp(0xffff_ffff);
    value
});
guarded_kernel!("shuffle_between_guards", |value| intrinsics::shuffle_butterfly(0xffff_ffff, value, 1, 31));
guarded_kernel!("mma_between_guards", |value| {
    let mut sum = 0_u32;
    arch::asm!(
        "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {{{0}, {1}}}, {{{2}}}, {{{2}}}, {{{0}, {1}}};",
        inout(reg32) sum, inout(reg32) 0_u32 => _, in(reg32) value, options(nostack),
    );
    sum
});

const _: () = {
    ptx_entry!("call_other_intrinsics", [32, 0, 0, "sm_75"], (words: *mut [u32; 17], single: *mut f32, double: *mut f64) {
        use intrinsics::{self as llvm, f32 as fp32, f64 as fp64};
        let constant = ptx_constant!("call_other_intrinsics_param_0");
        unsafe {
            *words = [
                llvm::read_tid_x(), llvm::read_tid_y(), llvm::read_ntid_x(), llvm::read_ntid_y(),
                llvm::read_ctaid_x(), llvm::read_ctaid_y(), llvm::read_ctaid_z(), llvm::read_nctaid_y(),
                llvm::shuffle_indexed(0xffff_ffff, llvm::read_tid_x(), 0, 31),
                llvm::read_tid_z(), llvm::read_ntid_z(), llvm::read_nctaid_x(), llvm::read_nctaid_z(),
                llvm::shuffle_up(0xffff_ffff, llvm::read_tid_x(), 1, 0),
                llvm::shuffle_down(0xffff_ffff, llvm::read_tid_x(), 1, 31),
                llvm::vote_ballot(0xffff_ffff, *(words as *mut bool)),
                constant.0 as u32,
            ];
            *single = fp32::mul_add(fp32::floor(*single), fp32::ceil(*single), fp32::round(fp32::sqrt(*single)));
            *double = fp64::mul_add(fp64::floor(*double), fp64::ceil(*double), fp64::round(fp64::sqrt(*double)));
        }
        llvm::trap()
    });
};
