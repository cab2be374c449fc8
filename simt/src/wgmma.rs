//! *Warpgroup*-level matrix multiply-accumulate on tensor cores, with operands in shared memory. Needs
//! `arch = "sm_90a"`.
//!
//! A warpgroup is four consecutive warps, starting at a multiple of four, and all of it calls each function here. A
//! product multiplies 64 rows of A by N rows of Bᵀ. Warp `w` gets result rows `16w..16w + 16`, as N/8
//! [`Fragment`]s from left to right.
//!
//! An operand is a *tile* in shared memory: rows of [`ROW_WORDS`], laid out as [`swizzle`] says, starting on a multiple
//! of 512 bytes. It must have been written by [bulk copies](crate::copy::bulk), which the caller has waited for.
//!
//! The instruction is asynchronous, and its accumulator registers may not be accessed while it runs, which Rust cannot
//! express. So each function issues a batch and waits for it. Two warpgroups that alternate keep the tensor cores busy.

use crate::Shared;
use crate::mma::{Fragment, Signs};
use crate::sys::tensor;

/// The threads of a warpgroup.
pub const GROUP_THREADS: usize = 128;

/// The rows of A in a product.
pub const ROWS: usize = 64;

/// The words in a row of an operand tile: 64 bytes, or 32 `bf16`. An instruction takes half of each row.
pub const ROW_WORDS: usize = 16;

/// A tile of A and a tile of Bᵀ.
pub type OperandTiles = (Shared<u32>, Shared<u32>);

/// The index of the 16-byte `chunk` of `row` in an operand tile, with the 64-byte swizzle.
///
/// Two rows span all 32 banks, so the same chunk of 8 rows would map to only 8. XOR with the index of the row pair
/// avoids that bank conflict.
#[inline(always)]
pub const fn swizzle(row: usize, chunk: usize) -> usize {
    row * ROW_WORDS + (chunk ^ (row / 2 % 4)) * 4
}

/// Adds the products of tiles of bytes to 64×256 `accumulators`, modulo 2³².
#[inline(always)]
#[track_caller]
pub fn add_bytes<const COUNT: usize>(
    accumulators: &mut [Fragment<i32>; 32],
    tiles: [OperandTiles; COUNT],
    signs: Signs,
) {
    // SAFETY: launch contract 2 to 4.
    unsafe { tensor::wgmma_bytes(accumulators, tile_addresses(tiles, 256), signs) }
}

/// Overwrites 64×128 `accumulators` with the sum of the products of tiles of `bf16`, taken in order.
///
/// Products are exact, but each group of 16 is accumulated with *truncation*, so the error of a long sum grows with its
/// length. ptxas treats `accumulators` as an input too, so consecutive calls should share one array.
#[inline(always)]
#[track_caller]
pub fn set_bf16<const COUNT: usize>(accumulators: &mut [Fragment<f32>; 16], tiles: [OperandTiles; COUNT]) {
    // SAFETY: launch contract 2 to 4.
    unsafe { tensor::wgmma_bf16(accumulators, tile_addresses(tiles, 128)) }
}

/// Releases all but `COUNT` of each thread's registers (`setmaxnreg.dec`), for another warpgroup to
/// [take](take_registers).
#[inline(always)]
#[track_caller]
pub fn release_registers<const COUNT: usize>() {
    tensor::set_max_registers::<COUNT, false>();
}

/// Waits until each thread can have `COUNT` registers (`setmaxnreg.inc`). The kernel needs `min_blocks`.
#[inline(always)]
#[track_caller]
pub fn take_registers<const COUNT: usize>() {
    tensor::set_max_registers::<COUNT, true>();
}

#[inline(always)]
fn tile_addresses<const COUNT: usize>(tiles: [OperandTiles; COUNT], b_rows: usize) -> [(usize, usize); COUNT] {
    tiles.map(|(a, b)| (a.checked_address(0, ROWS * ROW_WORDS), b.checked_address(0, b_rows * ROW_WORDS)))
}
