//! 2-D views of global memory.
//!
//! A kernel never sees a `&mut [T]`: thousands of threads would hold it at once. It sees an address and a shape.

use core::marker::PhantomData;
use core::ops::Deref;

use crate::sys::global;
use crate::{Param, Scalar, VECTOR_BYTES, Vector};

/// A read-only 2-D view of global memory. Its rows lie `pitch` elements apart (BLAS's *leading dimension*).
///
/// A GPU takes two instructions for 64-bit arithmetic, so dimensions are 32 bits wide. The offset from the first
/// element has 64 bits, so a view may hold more than 2³² elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct View<T> {
    address: usize,
    rows: u32,
    cols: u32,
    pitch: u32,
    element: PhantomData<T>,
}

/// A writable 2-D view of global memory. It reads like a [`View`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ViewMut<T>(pub(crate) View<T>);

// SAFETY: `repr(C)`, of integers.
unsafe impl<T: Scalar> Param for View<T> {}
// SAFETY: a `View`.
unsafe impl<T: Scalar> Param for ViewMut<T> {}

impl<T: Scalar> View<T> {
    /// A view with no elements.
    pub const EMPTY: Self = Self { address: 0, rows: 0, cols: 0, pitch: 0, element: PhantomData };

    /// The view whose first element is at `address`. It accesses no memory itself.
    ///
    /// # Panics
    ///
    /// If `rows`, `cols` or `pitch` is over 2³¹.
    ///
    /// # Safety
    ///
    /// The view, and each view that is derived from it, is accessed only by kernels whose launch upholds the
    /// [launch contract](crate#the-launch-contract).
    #[inline(always)]
    pub const unsafe fn new(address: usize, rows: usize, cols: usize, pitch: usize) -> Self {
        assert!(
            rows <= 1 << 31 && cols <= 1 << 31 && pitch <= 1 << 31,
            "a view's rows, columns and pitch are at most 2³¹"
        );
        Self { address, rows: rows as u32, cols: cols as u32, pitch: pitch as u32, element: PhantomData }
    }

    /// The number of rows.
    #[inline(always)]
    pub const fn rows(self) -> usize {
        self.rows as usize
    }

    /// The number of columns.
    #[inline(always)]
    pub const fn cols(self) -> usize {
        self.cols as usize
    }

    /// The rows and the columns.
    #[inline(always)]
    pub const fn shape(self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    /// The address of the first element.
    pub const fn address(self) -> usize {
        self.address
    }

    /// The row stride, in elements.
    pub const fn pitch(self) -> usize {
        self.pitch as usize
    }

    /// The address of the first element, if the rows are contiguous.
    pub const fn dense_address(self) -> Option<usize> {
        if self.pitch == self.cols { Some(self.address) } else { None }
    }

    /// Whether every row starts on a 16-byte boundary and holds whole vectors.
    #[inline(always)]
    pub const fn is_aligned(self) -> bool {
        self.address.is_multiple_of(VECTOR_BYTES) && (self.pitch | self.cols).is_multiple_of(T::LANES as u32)
    }

    /// The number of columns from the last 16-byte boundary to this position, if it is the same in every row.
    #[inline(always)]
    pub fn cols_past_vector(self, col: usize) -> Option<usize> {
        self.pitch.is_multiple_of(T::LANES as u32).then(|| self.address_of(0, col) % VECTOR_BYTES / size_of::<T>())
    }

    /// The number of columns from this position to the next that starts on a multiple of `bytes`, a power of two.
    #[inline(always)]
    pub fn cols_to_boundary(self, row: usize, col: usize, bytes: usize) -> usize {
        self.address_of(row, col).wrapping_neg() % bytes / size_of::<T>()
    }

    /// Whether there is an element at this position.
    #[inline(always)]
    pub const fn contains(self, row: usize, col: usize) -> bool {
        (row < self.rows()) & (col < self.cols())
    }

    /// The subview of at most `size` whose first element is `at`, clipped to this view's bounds.
    #[inline(always)]
    pub fn window(self, at: (usize, usize), size: (usize, usize)) -> Self {
        // `u32::MAX` exceeds every dimension, so saturating changes no result.
        self.clip(at, size, |index| index.min(u32::MAX as usize) as u32)
    }

    /// [`window`](Self::window), with `narrow` converting each index and length to 32 bits.
    #[inline(always)]
    pub(crate) fn clip(self, at: (usize, usize), size: (usize, usize), narrow: impl Fn(usize) -> u32) -> Self {
        let clip = |start: usize, len: usize, extent: u32| extent.saturating_sub(narrow(start)).min(narrow(len));
        let (rows, cols) = (clip(at.0, size.0, self.rows), clip(at.1, size.1, self.cols));
        Self { address: self.address_of(at.0, at.1), rows, cols, ..self }
    }

    /// All but the first `rows` rows and `cols` columns.
    #[inline(always)]
    pub fn skip(self, rows: usize, cols: usize) -> Self {
        self.window((rows, cols), (usize::MAX, usize::MAX))
    }

    /// The first `cols` elements of the row after the last, which is outside this view.
    ///
    /// # Safety
    ///
    /// As [`new`](Self::new).
    #[inline(always)]
    pub unsafe fn next_row(self, cols: u32) -> Self {
        Self { address: self.address_of(self.rows(), 0), rows: 1, cols, ..self }
    }

    /// The element at this position, or `None` if it is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, row: usize, col: usize) -> Option<T> {
        self.load_if(self.contains(row, col), row, col)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn load_if(self, in_bounds: bool, row: usize, col: usize) -> Option<T> {
        if in_bounds {
            Some(self.load(row, col))
        } else {
            crate::sys::skip_load(size_of::<T>());
            None
        }
    }

    /// The element at this position, which must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn load(self, row: usize, col: usize) -> T {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::load(self.checked_address(row, col, 1), (row, col)) }
    }

