//! Coalesced, vectorised access to a row, including the bounds checks at its end.
//!
//! Accesses coalesce when consecutive threads touch consecutive addresses, and are fastest at 16 bytes per thread. But
//! a 16-byte access must be aligned, and the rows of an odd-width matrix are not. So a thread group partitions a
//! *strip* of a row, four elements per thread, using the widest legal access. With a group of four:
//!
//! ```text
//! column           0 1 2 3 4 5 6 7 8 9 . . . . . .
//! aligned f32      a a a a b b b b c c c c d d d d     one access per thread
//! aligned f64      a a b b c c d d a a b b c c d d     two
//! not aligned      a b c d a b c d a b c d a b c d     four
//! ```
//!
//! The group's accesses are coalesced in all three cases, and code that uses a [`Quad`] is independent of the case.

use core::convert::identity;
use core::marker::PhantomData;

use warpmat_simt::{Scalar, Shared, Vector, View, ViewMut};

/// The elements that a thread holds of a strip.
pub const QUAD: usize = 4;

/// One thread's elements of a strip.
pub type Quad<T> = [T; QUAD];

/// Which columns of a strip belong to one thread.
#[derive(Clone, Copy)]
pub struct Strip<T, const ALIGNED: bool> {
    /// The column of the thread's first access.
    first: usize,
    /// The stride between its accesses, in columns.
    stride: usize,
    element: PhantomData<T>,
}

impl<T: Scalar, const ALIGNED: bool> Strip<T, ALIGNED> {
    /// The elements in one access.
    const ACCESS_WIDTH: usize = if ALIGNED { T::LANES } else { 1 };

    /// The columns of thread `rank` in a group of `group_size`, among the `group_size * QUAD` columns from `start`.
    #[inline(always)]
    pub fn new(start: usize, rank: usize, group_size: usize) -> Self {
        Self { first: start + rank * Self::ACCESS_WIDTH, stride: group_size * Self::ACCESS_WIDTH, element: PhantomData }
    }

    /// The same thread's columns in the strip that starts `cols` further right.
    #[inline(always)]
    pub fn shifted(self, cols: usize) -> Self {
        Self { first: self.first + cols, ..self }
    }

    /// The thread's columns relative to its first one: the same constants in every thread.
    #[inline(always)]
    pub fn relative(self) -> Self {
        Self { first: 0, ..self }
    }

    /// The column of the thread's element `item`.
    #[inline(always)]
    pub fn col(self, item: usize) -> usize {
        self.first
            .wrapping_add((item / Self::ACCESS_WIDTH).wrapping_mul(self.stride))
            .wrapping_add(item % Self::ACCESS_WIDTH)
    }

    /// The thread's elements of `row`, with zeros out of bounds.
    #[inline(always)]
    pub fn load(self, source: View<T>, row: usize) -> Quad<T> {
        self.load_predicated(source, row, identity, |col| source.index32().contains(row, col))
    }

    /// The thread's elements of `row`, all of which must be in bounds.
    #[inline(always)]
    pub fn load_unguarded(self, source: View<T>, row: usize) -> Quad<T> {
        self.load_predicated(source, row, identity, |_| true)
    }

    /// As [`load`](Self::load), but each access that is right of the last column repeats the last access of the row.
    #[inline(always)]
    pub fn load_clamped(self, source: View<T>, row: usize) -> Quad<T> {
        let last_col = source.cols().wrapping_sub(Self::ACCESS_WIDTH);
        self.load_predicated(source, row, |col| col.min(last_col), |col| source.index32().contains(row, col))
    }

    /// As [`load`](Self::load), but counting columns from the right if `mirror` is set.
    #[inline(always)]
    pub fn load_mirrored(self, source: View<T>, row: usize, mirror: bool) -> Quad<T> {
        // A negative column wraps to a large unsigned one, which is also out of bounds.
        let first = source.cols().wrapping_sub(self.first + Self::ACCESS_WIDTH);
        let strip = if mirror { Self { first, stride: self.stride.wrapping_neg(), ..self } } else { self };
        let mut quad = strip.load(source, row);
        // A vector load is always in ascending order, so each vector is reversed in registers.
        if mirror {
            quad = core::array::from_fn(|item| quad[item ^ (Self::ACCESS_WIDTH - 1)]);
        }
        quad
    }

    /// Writes the thread's elements of `row` that are in bounds.
    #[inline(always)]
    pub fn store(self, out: ViewMut<T>, row: usize, quad: Quad<T>) {
        for item in Self::access_starts() {
            let col = self.col(item);
            if !ALIGNED {
                out.index32().set(row, col, quad[item]);
            } else if out.index32().contains(row, col) {
                out.store_vector(row, col, Vector::from_slice(&quad[item..]));
            }
        }
    }

    /// `map_col` gives the column that is accessed for each of the thread's.
    #[inline(always)]
    fn load_predicated(
        self,
        source: View<T>,
        row: usize,
        map_col: impl Fn(usize) -> usize,
        is_in_bounds: impl Fn(usize) -> bool,
    ) -> Quad<T> {
        let mut quad = [T::ZERO; QUAD];
        for item in Self::access_starts() {
            // An aligned row holds whole vectors, so an access is entirely in bounds or entirely out of bounds.
            let col = map_col(self.col(item));
            match (is_in_bounds(col), ALIGNED) {
                (true, true) => source.load_vector(row, col).write_to(&mut quad[item..]),
                (true, false) => quad[item] = source.load(row, col),
                (false, _) => {}
            }
        }
        quad
    }

    /// The first item of each access.
    #[inline(always)]
    fn access_starts() -> impl Iterator<Item = usize> {
        (0..QUAD / Self::ACCESS_WIDTH).map(|access| access * Self::ACCESS_WIDTH)
    }
}

/// The kernel lays out shared memory, so it is always aligned and needs no bounds checks.
impl<T: Scalar> Strip<T, true> {
    /// The thread's elements of the row of `tile` that starts at index `row_start`.
    #[inline(always)]
    pub fn load_shared(self, tile: Shared<T>, row_start: usize) -> Quad<T> {
        let mut quad = [T::ZERO; QUAD];
        for item in Self::access_starts() {
            tile.skip(self.first).load_vector(row_start + item / T::LANES * self.stride).write_to(&mut quad[item..]);
        }
        quad
    }

    /// Writes the thread's elements of the row of `tile` that starts at index `row_start`.
    #[inline(always)]
    pub fn store_shared(self, tile: Shared<T>, row_start: usize, quad: Quad<T>) {
        for item in Self::access_starts() {
            let vector = Vector::from_slice(&quad[item..]);
            tile.skip(self.first).store_vector(row_start + item / T::LANES * self.stride, vector);
        }
    }
}
