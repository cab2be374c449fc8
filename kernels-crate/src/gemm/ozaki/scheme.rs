//! Emulating `i32` and `f32` products with the low-precision products of tensor cores.
//!
//! Each element is split into *parts*, and part `n` of every element forms *plane* `n`, like a slice in the Ozaki
//! scheme. The product is then a sum of products of planes. Pairs whose indices sum to [`PARTS`](SplitScheme::PARTS) or more
//! are dropped: they vanish modulo 2³², or are below the rounding error.
//!
//! A block iterates over the K dimension in one or more *passes*. For each K tile, a pipeline stage holds a few
//! *operand tiles* of A and of B, each from one plane.

use warpmat_simt::mma::{Fragment, Signs};
use warpmat_simt::wgmma::{self, ROW_WORDS};
use warpmat_simt::{Shared, View, math};

use crate::Number;

/// One thread's accumulators of a warpgroup tile of up to 64×256.
pub type Accumulators<T> = [Fragment<T>; 32];

/// A way to split an element type.
pub trait SplitScheme: Number {
    /// The parts of an element.
    const PARTS: usize;
    /// The size of a part.
    const PART_BITS: usize;
    /// The tiles of each operand in a stage: the number of planes, and the tiles per plane along K.
    const OPERAND_TILES: (usize, usize);

    /// The K dimension of an operand tile, in elements.
    const OPERAND_TILE_K: usize = ROW_WORDS * 32 / Self::PART_BITS;
    /// The length of a K tile.
    const TILE_K: usize = Self::OPERAND_TILES.1 * Self::OPERAND_TILE_K;

    /// Part number `index`, in the low bits.
    fn part(self, index: usize) -> u32;

    /// A bit mask that encodes this element's magnitude. A matrix's range is the OR of its elements' masks.
    fn range(self) -> u32;

    /// Whether the parts give an accurate product.
    fn can_split(ranges: Ranges) -> bool;

    /// The number of planes that a matrix with `range` needs. Planes that share a stage count as one.
    fn plane_count(range: u32) -> usize;

    /// Rescales an accumulator when the passes move to the next lower order: one step of Horner's rule.
    fn horner_step(self) -> Self;

    /// Called by a warpgroup. Accumulates one K tile into `cols` columns. `a(i)` and `b(i)` return operand tile `i`.
    fn accumulate(
        accumulators: &mut Accumulators<Self>,
        pass: Pass,
        cols: usize,
        a: impl Fn(usize) -> Shared<u32>,
        b: impl Fn(usize) -> Shared<u32>,
    );
}

/// The [`range`](SplitScheme::range) of each operand. It is computed and read on the device, so the host need not
/// synchronise.
#[derive(Clone, Copy)]
pub struct Ranges {
    /// The range of A.
    pub a: u32,
    /// The range of B.
    pub b: u32,
}

impl Ranges {
    #[inline(always)]
    pub(crate) fn load(ranges: View<u32>) -> Self {
        Self { a: ranges.load(0, 0), b: ranges.load(0, 1) }
    }
}

/// One traversal of the K dimension. Its *order* is `a + b`, and passes run in descending order.
#[derive(Clone, Copy)]
pub struct Pass {
    /// The first plane of A.
    pub a: usize,
    /// The first plane of B.
    pub b: usize,
    /// Whether it is the first of its order.
    is_first_of_order: bool,
    ranges: Ranges,
}

impl Pass {
    /// Calls `run_pass` for each pass that matrices of these ranges need.
    #[inline(always)]
    pub fn for_each<T: SplitScheme>(ranges: Ranges, mut run_pass: impl FnMut(Self)) {
        let (last_a, last_b) = (T::plane_count(ranges.a) - 1, T::plane_count(ranges.b) - 1);
        let mut order = (last_a + last_b).min(T::PARTS - 1);
        let mut a = order.min(last_a);
        loop {
            run_pass(Self { a, b: order - a, is_first_of_order: a == order.min(last_a), ranges });
            (order, a) = match (order, a > 0 && order - a < last_b) {
                (_, true) => (order, a - 1),
                (0, false) => return,
                (_, false) => (order - 1, (order - 1).min(last_a)),
            };
        }
    }

    /// Rescales the accumulators of the earlier passes to this pass's order.
    #[inline(always)]
    pub fn rescale<T: SplitScheme>(self, accumulators: &mut [T]) {
        if self.is_first_of_order {
            accumulators.iter_mut().for_each(|sum| *sum = sum.horner_step());
        }
    }

    /// For `i32`: only the top byte of a matrix with negative elements is signed.
    #[inline(always)]
    pub fn signs(self) -> Signs {
        let is_signed = |plane, range| range & NEGATIVE != 0 && plane == i32::plane_count(range) - 1;
        Signs { a: is_signed(self.a, self.ranges.a), b: is_signed(self.b, self.ranges.b) }
    }
}

/// The bit of an `i32` range that marks negative elements, above the magnitude bits.
const NEGATIVE: u32 = 1 << 31;

