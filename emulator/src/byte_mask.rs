//! Sets of the bytes of one 32-bit word.

use std::ops::{BitAnd, Not};

/// The size of a word, which is the unit of emulated memory and of the checker's records.
pub(crate) const WORD_BYTES: usize = 4;

/// Bit `i` selects byte `i` of a word.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ByteMask(pub u8);

impl ByteMask {
    pub const EMPTY: Self = Self(0);
    pub const FULL: Self = Self(0b1111);

    /// Those of `byte_count` bytes from `offset` on that lie in the same word as `offset`.
    #[inline(always)]
    pub fn new(offset: usize, byte_count: usize) -> Self {
        Self(((1 << byte_count.min(WORD_BYTES)) - 1) << (offset % WORD_BYTES)) & Self::FULL
    }

    /// The bytes of a word whose indices satisfy `predicate`.
    pub fn from_fn(predicate: impl Fn(usize) -> bool) -> Self {
        Self((0..WORD_BYTES).map(|index| u8::from(predicate(index)) << index).sum())
    }

    /// The indices of the selected bytes, in ascending order.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..WORD_BYTES).filter(move |index| self.0 >> index & 1 == 1)
    }

    /// The lowest selected index.
    #[inline(always)]
    pub fn first(self) -> Option<usize> {
        (self != Self::EMPTY).then_some(self.0.trailing_zeros() as usize)
    }
}

impl BitAnd for ByteMask {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for ByteMask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(self.0 ^ Self::FULL.0)
    }
}
