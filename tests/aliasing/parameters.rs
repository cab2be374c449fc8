use warpmat_simt::{Constant, Param, kernel};

#[kernel]
fn at_the_limit(_table: Constant<[u64; 512]>) {}

#[kernel]
fn over_the_limit(_flag: bool, _table: Constant<[u64; 512]>) {}

#[kernel(arch = "sm_90a")]
fn within_the_limit_of_hopper(_table: Constant<[u64; 4000]>) {}

#[derive(Clone, Copy, Param)]
#[repr(C, align(32))]
struct Aligned32(i32);

#[kernel]
fn overaligned(_value: Aligned32) {}

#[derive(Clone, Copy, Param)]
#[repr(align(8))]
struct WithoutLayout(i32);

fn main() {}
