//! Fast integer division by a run-time divisor that is the same in every thread.

use warpmat_simt::Param;
use warpmat_simt::thread::Index2;

/// A GPU has no integer division instruction, and emulates it with about twenty. Multiplying by a reciprocal that the
/// host has precomputed takes three.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct FastDivmod {
    divisor: u32,
    /// 2^(31 + `shift`) / `divisor`, rounded up. For a dividend below 2³¹, the quotient's error is below 1 / `divisor`.
    reciprocal: u32,
    shift: u32,
}

impl FastDivmod {
    /// `divisor` must be in 1..=2³¹.
    #[inline(always)]
    pub fn new(divisor: usize) -> Self {
        let shift = divisor.next_power_of_two().ilog2();
        Self { divisor: divisor as u32, reciprocal: (1_u64 << (31 + shift)).div_ceil(divisor as u64) as u32, shift }
    }

    /// The same value, opaque to LLVM, which otherwise copies it out of a large argument through the stack.
    #[inline(always)]
    pub(crate) fn black_box(self) -> Self {
        let [divisor, reciprocal, shift] =
            [self.divisor, self.reciprocal, self.shift].map(warpmat_simt::math::black_box);
        Self { divisor, reciprocal, shift }
    }

    /// The divisor.
    #[inline(always)]
    pub fn get(self) -> usize {
        self.divisor as usize
    }

    /// `dividend / self`, for a dividend below 2³¹.
    #[inline(always)]
    pub fn quotient(self, dividend: u32) -> u32 {
        ((u64::from(dividend << 1) * u64::from(self.reciprocal)) >> 32) as u32 >> self.shift
    }

    /// The quotient (`y`) and remainder (`x`) of `dividend`, which is below 2³¹: the row and column of a linear index.
    #[inline(always)]
    pub fn div_mod(self, dividend: usize) -> Index2 {
        let row = self.quotient(dividend as u32);
        Index2 { x: (dividend as u32 - row * self.divisor) as usize, y: row as usize }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn div_mod_is_exact_around_first_and_last_multiples() {
        const MAX_DIVIDEND: usize = (1 << 31) - 1;
        let near_powers =
            (1..31).flat_map(|shift| [-1, 0, 1].map(|offset| (1_usize << shift).wrapping_add_signed(offset)));
        for divisor in (1..3000).chain(near_powers).chain([MAX_DIVIDEND]) {
            let last_multiple = MAX_DIVIDEND / divisor * divisor;
            for dividend in [0, divisor - 1, divisor, last_multiple - 1, last_multiple, MAX_DIVIDEND] {
                assert_eq!(
                    FastDivmod::new(divisor).div_mod(dividend),
                    Index2 { x: dividend % divisor, y: dividend / divisor }
                );
            }
        }
    }
}
