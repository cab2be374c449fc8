//! Correlation and convolution: each output is a weighted sum of the inputs around it.

mod halo;
pub mod tiled;

use warpmat_simt::Param;

/// The boundary condition: the values that a filter reads beyond the edges of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Param)]
#[repr(u32)]
#[non_exhaustive]
pub enum Border {
    /// Zeros: `0 0 | a b c | 0 0`. SciPy's `constant`.
    Zero,
    /// The nearest element: `a a | a b c | c c`. SciPy's `nearest`.
    Clamp,
    /// Periodic: `b c | a b c | a b`. SciPy's `wrap`.
    Wrap,
    /// Reflected, repeating the edge element: `b a | a b c | c b`. SciPy's `reflect`.
    Reflect,
    /// Reflected about the edge element: `c b | a b c | b a`. SciPy's `mirror`.
    Mirror,
}

impl Border {
    /// Maps `index` into a dimension of length `len`. An out-of-bounds result means that the value is zero.
    #[inline(always)]
    pub(crate) fn resolve(self, index: isize, len: u32) -> u32 {
        // A negative index wraps to a large unsigned one, so one comparison checks both bounds.
        if (index as u32) < len {
            return index as u32;
        }
        // Dimensions are below 2³¹, so distances and periods fit 32 bits, where division is several times faster than
        // in 64.
        let is_negative = index < 0;
        let period = match self {
            Self::Zero => return len,
            Self::Clamp => return if is_negative { 0 } else { len - 1 },
            Self::Wrap => len,
            Self::Reflect => 2 * len,
            Self::Mirror => (2 * len - 2).max(1),
        };
        let remainder = (if is_negative { -1 - index } else { index } as u32).checked_rem(period).unwrap_or(0);
        let phase = if is_negative { period - 1 - remainder } else { remainder };
        if phase < len { phase } else { period - phase - u32::from(self == Self::Reflect) }
    }

    /// As [`resolve`](Self::resolve), without a division, for an `index` at most `distance` out of bounds and a border
    /// but `Zero` and `Wrap`. Any other index gives an arbitrary result.
    #[inline(always)]
    pub(crate) fn resolve_adjacent(self, index: isize, len: u32, distance: usize) -> u32 {
        // Each reflection brings the index closer by at least 1.
        let (last, gap) = (len.wrapping_sub(1) as i32, i32::from(self == Self::Reflect));
        let clamped = if index < 0 { 0 } else { index.min(last as isize) as i32 };
        let mut reflected = index as i32;
        for _ in 0..distance {
            let edge = if reflected < 0 { -gap } else { last.wrapping_add(last).wrapping_add(gap) };
            reflected = if (reflected as u32) < len { reflected } else { edge.wrapping_sub(reflected) };
        }
        match self {
            Self::Reflect | Self::Mirror if len > 1 => reflected as u32,
            _ => clamped as u32,
        }
    }
}
