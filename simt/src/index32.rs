//! Bounds checks with 32-bit indices.

use crate::{Scalar, View, ViewMut};

/// A view whose bounds checks compare only the low 32 bits of each index, which saves a GPU an instruction per index.
///
/// Each method equals the view's own if every index is under 2³², or has wrapped below zero by less than 2³¹. Any other
/// index counts as an access outside the view, under the [launch contract](crate#the-launch-contract).
#[derive(Clone, Copy, Debug)]
pub struct Index32<V>(V);

impl<T: Scalar> View<T> {
    /// This view with cheaper bounds checks, for a kernel whose indices fit 32 bits.
    #[inline(always)]
    pub const fn index32(self) -> Index32<Self> {
        Index32(self)
    }
}

impl<T: Scalar> ViewMut<T> {
    /// As [`View::index32`].
    #[inline(always)]
    pub const fn index32(self) -> Index32<Self> {
        Index32(self)
    }
}

impl<T: Scalar> Index32<View<T>> {
    /// As [`View::contains`].
    #[inline(always)]
    pub const fn contains(self, row: usize, col: usize) -> bool {
        ((row as u32) < self.0.rows() as u32) & ((col as u32) < self.0.cols() as u32)
    }

    /// As [`View::get`].
    #[inline(always)]
    #[track_caller]
    pub fn get(self, row: usize, col: usize) -> Option<T> {
        self.0.load_if(self.contains(row, col), row, col)
    }

    /// As [`View::window`].
    #[inline(always)]
    #[track_caller]
    pub fn window(self, at: (usize, usize), size: (usize, usize)) -> View<T> {
        let window = self.0.clip(at, size, |index| index as u32);
        // The emulator's bounds checks trust the shape of a view.
        let is_exact = || window.shape() == self.0.window(at, size).shape();
        assert!(cfg!(target_arch = "nvptx64") || is_exact(), "a window of {size:?} at {at:?} needs 64-bit indices");
        window
    }

    /// As [`View::skip`].
    #[inline(always)]
    #[track_caller]
    pub fn skip(self, rows: usize, cols: usize) -> View<T> {
        self.window((rows, cols), (usize::MAX, usize::MAX))
    }
}

impl<T: Scalar> Index32<ViewMut<T>> {
    /// As [`View::contains`].
    #[inline(always)]
    pub fn contains(self, row: usize, col: usize) -> bool {
        Index32(*self.0).contains(row, col)
    }

    /// As [`ViewMut::set`].
    #[inline(always)]
    #[track_caller]
    pub fn set(self, row: usize, col: usize, value: T) {
        self.0.store_if(self.contains(row, col), row, col, value);
    }

    /// As [`ViewMut::window`].
    #[inline(always)]
    #[track_caller]
    pub fn window(self, at: (usize, usize), size: (usize, usize)) -> ViewMut<T> {
        ViewMut(Index32(*self.0).window(at, size))
    }
}
