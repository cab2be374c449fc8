//! A range of rows or columns.

use std::fmt;
use std::iter::StepBy;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// A range of rows or columns, with a step. Any range of `usize` converts to one, and so does `(a..b).step_by(n)`.
#[doc = example_on_a!(
    "assert_eq!(a.slice(..1, (0..3).step_by(2))?.to_vec()?, [1, 3]);",
    "assert_eq!(a.slice(..1, Slice::from(1..).step_by(-1))?.to_vec()?, [3, 2]);",
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    start: usize,
    /// `None` is the end of the dimension.
    end: Option<usize>,
    step: isize,
}

impl Slice {
    /// Every `step`th index of the range. A negative step takes them from its end, as in ndarray.
    #[doc = example_on_a!("assert_eq!(a.slice(1.., Slice::from(..).step_by(-2))?.to_vec()?, [6, 4]);")]
    #[must_use]
    pub fn step_by(self, step: isize) -> Self {
        Self { step: self.step.saturating_mul(step), ..self }
    }

    /// The first index, the index count and the step, if all indices are within a dimension of `len`.
    #[inline]
    pub(super) fn resolve(self, len: usize) -> Option<(usize, usize, isize)> {
        let Self { start, step, .. } = self;
        let end = self.end.unwrap_or(len);
        (start <= end && end <= len && step != 0).then(|| {
            (if step < 0 { end.saturating_sub(1) } else { start }, (end - start).div_ceil(step.unsigned_abs()), step)
        })
    }
}

macro_rules! impl_from_range {
    ($($type:ty),*) => {$(
        impl From<$type> for Slice {
            #[inline]
            fn from(range: $type) -> Self {
                Self::from_range(range)
            }
        }
    )*};
}

impl_from_range!(
    Range<usize>,
    RangeFrom<usize>,
    RangeTo<usize>,
    RangeFull,
    RangeInclusive<usize>,
    RangeToInclusive<usize>
);

impl Slice {
    fn from_range(range: impl RangeBounds<usize>) -> Self {
        let start = if let Bound::Included(&start) = range.start_bound() { start } else { 0 };
        let end = match range.end_bound() {
            Bound::Included(last) => Some(last.saturating_add(1)),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => None,
        };
        Self { start, end, step: 1 }
    }
}

impl From<StepBy<Range<usize>>> for Slice {
    fn from(mut indices: StepBy<Range<usize>>) -> Self {
        let Some(first) = indices.next() else { return Self::from_range(..0) };
        let step = indices.clone().next().map_or(1, |second| isize::try_from(second - first).unwrap_or(isize::MAX));
        Self::from_range(first..=indices.next_back().unwrap_or(first)).step_by(step)
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.end {
            Some(end) if end == self.start.saturating_add(1) => write!(f, "{}", self.start)?,
            Some(end) => write!(f, "{}..{end}", self.start)?,
            None => write!(f, "{}..", self.start)?,
        }
        if self.step == 1 { Ok(()) } else { write!(f, " in steps of {}", self.step) }
    }
}
