//! Global memory with a stride in each direction.

use core::marker::PhantomData;

use crate::sys::global;
use crate::{Scalar, VECTOR_BYTES, Vector};

/// A position in a 2-D array with arbitrary row and column strides, which may be negative or zero.
///
/// Unlike a [`View`](crate::View), it can represent a transposed, strided or broadcast matrix. It may move out of
/// bounds and back, but must be in bounds whenever it reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<T> {
    address: usize,
    strides: (isize, isize),
    /// Only the emulator's bounds checks and diagnostics use `at` and `shape`.
    at: (usize, usize),
    shape: (usize, usize),
    element: PhantomData<T>,
}

impl<T: Scalar> Cursor<T> {
    /// A cursor at element (0, 0). `strides` are in bytes.
    ///
    /// # Safety
    ///
    /// As [`View::new`](crate::View::new).
    #[inline(always)]
    pub unsafe fn new(address: usize, shape: (usize, usize), strides: (isize, isize)) -> Self {
        Self { address, strides, at: (0, 0), shape, element: PhantomData }
    }

    /// The position `rows` further down and `cols` further right.
    #[inline(always)]
    pub fn moved(self, rows: isize, cols: isize) -> Self {
        let bytes = rows.wrapping_mul(self.strides.0).wrapping_add(cols.wrapping_mul(self.strides.1));
        let at = (self.at.0.wrapping_add_signed(rows), self.at.1.wrapping_add_signed(cols));
        Self { address: self.address.wrapping_add_signed(bytes), at, ..self }
    }

    /// The same position, made opaque to LLVM by [`math::black_box`](crate::math::black_box). A chain of moves then
    /// uses one register pair, where LLVM would keep one for each intermediate address.
    #[inline(always)]
    pub fn black_box(self) -> Self {
        Self { address: crate::math::black_box(self.address as u64) as usize, ..self }
    }

    /// The address of the element here.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.address
    }

    /// Whether the next elements of the row make an aligned vector.
    #[inline(always)]
    pub fn starts_vector(self) -> bool {
        (self.strides.1 == size_of::<T>() as isize) & self.address.is_multiple_of(VECTOR_BYTES)
    }

    /// The element here.
    #[inline(always)]
    #[track_caller]
    pub fn load(self) -> T {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::load(self.checked_address(1), self.at) }
    }

    /// Writes the element here.
    #[inline(always)]
    #[track_caller]
    pub fn store(self, value: T) {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::store(self.checked_address(1), self.at, value) }
    }

    /// The vector that [starts](Self::starts_vector) here.
    #[inline(always)]
    #[track_caller]
    pub fn load_vector(self) -> Vector<T> {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::load_vector(self.checked_address(T::LANES), self.at) }
    }

    /// Writes the vector that [starts](Self::starts_vector) here.
    #[inline(always)]
    #[track_caller]
    pub fn store_vector(self, vector: Vector<T>) {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::store_vector(self.checked_address(T::LANES), self.at, vector) }
    }

    /// Whether the next elements of the row make an aligned `P`, which is at least as wide as `T`.
    #[inline(always)]
    pub fn starts_packed<P: Scalar>(self) -> bool {
        (self.strides.1 == size_of::<T>() as isize) & self.address.is_multiple_of(size_of::<P>())
    }

    /// The elements that [start](Self::starts_packed) here, in one access. The first is in the low bits.
    #[inline(always)]
    #[track_caller]
    pub fn load_packed<P: Scalar>(self) -> P {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::load(self.checked_address(size_of::<P>().div_ceil(size_of::<T>())), self.at) }
    }

    /// Writes the elements that [start](Self::starts_packed) here, in one access.
    #[inline(always)]
    #[track_caller]
    pub fn store_packed<P: Scalar>(self, packed: P) {
        // SAFETY: launch contract 1 to 3.
        unsafe { global::store(self.checked_address(size_of::<P>().div_ceil(size_of::<T>())), self.at, packed) }
    }

    #[inline(always)]
    #[track_caller]
    fn checked_address(self, count: usize) -> usize {
        let is_contiguous = count == 1 || self.strides.1 == size_of::<T>() as isize;
        assert!(cfg!(target_arch = "nvptx64") || is_contiguous, "a vector access needs a column stride of one element");
        global::check_bounds(self.at, count, self.shape);
        self.address
    }
}