/// Four bytes, least significant first. A pass of order n has weight 256ⁿ, so ten passes give the exact product modulo
/// 2³², and Horner's rule lets them share one accumulator. Small values need fewer: one pass, if both matrices fit in a
/// byte.
impl SplitScheme for i32 {
    const PARTS: usize = 4;
    const PART_BITS: usize = 8;
    const OPERAND_TILES: (usize, usize) = (1, 2);

    #[inline(always)]
    fn part(self, index: usize) -> u32 {
        self as u32 >> (8 * index) & 0xff
    }

    #[inline(always)]
    fn range(self) -> u32 {
        if self < 0 { !self as u32 | NEGATIVE } else { self as u32 }
    }

    #[inline(always)]
    fn can_split(_: Ranges) -> bool {
        true
    }

    #[inline(always)]
    fn plane_count(range: u32) -> usize {
        let bits = 32 - (range & !NEGATIVE).leading_zeros() + u32::from(range & NEGATIVE != 0);
        bits.div_ceil(8).max(1) as usize
    }

    #[inline(always)]
    fn horner_step(self) -> Self {
        self << 8
    }

    #[inline(always)]
    fn accumulate(
        accumulators: &mut Accumulators<Self>,
        pass: Pass,
        cols: usize,
        a: impl Fn(usize) -> Shared<u32>,
        b: impl Fn(usize) -> Shared<u32>,
    ) {
        debug_assert!(cols == 256);
        wgmma::add_bytes(accumulators, [(a(0), b(0)), (a(1), b(1))], pass.signs());
    }
}

/// Each `f32` is multiplied by this before it is split, and each sum of products is scaled back.
///
/// The products of the last parts are 2⁻¹⁶ of the whole. Unscaled, they would be subnormal in a result near 2⁻¹²⁶, and
/// the tensor cores would truncate each of them by as much as a rounding of that result.
const OPERAND_SCALE: f32 = 256.0;

/// Three `bf16`, most significant first, which hold all 24 significand bits. Part n is below 2⁻⁸ⁿ of the element, so
/// six products leave an error below one rounding. One pass computes all six, so each part is loaded once for two
/// products on average.
impl SplitScheme for f32 {
    const PARTS: usize = 3;
    const PART_BITS: usize = 16;
    const OPERAND_TILES: (usize, usize) = (3, 1);

    /// Each part is the residual of the earlier ones, rounded to nearest. The subtractions are exact.
    #[inline(always)]
    fn part(self, index: usize) -> u32 {
        let round = |value: f32| value.to_bits().wrapping_add(0x7fff + (value.to_bits() >> 16 & 1)) & 0xffff_0000;
        round((0..index).fold(self * OPERAND_SCALE, |residual, _| residual - f32::from_bits(round(residual)))) >> 16
    }

    /// Bit n represents magnitudes from 2⁸ⁿ⁻¹²⁷ up to 2⁸ⁿ⁻¹¹⁹. Infinities and NaNs set bit 31.
    #[inline(always)]
    fn range(self) -> u32 {
        u32::from(self != 0.0) << (self.to_bits() >> 26 & 31)
    }

    #[inline(always)]
    fn can_split(Ranges { a, b }: Ranges) -> bool {
        // Under 2⁻¹¹¹ the last part would be subnormal, and from 2¹¹³ on the first could round to infinity.
        const UNSPLITTABLE: u32 = 0b11 | 0b11 << 30;
        // A zero matrix is treated as having magnitude 1.
        let largest = |range: u32| range.checked_ilog2().unwrap_or(16);
        // The largest product is from 2⁻⁷⁸ to 2⁹⁸, so it is far from underflow and a scaled K tile does not overflow.
        (a | b) & UNSPLITTABLE == 0 && (22..=42).contains(&(largest(a) + largest(b)))
    }

    #[inline(always)]
    fn plane_count(_: u32) -> usize {
        1
    }

    #[inline(always)]
    fn horner_step(self) -> Self {
        self
    }

    /// Tensor cores accumulate with truncation, whose bias grows over a long sum. So they sum only one K tile, smallest
    /// products first, and the CUDA cores add that to the accumulators with round-to-nearest.
    #[inline(always)]
    fn accumulate(
        accumulators: &mut Accumulators<Self>,
        _: Pass,
        cols: usize,
        a: impl Fn(usize) -> Shared<u32>,
        b: impl Fn(usize) -> Shared<u32>,
    ) {
        // 128 columns at a time: a second set of accumulators for 256 would exceed the register budget.
        let mut k_tile_sums = [[0.0; 4]; 16];
        for half in 0..cols / 128 {
            let operand_tiles = |(i, j)| (a(i), b(j).skip(half * 128 * ROW_WORDS));
            wgmma::set_bf16(&mut k_tile_sums, [(2, 0), (0, 2), (1, 1), (1, 0), (0, 1), (0, 0)].map(operand_tiles));
            for (sum, term) in accumulators[half * 16..].as_flattened_mut().iter_mut().zip(k_tile_sums.as_flattened()) {
                *sum = math::black_box(term.multiply_add(1.0 / (OPERAND_SCALE * OPERAND_SCALE), *sum));
            }
        }
    }
}
