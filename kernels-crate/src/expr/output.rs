//! The matrix that an expression or a reduction writes, whose element type is known only at run time.

use warpmat_simt::math::Half;
use warpmat_simt::{DType, Param, Scalar, bf16, f16};

use crate::SECTOR_BYTES;
use crate::strided::Strided;

/// The most columns by which a row is skewed. See [`TileMap::skewed`](super::fragment::TileMap::skewed).
pub const MAX_SKEW: usize = SECTOR_BYTES / size_of::<u32>();

/// An output matrix. Only an `EXTENDED` kernel can write a narrow type.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct OutputMatrix {
    /// Its address and strides.
    pub matrix: Strided,
    /// Whether its elements have 8 bytes, which is all that a kernel without `EXTENDED` needs of `dtype`.
    pub(crate) is_wide: bool,
    /// The type of its elements.
    pub dtype: DType,
}

impl OutputMatrix {
    /// The matrix of `dtype` elements at `matrix`.
    pub fn new(matrix: Strided, dtype: DType) -> Self {
        Self { matrix, is_wide: dtype.bytes() == 8, dtype }
    }

    /// The same type of elements, at `matrix`.
    pub fn with_matrix(self, matrix: Strided) -> Self {
        Self { matrix, ..self }
    }

    /// The offset of the start of `row` from the previous sector boundary, in elements and modulo [`MAX_SKEW`].
    #[inline(always)]
    pub(crate) fn sector_offset<const EXTENDED: bool>(self, row: isize) -> isize {
        let bytes = self.matrix.cursor::<u32>((0, 0)).moved(row, 0).address() % SECTOR_BYTES;
        if EXTENDED {
            ((bytes >> self.dtype.bytes().trailing_zeros()) % MAX_SKEW) as isize
        } else {
            bytes as isize >> if self.is_wide { 3 } else { 2 }
        }
    }

    /// Writes `word`, which has the compute type, to element `col` of the first row, which has `cols` elements.
    #[inline(always)]
    pub(crate) fn store<const EXTENDED: bool>(self, col: usize, cols: usize, word: u64) {
        if const { EXTENDED } && self.dtype.is_narrow() {
            match self.dtype {
                DType::F16 => self.store_as(col, cols, f16::round_from(f32::from_raw(word))),
                DType::BF16 => self.store_as(col, cols, bf16::round_from(f32::from_raw(word))),
                DType::U16 => self.store_as(col, cols, word as u16),
                _ => self.store_as(col, cols, word as u8),
            }
        } else if self.is_wide {
            self.matrix.cursor((1, cols)).moved(0, col as isize).store(word);
        } else {
            self.matrix.cursor((1, cols)).moved(0, col as isize).store(word as u32);
        }
    }

    #[inline(always)]
    fn store_as<T: Scalar>(self, col: usize, cols: usize, element: T) {
        self.matrix.cursor((1, cols)).moved(0, col as isize).store(element);
    }
}
