//! Models of the tensor-core instructions. The caller of each `unsafe` function must pass valid addresses.

use core::array::from_fn;

use warpmat_emulator::memory::{self, check_alignment};
use warpmat_emulator::profile::{Unit, count_operations};
use warpmat_emulator::thread::{self, ExchangeBuffer};
use warpmat_emulator::{Arch, Space, WARP_SIZE};

use super::memory::{from_words, to_words};
use super::truncating::{self, Bf16};
use crate::mma::{Fragment, Signs};
use crate::wgmma::{GROUP_THREADS, ROW_WORDS, swizzle};

/// The row and column, in a 16×8 result, of each element of this thread's fragment.
fn fragment_coordinates() -> Fragment<(usize, usize)> {
    let lane = crate::thread::rank() % WARP_SIZE;
    from_fn(|index| (lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2))
}

/// The 8 pairs of operands of the result at `(row, col)`. Each lane's slot holds its A fragment, then its B fragment,
/// with `size` words per register.
fn operands(lanes: &ExchangeBuffer, (row, col): (usize, usize), size: usize) -> impl Iterator<Item = (&[u32], &[u32])> {
    let register = move |lane: usize, index: usize| &lanes[lane][index * size..][..size];
    (0..8).map(move |k| (register(row % 8 * 4 + k % 4, row / 8 + k / 4 * 2), register(col * 4 + k % 4, 4 + k / 4)))
}

/// Counts the multiply-adds of this thread's `accumulators`, each of which accumulates `terms` products.
fn count_products<T>(unit: Unit, accumulators: &[T], terms: usize) {
    count_operations(unit, 2 * accumulators.len() * terms);
}

fn widen(byte: u8, signed: bool) -> i16 {
    if signed { (byte as i8).into() } else { byte.into() }
}

#[track_caller]
pub fn mma_bytes(accumulators: &mut Fragment<i32>, a: [u32; 4], b: [u32; 2], signs: Signs) {
    thread::require_arch(Arch::Sm80, "mma.m16n8k32");
    count_products(Unit::TensorI8, accumulators, 32);
    thread::exchange(&[a[0], a[1], a[2], a[3], b[0], b[1]], |lanes| {
        for (accumulator, at) in accumulators.iter_mut().zip(fragment_coordinates()) {
            let pairs =
                operands(lanes, at, 1).flat_map(|(a, b)| a[0].to_le_bytes().into_iter().zip(b[0].to_le_bytes()));
            *accumulator = accumulator
                .wrapping_add(pairs.map(|(a, b)| i32::from(widen(a, signs.a)) * i32::from(widen(b, signs.b))).sum());
        }
    });
}

#[track_caller]
pub fn mma_f64(accumulators: &mut Fragment<f64>, a: [f64; 4], b: [f64; 2]) {
    thread::require_arch(Arch::Sm90, "mma.m16n8k8.f64");
    count_products(Unit::TensorF64, accumulators, 8);
    thread::exchange(&to_words::<f64, 12>(&[a[0], a[1], a[2], a[3], b[0], b[1]]), |lanes| {
        for (accumulator, at) in accumulators.iter_mut().zip(fragment_coordinates()) {
            *accumulator = operands(lanes, at, 2)
                .fold(*accumulator, |accumulator, (a, b)| from_words::<f64>(a).mul_add(from_words(b), accumulator));
        }
    });
}

#[track_caller]
pub unsafe fn load_matrices(address: usize) -> [u32; 4] {
    // SAFETY: guaranteed by the caller.
    let row = unsafe { memory::load::<[u32; 4]>(Space::Shared, address) };
    let lane = crate::thread::rank() % WARP_SIZE;
    thread::exchange(&row, |rows| from_fn(|matrix| rows[matrix * 8 + lane / 4][lane % 4]))
}

#[track_caller]
unsafe fn load_tile_row(tile_address: usize, row: usize) -> [u8; ROW_WORDS * 4] {
    check_alignment(Space::Shared, tile_address - thread::shared_address(), 512);
    let mut bytes = [0; ROW_WORDS * 4];
    for (chunk, target) in bytes.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        // SAFETY: guaranteed by the caller.
        let words = unsafe { memory::load_operand::<[u32; 4]>(tile_address + swizzle(row, chunk) * 4) };
        target.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }
    bytes
}

