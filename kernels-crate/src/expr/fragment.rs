//! A thread's fragment of a tile, and loading and storing it for a matrix of any layout.
//!
//! A thread holds four 16-byte vectors of consecutive elements of a row. Their positions are the same for every
//! operand, so each operand independently uses vector loads if its layout allows. Otherwise a warp's loads are strided,
//! and the L1 cache ensures that each sector is read from global memory only once.

use core::marker::PhantomData;

use warpmat_simt::math::{self, Half};
use warpmat_simt::thread::{self, Index2};
use warpmat_simt::{Cursor, DType, Param, Scalar, Vector, bf16, f16};

use super::output::OutputMatrix;
use crate::fast_divmod::FastDivmod;
use crate::strided::Strided;
use crate::thread_group::ThreadGroup;
use crate::{THREADS, narrow};

/// The vectors per thread.
pub const VECTORS_PER_THREAD: usize = 4;

/// A thread's words, vector by vector. 8-byte words use only the first half.
pub(crate) type Words<W> = [W; VECTORS_PER_THREAD * 4];

/// The mapping from blocks and threads to the tiles of a matrix.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct TileMap {
    /// The rows of the matrix.
    pub rows: u32,
    /// Its columns.
    pub cols: u32,
    /// The threads that share a row.
    pub group: ThreadGroup,
    /// Whether a thread's vectors are in different rows, rather than along one row.
    pub is_vertical: bool,
    /// Whether each row is shifted left to align the output's vectors. The grid then covers
    /// [`MAX_SKEW`](super::output::MAX_SKEW) extra columns.
    pub skewed: bool,
}

impl TileMap {
    /// An optimisation barrier, so that what derives from the thread group is recomputed in a loop and takes no registers.
    #[inline(always)]
    pub(crate) fn black_box(self) -> Self {
        Self { group: self.group.black_box(), ..self }
    }

    /// The rows and columns of a block's tile, with `vector_len` elements per vector.
    #[inline(always)]
    pub fn tile_shape(self, vector_len: usize) -> (usize, usize) {
        let (height, group) = self.group.tile_shape(THREADS);
        if self.is_vertical {
            (VECTORS_PER_THREAD * height, group * vector_len)
        } else {
            (height, VECTORS_PER_THREAD * group * vector_len)
        }
    }
}

/// One thread's elements of a tile. Item `i` is element `i % W::LANES` of vector `i / W::LANES`.
#[derive(Clone, Copy)]
pub(crate) struct ThreadFragment<W> {
    shape: (usize, usize),
    /// The row and column of item 0.
    pub origin: (isize, isize),
    /// The row and column strides between vectors.
    pub step: (isize, isize),
    /// One bit per item, set if the item is in bounds.
    pub valid_mask: u32,
    /// Whether all items are in bounds and the block covers part of a single row, as in a flattened contiguous matrix.
    is_linear: bool,
    /// The column count of the original matrix, if the tile map flattens it to one row.
    pub unflattened_cols: Option<FastDivmod>,
    word: PhantomData<W>,
}

impl<W: Scalar> ThreadFragment<W> {
    pub const ITEM_COUNT: usize = VECTORS_PER_THREAD * W::LANES;
    pub const FULL_MASK: u32 = (1 << Self::ITEM_COUNT) - 1;

