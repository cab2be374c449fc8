//! Tensor-core instructions. The caller of each `unsafe` function must pass valid addresses.

use super::asm;
use crate::Scalar;
use crate::mma::{Fragment, Signs};

/// Expands `$instruction!` with the PTX types that `$signs` stands for.
macro_rules! with_signs {
    ($signs:expr, $instruction:ident) => {
        match ($signs.a, $signs.b) {
            (false, false) => $instruction!("u8.u8"),
            (false, true) => $instruction!("u8.s8"),
            (true, false) => $instruction!("s8.u8"),
            (true, true) => $instruction!("s8.s8"),
        }
    };
}

#[inline(always)]
pub fn mma_bytes([c0, c1, c2, c3]: &mut Fragment<i32>, a: [u32; 4], b: [u32; 2], signs: Signs) {
    macro_rules! mma {
        ($types:literal) => {
            asm!(concat!("mma.sync.aligned.m16n8k32.row.col.s32.", $types, ".s32 ",
                    "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"),
                inout(reg32) *c0, inout(reg32) *c1, inout(reg32) *c2, inout(reg32) *c3,
                in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
                options(nomem, nostack))
        };
    }
    // SAFETY: launch contract 4. Without `.satfinite`, the accumulators wrap.
    unsafe { with_signs!(signs, mma) }
}

#[inline(always)]
pub fn mma_f64([c0, c1, c2, c3]: &mut Fragment<f64>, a: [f64; 4], b: [f64; 2]) {
    // SAFETY: launch contract 4.
    unsafe {
        asm!("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64",
            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
            inout(reg64) *c0, inout(reg64) *c1, inout(reg64) *c2, inout(reg64) *c3,
            in(reg64) a[0], in(reg64) a[1], in(reg64) a[2], in(reg64) a[3], in(reg64) b[0], in(reg64) b[1],
            options(nomem, nostack));
    }
}

#[inline(always)]
pub unsafe fn load_matrices(address: usize) -> [u32; 4] {
    let (a, b, c, d);
    // SAFETY: guaranteed by the caller.
    unsafe {
        asm!("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{{}, {}, {}, {}}}, [{}];",
            out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg32) address as u32, options(readonly, nostack));
    }
    [a, b, c, d]
}

/// The `wgmma` matrix descriptor of K step `step`, of 32 bytes, in the operand tile at `address`.
#[inline(always)]
fn matrix_descriptor(address: usize, step: u32) -> u64 {
    const LEADING_OFFSET: u32 = 1 << 16; // Not used with this swizzle.
    const STRIDE_OFFSET: u64 = (512 >> 4) << 32; // From one group of 8 rows to the next.
    const SWIZZLE_64_BYTES: u64 = 2 << 62;
    u64::from(((address as u32 & 0x3ffff) >> 4 | LEADING_OFFSET) + 2 * step) | STRIDE_OFFSET | SWIZZLE_64_BYTES
}

/// One instruction, on 128 or 64 registers. The first of its `$flags`, scale-d, is 1 to add to the accumulators, and 0
/// to overwrite them.
macro_rules! wgmma {
    (256, $($args:tt)*) => {
        wgmma!([
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
            25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48
            49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72
            73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96
            97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120
            121 122 123 124 125 126 127
        ] $($args)*)
    };
    (128, $($args:tt)*) => {
        wgmma!([
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
            25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48
            49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
        ] $($args)*)
    };
    ([$($i:tt)*] $acc:ident, $a:ident, $b:ident, $prefix:expr, $shape:expr, $flags:literal) => {
        asm!(
            concat!($prefix, "wgmma.mma_async.sync.aligned.", $shape, " {{{0}", $(", {", $i, "}",)* "}}, {a}, {b}, ", $flags, ";"),
            inout(reg32) $acc[0][0], $(inout(reg32) $acc[$i / 4][$i % 4],)*
            a = in(reg64) $a, b = in(reg64) $b, options(nostack),
        )
    };
}

/// Calls `issue` for each of the two K steps of each pair of `tiles`, commits the group, and waits for it.
///
/// The first instruction includes the fence. LLVM could hoist a separate fence out of a branch, where ptxas would miss
/// it.
#[inline(always)]
unsafe fn issue_and_wait<T: Scalar, const N: usize, const COUNT: usize>(
    acc: &mut [Fragment<T>; N],
    tiles: [(usize, usize); COUNT],
    issue: impl Fn(&mut [Fragment<T>; N], u64, u64, bool),
) {
    // LLVM must neither finish writing the accumulators after the fence, nor start reading them before the wait.
    let fence_registers = |acc: &mut [Fragment<T>; N]| {
        acc.as_flattened_mut().iter_mut().for_each(|value| *value = super::black_box(*value))
    };
    fence_registers(acc);
    for index in 0..2 * COUNT {
        let ((a, b), step) = (tiles[index / 2], index as u32 % 2);
        issue(acc, matrix_descriptor(a, step), matrix_descriptor(b, step), index == 0);
    }
    // SAFETY: launch contract 4.
    unsafe { asm!("wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 0;", options(nostack)) };
    fence_registers(acc);
}

#[inline(always)]
pub unsafe fn wgmma_bytes<const COUNT: usize>(
    acc: &mut [Fragment<i32>; 32],
    tiles: [(usize, usize); COUNT],
    signs: Signs,
) {
    macro_rules! bytes {
        ($types:literal) => {
            issue_and_wait(
                acc,
                tiles,
                #[inline(always)]
                |acc, a, b, is_first| match is_first {
                    true => {
                        wgmma!(256, acc, a, b, "wgmma.fence.sync.aligned; ", concat!("m64n256k32.s32.", $types), "1")
                    }
                    false => wgmma!(256, acc, a, b, "", concat!("m64n256k32.s32.", $types), "1"),
                },
            )
        };
    }
    // SAFETY: guaranteed by the caller. Without `.satfinite`, the accumulators wrap.
    unsafe { with_signs!(signs, bytes) }
}

#[inline(always)]
pub unsafe fn wgmma_bf16<const COUNT: usize>(acc: &mut [Fragment<f32>; 16], tiles: [(usize, usize); COUNT]) {
    // SAFETY: guaranteed by the caller. The other flags say that neither operand is negated or transposed.
    unsafe {
        issue_and_wait(
            acc,
            tiles,
            #[inline(always)]
            |acc, a, b, is_first| match is_first {
                true => {
                    wgmma!(128, acc, a, b, "wgmma.fence.sync.aligned; ", "m64n128k16.f32.bf16.bf16", "0, 1, 1, 0, 0")
                }
                false => wgmma!(128, acc, a, b, "", "m64n128k16.f32.bf16.bf16", "1, 1, 1, 0, 0"),
            },
        );
    }
}

#[inline(always)]
pub fn set_max_registers<const COUNT: usize, const INCREASE: bool>() {
    // SAFETY: launch contract 4. ptxas keeps the code that follows within the new count.
    unsafe {
        if INCREASE {
            asm!("setmaxnreg.inc.sync.aligned.u32 {};", const COUNT, options(nostack));
        } else {
            asm!("setmaxnreg.dec.sync.aligned.u32 {};", const COUNT, options(nostack));
        }
    }
}
