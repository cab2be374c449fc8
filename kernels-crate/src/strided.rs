//! Matrices of any layout: transposed, reversed, strided or broadcast.

use warpmat_simt::{Cursor, Param, Scalar};

/// A matrix's base address and strides, independent of its element type and shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Param)]
#[repr(C)]
pub struct Strided {
    /// The address of the first element.
    pub address: usize,
    /// The row stride in bytes: 0 broadcasts a row.
    pub row_stride: isize,
    /// The column stride in bytes.
    pub col_stride: isize,
}

impl Strided {
    /// With rows and columns exchanged.
    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { row_stride: self.col_stride, col_stride: self.row_stride, ..self }
    }

    /// The same layout with a compile-time column stride of one `T`. The caller must know that rows are contiguous.
    #[inline(always)]
    pub(crate) fn with_unit_stride<T>(self) -> Self {
        Self { col_stride: size_of::<T>() as isize, ..self }
    }

    /// Whether rows of `cols` elements follow each other without gaps, so that the matrix can be flattened to one row.
    #[inline(always)]
    pub fn is_contiguous(self, cols: usize) -> bool {
        self.col_stride.wrapping_mul(cols as isize) == self.row_stride
    }

    #[inline(always)]
    pub(crate) fn cursor<T: Scalar>(self, shape: (usize, usize)) -> Cursor<T> {
        // Safe code can make a `Strided` from any address. On the CPU, this stops unless a kernel is running, outside
        // the function of a safe operation.
        #[cfg(not(target_arch = "nvptx64"))]
        warpmat_simt::expansion::require_memory_access();
        // SAFETY: the cursor is only used within the running launch, whose caller guarantees the addresses.
        unsafe { Cursor::new(self.address, shape, (self.row_stride, self.col_stride)) }
    }
}

/// A [`Strided`] with its shape.
#[derive(Clone, Copy, Debug, Default, Param)]
#[repr(C)]
pub struct StridedView {
    /// Its elements.
    pub strided: Strided,
    /// The number of its rows.
    pub rows: u32,
    /// The number of its columns.
    pub cols: u32,
}

impl StridedView {
    /// As [`Strided::with_unit_stride`].
    #[inline(always)]
    pub(crate) fn with_unit_stride<T>(self) -> Self {
        Self { strided: self.strided.with_unit_stride::<T>(), ..self }
    }

    /// A cursor at `(row, col)`, which may be out of bounds.
    #[inline(always)]
    pub(crate) fn cursor_at<T: Scalar>(self, row: isize, col: isize) -> Cursor<T> {
        self.strided.cursor((self.rows as usize, self.cols as usize)).moved(row, col)
    }

    /// The element at `(row, col)`, or `None` if out of bounds.
    #[inline(always)]
    pub(crate) fn get<T: Scalar>(self, row: u32, col: u32) -> Option<T> {
        if (row < self.rows) & (col < self.cols) {
            Some(self.cursor_at(row as isize, col as isize).load())
        } else {
            None
        }
    }
}