    /// This thread's fragment of the tile at `index`. `skew(row)` is the number of columns to shift that row left.
    #[inline(always)]
    pub fn new(tile_map: TileMap, index: Index2, skew: impl FnOnce(isize) -> isize) -> Self {
        let (tile, position) = (tile_map.tile_shape(W::LANES), tile_map.group.position_of(thread::rank()));
        let row = (index.y * tile.0 + position.y) as i32 as isize;
        let col = ((index.x * tile.1 + position.x * W::LANES) as isize - skew(row)) as i32 as isize;
        let step = if tile_map.is_vertical {
            ((tile.0 / VECTORS_PER_THREAD) as isize, 0)
        } else {
            (0, (tile.1 / VECTORS_PER_THREAD) as isize)
        };

        // A negative position wraps to a large unsigned one, so one comparison checks both bounds.
        let is_in_bounds = |item: usize| {
            let (vector, offset) = ((item / W::LANES) as isize, (item % W::LANES) as isize);
            (((row + vector * step.0) as u32) < tile_map.rows)
                & (((col + vector * step.1 + offset) as u32) < tile_map.cols)
        };
        let valid_mask = if is_in_bounds(0) & is_in_bounds(Self::ITEM_COUNT - 1) {
            Self::FULL_MASK
        } else {
            // Only the first vector can start at a negative column.
            let first = Self::item_mask(|item| item < W::LANES && is_in_bounds(item));
            (1..VECTORS_PER_THREAD).fold(first, |valid_mask, vector| {
                let (row, col) = ((row + vector as isize * step.0) as u32, (col + vector as isize * step.1) as u32);
                let bits = if tile_map.is_vertical {
                    first
                } else {
                    (1 << tile_map.cols.saturating_sub(col).min(W::LANES as u32)) - 1
                };
                valid_mask | if row < tile_map.rows { bits << (vector * W::LANES) } else { 0 }
            })
        };
        let is_linear = (valid_mask == Self::FULL_MASK)
            & (tile_map.rows == 1)
            & (tile == (1, VECTORS_PER_THREAD * THREADS * W::LANES))
            & !tile_map.skewed;
        let shape = (tile_map.rows as usize, tile_map.cols as usize);
        Self { shape, origin: (row, col), step, valid_mask, is_linear, unflattened_cols: None, word: PhantomData }
    }

    /// The fragment of a matrix of `shape` whose first vector is at `origin`, and each other `step` after the last.
    #[inline(always)]
    pub fn at(shape: (usize, usize), origin: (usize, usize), step: (usize, usize)) -> Self {
        let clip = |len: usize, start: usize| len.saturating_sub(start).min(u32::MAX as usize) as u32;
        let (rows, cols) = (clip(shape.0, origin.0), clip(shape.1, origin.1));
        let is_in_bounds = |item: usize| {
            let (vector, offset) = (item / W::LANES, item % W::LANES);
            (((vector * step.0) as u32) < rows) & (((vector * step.1 + offset) as u32) < cols)
        };
        let valid_mask =
            if is_in_bounds(Self::ITEM_COUNT - 1) { Self::FULL_MASK } else { Self::item_mask(is_in_bounds) };
        let [origin, step] = [origin, step].map(|(row, col)| (row as isize, col as isize));
        Self { shape, origin, step, valid_mask, is_linear: false, unflattened_cols: None, word: PhantomData }
    }

    /// The low 32 bits of the address of each item in `matrix`. The fragment must not be flattened.
    #[inline(always)]
    pub fn compute_addresses(self, matrix: Strided) -> Words<W> {
        let mut words = [W::ZERO; _];
        for item in 0..Self::ITEM_COUNT {
            words[item] = W::from_raw((self.cursor::<u8>(matrix, item).address() as u32).into());
        }
        words
    }

    /// One bit per item, set if `predicate(item)` is true.
    #[inline(always)]
    pub fn item_mask(predicate: impl Fn(usize) -> bool) -> u32 {
        let mut mask = 0;
        for item in 0..Self::ITEM_COUNT {
            mask |= u32::from(predicate(item)) << item;
        }
        mask
    }

    /// The thread's elements of `matrix`, which are `T`s, with zeros out of bounds.
    #[inline(always)]
    pub fn load<T: Scalar>(self, matrix: Strided) -> Words<W> {
        let elements = Self { valid_mask: math::black_box(self.valid_mask), ..self }.load_elements::<T>(matrix);
        elements.map(|element| W::from_raw(element.to_raw()))
    }