    /// The 16 bytes that start at this position, which must be in bounds and aligned.
    #[inline(always)]
    #[track_caller]
    pub fn load_vector(self, row: usize, col: usize) -> Vector<T> {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::load_vector(self.checked_address(row, col, T::LANES), (row, col)) }
    }

    /// The address of `count` elements that are about to be accessed. The emulator checks their bounds.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked_address(self, row: usize, col: usize, count: usize) -> usize {
        global::check_bounds((row, col), count, self.shape());
        self.address_of(row, col)
    }

    #[inline(always)]
    pub(crate) fn address_of(self, row: usize, col: usize) -> usize {
        let offset = row as u32 as usize * self.pitch as usize;
        self.address.wrapping_add(offset.wrapping_add(col).wrapping_mul(size_of::<T>()))
    }
}

impl<T: Scalar> ViewMut<T> {
    /// A view with no elements.
    pub const EMPTY: Self = Self(View::EMPTY);

    /// As [`View::new`].
    ///
    /// # Safety
    ///
    /// As [`View::new`].
    #[inline(always)]
    pub const unsafe fn new(address: usize, rows: usize, cols: usize, pitch: usize) -> Self {
        // SAFETY: guaranteed by the caller.
        Self(unsafe { View::new(address, rows, cols, pitch) })
    }

    /// As [`View::window`].
    #[inline(always)]
    pub fn window(self, at: (usize, usize), size: (usize, usize)) -> Self {
        Self(self.0.window(at, size))
    }

    /// As [`View::next_row`].
    ///
    /// # Safety
    ///
    /// As [`View::new`].
    #[inline(always)]
    pub unsafe fn next_row(self, cols: u32) -> Self {
        // SAFETY: guaranteed by the caller.
        Self(unsafe { self.0.next_row(cols) })
    }

    /// Writes the element at this position, or nothing if it is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, row: usize, col: usize, value: T) {
        self.store_if(self.contains(row, col), row, col, value);
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn store_if(self, in_bounds: bool, row: usize, col: usize, value: T) {
        if in_bounds {
            self.store(row, col, value);
        } else {
            crate::sys::skip_store(size_of::<T>());
        }
    }

    /// Writes the element at this position, which must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn store(self, row: usize, col: usize, value: T) {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::store(self.checked_address(row, col, 1), (row, col), value) }
    }

    /// Writes the 16 bytes that start at this position, which must be in bounds and aligned.
    #[inline(always)]
    #[track_caller]
    pub fn store_vector(self, row: usize, col: usize, vector: Vector<T>) {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::store_vector(self.checked_address(row, col, T::LANES), (row, col), vector) }
    }
}

impl ViewMut<u32> {
    /// Sets the first element, if there is one, to 1. Any number of threads may do so at once, in host memory too.
    #[inline(always)]
    #[track_caller]
    pub fn raise(self) {
        if self.contains(0, 0) {
            // SAFETY: launch contract 1 and 2.
            unsafe { crate::sys::store_relaxed(self.address, 1) }
        }
    }
}

impl<T> Deref for ViewMut<T> {
    type Target = View<T>;

    #[inline(always)]
    fn deref(&self) -> &View<T> {
        &self.0
    }
}
