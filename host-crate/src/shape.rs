//! Shapes, axes and the broadcasting rule.

/// Rows, then columns.
#[doc = example_on_a!("let (rows, cols): Shape = a.shape();", "assert_eq!((rows, cols), (2, 3));")]
pub type Shape = (usize, usize);

/// An axis, numbered as in NumPy and ndarray: `Axis(0)` runs down the rows, and `Axis(1)` across the columns.
#[doc = example_on_a!(
    "assert_eq!(a.sum_axis(Axis(0))?.to_vec()?, [5, 7, 9]); // 1×3",
    "assert_eq!(a.sum_axis(Axis(1))?.to_vec()?, [6, 15]); // 2×1",
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis(pub usize);

impl Axis {
    /// Reduces the whole matrix to a 1×1 that stays on the device, so the host need not synchronise.
    #[doc = example_on_a!("assert_eq!((&a - a.min_axis(Axis::BOTH)?).eval()?.to_vec()?, [0, 1, 2, 3, 4, 5]);")]
    pub const BOTH: Self = Self(usize::MAX);
}

/// Whether the shape `source` broadcasts to the shape `target`.
#[inline]
pub(crate) fn can_broadcast(source: Shape, target: Shape) -> bool {
    (source.0 == target.0 || source.0 == 1) && (source.1 == target.1 || source.1 == 1)
}