    /// As [`load`](Self::load), for a narrow `T`.
    #[inline(always)]
    pub fn load_narrow<T: Scalar>(self, matrix: Strided) -> Words<W> {
        let is_gathered = self.unflattened_cols.is_some_and(|cols| !matrix.is_contiguous(cols.get()));
        if is_gathered || !self.is_packable::<T>(matrix) {
            return self.load::<T>(matrix);
        }
        let mut packed = [0; VECTORS_PER_THREAD];
        for vector in 0..VECTORS_PER_THREAD {
            if self.is_valid(vector * W::LANES) {
                packed[vector] = narrow::load_packed(self.cursor::<T>(matrix, vector * W::LANES));
            }
        }
        let mut words = [W::ZERO; _];
        for item in 0..Self::ITEM_COUNT {
            words[item] = W::from_raw(narrow::unpack::<T>(packed[item / W::LANES], item % W::LANES).to_raw());
        }
        words
    }

    /// An optimisation barrier. Without it, LLVM hoists the addresses of every load path out of the loop, which spills
    /// registers.
    #[inline(always)]
    pub fn black_box(self) -> Self {
        Self {
            origin: (math::black_box(self.origin.0 as i32) as isize, math::black_box(self.origin.1 as i32) as isize),
            ..self
        }
    }

    #[inline(always)]
    fn load_elements<T: Scalar>(self, matrix: Strided) -> Words<T> {
        let mut elements = [T::ZERO; VECTORS_PER_THREAD * 4];
        if let Some(cols) = self.unflattened_cols
            && !matrix.is_contiguous(cols.get())
        {
            let start = matrix.cursor((self.shape.1 / cols.get().max(1), cols.get()));
            let (first, step) = (self.origin.1 as u32 as usize, self.step.1 as usize);
            for item in 0..Self::ITEM_COUNT {
                if self.is_valid(item) {
                    let position = cols.div_mod(first + item / W::LANES * step + item % W::LANES);
                    elements[item] = start.moved(position.y as isize, position.x as isize).load();
                }
            }
        } else if self.is_linear & (T::LANES == W::LANES) & matrix.cursor::<T>(self.shape).starts_vector() {
            // The fast path: all offsets but one are immediates in the load instructions.
            let linear = Self { origin: (0, self.origin.1), step: (0, (THREADS * W::LANES) as isize), ..self };
            for vector in 0..VECTORS_PER_THREAD {
                let cursor = linear.cursor(matrix.with_unit_stride::<T>(), vector * W::LANES);
                cursor.load_vector().write_to(&mut elements[vector * W::LANES..]);
            }
        } else if self.is_vectorizable::<T>(matrix) {
            for vector in 0..VECTORS_PER_THREAD {
                if self.is_valid(vector * W::LANES) {
                    self.cursor(matrix, vector * W::LANES).load_vector().write_to(&mut elements[vector * W::LANES..]);
                }
            }
        } else if self.valid_mask == Self::FULL_MASK && matrix.col_stride == 0 {
            // A broadcast column.
            for vector in 0..VECTORS_PER_THREAD {
                elements[vector * W::LANES..][..W::LANES].fill(self.cursor(matrix, vector * W::LANES).load());
            }
        } else if size_of::<T>() == 4 && matrix.col_stride == 4 {
            // As below, but a constant stride halves the instruction count. 8-byte loads are memory-bound without it.
            elements = self.load_scalars(matrix.with_unit_stride::<T>(), |item| self.is_valid(item));
        } else {
            // The same bounds checks in another form. Otherwise ptxas hoists them above the branch, into 16 registers.
            let reversed = math::black_box(self.valid_mask.reverse_bits());
            elements = self.load_scalars(matrix, |item| reversed >> (31 - item) & 1 == 1);
        }
        elements
    }

    #[inline(always)]
    fn load_scalars<T: Scalar>(self, matrix: Strided, is_in_bounds: impl Fn(usize) -> bool) -> Words<T> {
        let mut elements = [T::ZERO; VECTORS_PER_THREAD * 4];
        for item in 0..Self::ITEM_COUNT {
            if is_in_bounds(item) {
                elements[item] = self.cursor(matrix, item).load();
            }
        }
        elements
    }

