//! The LLVM intrinsics that `simt` uses.
//!
//! LLVM knows that its barriers and shuffles are convergent, and so keeps them out of divergent branches. It does not
//! know that of `asm!`. This file needs nothing from `core`, so that `cargo xtask probe` can compile it with a
//! toolchain that has no `rust-src`.

unsafe extern "C" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"]
    pub safe fn read_tid_x() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.y"]
    pub safe fn read_tid_y() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.z"]
    pub safe fn read_tid_z() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.x"]
    pub safe fn read_ntid_x() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.y"]
    pub safe fn read_ntid_y() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.z"]
    pub safe fn read_ntid_z() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.x"]
    pub safe fn read_ctaid_x() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.y"]
    pub safe fn read_ctaid_y() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.z"]
    pub safe fn read_ctaid_z() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.nctaid.x"]
    pub safe fn read_nctaid_x() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.nctaid.y"]
    pub safe fn read_nctaid_y() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.nctaid.z"]
    pub safe fn read_nctaid_z() -> u32;

    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    pub fn sync_block(barrier_id: u32);
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    pub fn sync_warp(member_mask: u32);
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    pub fn shuffle_butterfly(member_mask: u32, value: u32, lane_mask: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    pub fn shuffle_indexed(member_mask: u32, value: u32, lane: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    pub fn shuffle_up(member_mask: u32, value: u32, distance: u32, first_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    pub fn shuffle_down(member_mask: u32, value: u32, distance: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    pub fn vote_ballot(member_mask: u32, predicate: bool) -> u32;

    #[link_name = "llvm.trap"]
    pub safe fn trap() -> !;
}

pub mod f32 {
    unsafe extern "C" {
        #[link_name = "llvm.fma.f32"]
        pub safe fn mul_add(value: f32, factor: f32, addend: f32) -> f32;
        #[link_name = "llvm.sqrt.f32"]
        pub safe fn sqrt(value: f32) -> f32;
        #[link_name = "llvm.floor.f32"]
        pub safe fn floor(value: f32) -> f32;
        #[link_name = "llvm.ceil.f32"]
        pub safe fn ceil(value: f32) -> f32;
        #[link_name = "llvm.round.f32"]
        pub safe fn round(value: f32) -> f32;
    }
}

pub mod f64 {
    unsafe extern "C" {
        #[link_name = "llvm.fma.f64"]
        pub safe fn mul_add(value: f64, factor: f64, addend: f64) -> f64;
        #[link_name = "llvm.sqrt.f64"]
        pub safe fn sqrt(value: f64) -> f64;
        #[link_name = "llvm.floor.f64"]
        pub safe fn floor(value: f64) -> f64;
        #[link_name = "llvm.ceil.f64"]
        pub safe fn ceil(value: f64) -> f64;
        #[link_name = "llvm.round.f64"]
        pub safe fn round(value: f64) -> f64;
    }
}