/// Updates each of this thread's `accumulators` from the row of A and the row of Bᵀ that it belongs to, decoded.
#[track_caller]
unsafe fn wgmma<T, A, B>(
    accumulators: &mut [Fragment<T>],
    (a, decode_a): (usize, impl Fn([u8; 64]) -> A),
    (b, decode_b): (usize, impl Fn([u8; 64]) -> B),
    update: impl Fn(&mut T, &A, &B),
) {
    let (row, col) = fragment_coordinates()[0];
    let tile_row = crate::thread::rank() % GROUP_THREADS / WARP_SIZE * 16 + row;
    // SAFETY: guaranteed by the caller.
    let rows = unsafe { [load_tile_row(a, tile_row), load_tile_row(a, tile_row + 8)] }.map(decode_a);
    for (fragment_index, fragment) in accumulators.iter_mut().enumerate() {
        // SAFETY: guaranteed by the caller.
        let cols =
            unsafe { [load_tile_row(b, fragment_index * 8 + col), load_tile_row(b, fragment_index * 8 + col + 1)] }
                .map(&decode_b);
        for (index, accumulator) in fragment.iter_mut().enumerate() {
            update(accumulator, &rows[index / 2], &cols[index % 2]);
        }
    }
    // When the instruction completes for one lane, it has completed for the warp.
    thread::warp_barrier();
}

#[track_caller]
pub unsafe fn wgmma_bytes<const COUNT: usize>(
    accumulators: &mut [Fragment<i32>; 32],
    tiles: [(usize, usize); COUNT],
    signs: Signs,
) {
    converge_warpgroup("wgmma");
    count_products(Unit::TensorI8, accumulators.as_flattened(), COUNT * 64);
    let decode = |signed| move |bytes: [u8; 64]| bytes.map(|byte| widen(byte, signed));
    let update = |accumulator: &mut i32, a: &[i16; 64], b: &[i16; 64]| {
        *accumulator = accumulator.wrapping_add(
            a.iter().zip(b).map(|(&a, &b)| i32::from(a).wrapping_mul(b.into())).fold(0, i32::wrapping_add),
        );
    };
    for (a, b) in tiles {
        // SAFETY: guaranteed by the caller.
        unsafe { wgmma(accumulators, (a, decode(signs.a)), (b, decode(signs.b)), update) }
    }
}

#[track_caller]
pub unsafe fn wgmma_bf16<const COUNT: usize>(accumulators: &mut [Fragment<f32>; 16], tiles: [(usize, usize); COUNT]) {
    converge_warpgroup("wgmma");
    count_products(Unit::TensorBf16, accumulators.as_flattened(), COUNT * 32);
    accumulators.fill([0.0; 4]);
    let decode = |bytes: [u8; 64]| -> [[Bf16; 16]; 2] {
        from_fn(|step| from_fn(|k| Bf16::new(u16::from_le_bytes(bytes.as_chunks().0[step * 16 + k]))))
    };
    let update = |accumulator: &mut f32, a: &[[Bf16; 16]; 2], b: &[[Bf16; 16]; 2]| {
        *accumulator =
            a.iter().zip(b).fold(*accumulator, |accumulator, (a, b)| truncating::add_products(accumulator, a, b));
    };
    for (a, b) in tiles {
        // SAFETY: guaranteed by the caller.
        unsafe { wgmma(accumulators, (a, decode), (b, decode), update) }
    }
}

/// A CPU has no registers to reallocate, so this only synchronises.
#[track_caller]
pub fn set_max_registers<const COUNT: usize, const INCREASE: bool>() {
    converge_warpgroup("setmaxnreg");
    thread::warp_barrier();
}

/// PTX requires all four warps of a warpgroup to execute the same `instruction`.
#[track_caller]
fn converge_warpgroup(instruction: &'static str) {
    thread::require_arch(Arch::Sm90a, instruction);
    thread::wait_for_warpgroup();
}