    /// Writes the thread's elements of `out` that are in bounds.
    #[inline(always)]
    pub fn store<const EXTENDED: bool>(self, out: OutputMatrix, words: Words<W>) {
        match out.dtype {
            DType::U8 if EXTENDED => self.store_as(out.matrix, words.map(|word| word.to_raw() as u8)),
            DType::U16 | DType::F16 | DType::BF16 if EXTENDED => {
                let floats = words.map(|word| f32::from_raw(word.to_raw()));
                let bits = match out.dtype {
                    DType::F16 => floats.map(|float| f16::round_from(float).to_bits()),
                    DType::BF16 => floats.map(|float| bf16::round_from(float).to_bits()),
                    _ => words.map(|word| word.to_raw() as u16),
                };
                self.store_as(out.matrix, bits);
            }
            _ if size_of::<W>() == 8 && !out.is_wide => {
                self.store_as(out.matrix, words.map(|word| word.to_raw() as u32))
            }
            _ => self.store_as(out.matrix, words),
        }
    }

    #[inline(always)]
    pub fn store_as<T: Scalar>(self, matrix: Strided, elements: Words<T>) {
        if self.is_vectorizable::<T>(matrix) {
            for vector in 0..VECTORS_PER_THREAD {
                if self.is_valid(vector * W::LANES) {
                    self.cursor(matrix, vector * W::LANES)
                        .store_vector(Vector::from_slice(&elements[vector * W::LANES..]));
                }
            }
        } else if const { T::DTYPE.is_narrow() } && self.is_packable::<T>(matrix) {
            for vector in 0..VECTORS_PER_THREAD {
                if self.is_valid(vector * W::LANES) {
                    narrow::store_packed(self.cursor(matrix, vector * W::LANES), |index| {
                        elements[vector * W::LANES + index]
                    });
                }
            }
        } else {
            for item in 0..Self::ITEM_COUNT {
                if self.is_valid(item) {
                    self.cursor(matrix, item).store(elements[item]);
                }
            }
        }
    }

    /// Whether `item` is in bounds.
    #[inline(always)]
    pub fn is_valid(self, item: usize) -> bool {
        self.valid_mask >> item & 1 == 1
    }

    /// Whether each vector is aligned in `matrix`, and entirely in or out of bounds. The stride is constant, so if
    /// vectors 0 and 1 are aligned, all are.
    #[inline(always)]
    fn is_vectorizable<T: Scalar>(self, matrix: Strided) -> bool {
        let starts_vector = |item| self.cursor::<T>(matrix, item).starts_vector();
        (T::LANES == W::LANES) & self.has_no_partial_vector() & starts_vector(0) & starts_vector(W::LANES)
    }

    /// As [`is_vectorizable`](Self::is_vectorizable), for packed accesses to a narrow `T`.
    #[inline(always)]
    fn is_packable<T: Scalar>(self, matrix: Strided) -> bool {
        let starts_packed = |item| narrow::starts_packed(self.cursor::<T>(matrix, item));
        (W::LANES == narrow::PACKED_LEN) & self.has_no_partial_vector() & starts_packed(0) & starts_packed(W::LANES)
    }

    #[inline(always)]
    fn has_no_partial_vector(self) -> bool {
        (self.valid_mask ^ self.valid_mask >> 1) & Self::item_mask(|item| (item + 1) % W::LANES != 0) == 0
    }

    #[inline(always)]
    fn cursor<T: Scalar>(self, matrix: Strided, item: usize) -> Cursor<T> {
        let first = matrix.cursor(self.shape).moved(self.origin.0, self.origin.1);
        let vector = (0..item / W::LANES).fold(first, |vector, _| vector.moved(self.step.0, self.step.1));
        (0..item % W::LANES).fold(vector, |element, _| element.moved(0, 1))
    }
}
