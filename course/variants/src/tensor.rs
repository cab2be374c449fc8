//! Exact `i32` matrix multiplication, from 8-bit tensor-core MMA (matrix multiply-accumulate) instructions.

use core::array::from_fn;

use warpmat_simt::mma::{self, Fragment, Signs};
use warpmat_simt::{View, ViewMut, kernel, thread, warp};

/// The M and N dimensions of one MMA instruction.
pub const FRAGMENT: (usize, usize) = (16, 8);

/// The K dimension of one MMA instruction.
const MMA_K: usize = 32;

/// The warps per block, arranged along M.
pub const WARPS: usize = 4;

/// A thread's registers of one operand: `[i]` holds byte `i` of each of its elements.
type Planes<const WORDS: usize> = [[u32; WORDS]; 4];

/// Splits elements into their bytes. `element(word, i)` is the `i`th of the four that share a word.
#[inline(always)]
fn split_bytes<const WORDS: usize>(element: impl Fn(usize, usize) -> Option<i32>) -> Planes<WORDS> {
    let bytes: [[[u8; 4]; 4]; WORDS] = from_fn(|word| from_fn(|i| element(word, i).unwrap_or(0).to_le_bytes()));
    from_fn(|plane| bytes.map(|elements| u32::from_le_bytes(elements.map(|element| element[plane]))))
}

/// Called by the whole warp. `accumulators[n]` accumulates the byte products of weight 256ⁿ.
#[inline(always)]
fn accumulate_byte_products(accumulators: &mut [Fragment<i32>; 4], a: Planes<4>, b: Planes<2>) {
    for i in 0..4 {
        for j in 0..4 - i {
            mma::bytes(&mut accumulators[i + j], a[i], b[j], Signs { a: false, b: false });
        }
    }
}

/// Called by the whole warp, which computes `M × N` fragments.
#[inline(always)]
fn multiply_fragments<const M: usize, const N: usize>(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    // PTX defines the fragment layout in terms of these two: `groupID` and `threadID_in_group`.
    let (group_id, thread_in_group) = (thread::thread_idx().x / 4, thread::thread_idx().x % 4);
    let top = |m| (thread::index_2d().y * M + m) * FRAGMENT.0;
    let left = |n| (thread::block_idx().x * N + n) * FRAGMENT.1;

    let mut accumulators = [[[[0; 4]; 4]; N]; M];
    for k_start in (0..a.cols()).step_by(MMA_K) {
        let k = |half, i| k_start + 16 * half + 4 * thread_in_group + i;
        let planes_b: [_; N] = from_fn(|n| split_bytes(|word, i| b.index32().get(k(word, i), left(n) + group_id)));
        for m in 0..M {
            let planes_a = split_bytes(|word, i| a.index32().get(top(m) + group_id + word % 2 * 8, k(word / 2, i)));
            for n in 0..N {
                accumulate_byte_products(&mut accumulators[m][n], planes_a, planes_b[n]);
            }
        }
    }
    // The epilogue: combine the four weighted accumulators, and store.
    for m in 0..M {
        for n in 0..N {
            for i in 0..4 {
                let total = accumulators[m][n].iter().rfold(0, |total, sum| sum[i].wrapping_add(total << 8));
                out.set(top(m) + group_id + i / 2 * 8, left(n) + 2 * thread_in_group + i % 2, total);
            }
        }
    }
}

/// One warp per 16×8 output fragment.
#[kernel(arch = "sm_80", block(warp::SIZE, WARPS))]
pub fn one_fragment(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    multiply_fragments::<1, 1>(out, a, b);
}

/// A 32×32 warp tile, so that each split operand is reused by several MMA instructions.
#[kernel(arch = "sm_80", block(warp::SIZE, WARPS))]
pub fn eight_fragments(out: ViewMut<i32>, a: View<i32>, b: View<i32>) {
    multiply_fragments::<2, 4>(out, a, b);
}
