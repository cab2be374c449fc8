//! Copying a tile of any shape between a matrix of any layout and shared memory.
//!
//! Each thread is assigned one *line* of the tile, a row or a column, and strides along it, so each further element
//! costs one address increment. In a narrow tile, lines follow the longer dimension.
//!
//! The matrix has elements `E`, and the tile `T`. They are the same, or else `E` is narrow and `T` is `f32`.

use warpmat_simt::{Cursor, Param, Scalar, Shared, VECTOR_BYTES, Vector, math, thread, warp};

use crate::fast_divmod::FastDivmod;
use crate::narrow::{self, round_from_float, widen_to_float};
use crate::strided::StridedView;
use crate::{SECTOR_BYTES, THREADS, black_box_index};

/// The mapping from a block's threads to the *items* of a tile: its elements, or its vectors.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub(crate) struct ThreadMap {
    pub lines_are_rows: bool,
    /// Whether consecutive threads take consecutive lines, rather than consecutive items of one line.
    lines_vary_fastest: bool,
    /// The extent of the thread index's fastest-varying dimension: the line count, or `threads_per_line`.
    fast_extent: FastDivmod,
    /// The threads that share a line.
    threads_per_line: FastDivmod,
}

/// One thread map for scalar accesses, and one for aligned vector accesses.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct ThreadMaps {
    pub(crate) elements: ThreadMap,
    pub(crate) vectors: ThreadMap,
}

impl ThreadMaps {
    /// For a tile of at most `rows × cols`, one of which is at most [`THREADS`]. `column_major` is the matrix's layout.
    #[inline(always)]
    pub fn new<T: Scalar>((rows, cols): (usize, usize), column_major: bool) -> Self {
        let build_map = |cols: usize| {
            let (contiguous_extent, strided_extent) = if column_major { (rows, cols) } else { (cols, rows) };
            // Accesses must be coalesced, and few threads should be idle.
            let lines_vary_fastest =
                contiguous_extent <= THREADS / 2 || (contiguous_extent <= THREADS && strided_extent > THREADS / 16);
            let lines = if lines_vary_fastest { contiguous_extent } else { strided_extent };
            let threads_per_line = FastDivmod::new(THREADS / lines);
            let fast_extent = if lines_vary_fastest { FastDivmod::new(lines) } else { threads_per_line };
            ThreadMap {
                lines_are_rows: lines_vary_fastest == column_major,
                lines_vary_fastest,
                fast_extent,
                threads_per_line,
            }
        };
        Self { elements: build_map(cols), vectors: build_map(cols.div_ceil(T::LANES)) }
    }
}

/// One thread's items of a tile. Positions are in elements.
#[derive(Clone, Copy)]
pub(crate) struct ThreadItems {
    pub first: (u32, u32),
    pub step: (u32, u32),
    count: u32,
    /// The highest `count` in the block.
    max_count: u32,
}

impl ThreadItems {
    /// A cursor at the first item, in the tile of `matrix` that starts at `origin`.
    #[inline(always)]
    fn first_cursor<T: Scalar>(self, matrix: StridedView, origin: (u32, u32)) -> Cursor<T> {
        matrix.cursor_at((origin.0 + self.first.0) as isize, (origin.1 + self.first.1) as isize)
    }

    /// Returns a closure that yields a cursor for each item in turn, as [`Tile::load_items`] expects.
    #[inline(always)]
    pub fn cursors_from<T: Scalar>(self, mut cursor: Cursor<T>) -> impl FnMut(u32) -> (Cursor<T>, bool) {
        move |_| {
            let current = cursor;
            cursor = cursor.moved(self.step.0 as isize, self.step.1 as isize).black_box();
            (current, true)
        }
    }
}

impl ThreadMap {
    /// This thread's items of a `rows × cols` tile, with `item_width` elements per item.
    #[inline(always)]
    pub fn thread_items(self, (rows, cols): (u32, u32), item_width: u32) -> ThreadItems {
        let (position, threads_per_line) =
            (self.fast_extent.div_mod(black_box_index(thread::thread_idx().x)), self.threads_per_line.get() as u32);
        let (line, rank_in_line) = if self.lines_vary_fastest {
            (position.x as u32, position.y as u32)
        } else {
            (position.y as u32, position.x as u32)
        };
        let (lines, len) = if self.lines_are_rows { (rows, cols / item_width) } else { (cols / item_width, rows) };
        let count = if (line < lines) & (rank_in_line < threads_per_line) {
            self.threads_per_line.quotient(len + threads_per_line - 1 - rank_in_line)
        } else {
            0
        };
        let max_count = self.threads_per_line.quotient(len + threads_per_line - 1);
        match self.lines_are_rows {
            true => ThreadItems {
                first: (line, rank_in_line * item_width),
                step: (0, threads_per_line * item_width),
                count,
                max_count,
            },
            false => {
                ThreadItems { first: (rank_in_line, line * item_width), step: (threads_per_line, 0), count, max_count }
            }
        }
    }
}

/// A row-major tile in shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Tile<T> {
    pub elements: Shared<T>,
    pub pitch: u32,
}

impl<T: Scalar> Tile<T> {
    /// Called by the whole block, which then needs a barrier. Copies `size` elements of `source`, from `origin` on.
    #[inline(always)]
    pub fn load(self, thread_maps: ThreadMaps, source: StridedView, origin: (u32, u32), size: (u32, u32)) {
        let items = thread_maps.elements.thread_items(size, 1);
        let next = items.cursors_from(items.first_cursor(source, origin));
        if size_of::<T>() == 4 {
            self.load_items::<T, false, 11>(items, true, next)
        } else {
            self.load_items::<T, false, 8>(items, true, next)
        }
    }

    /// Copies a thread's items, with `BATCH` loads in flight. `next` yields each item's cursor and whether it is valid.
    /// Invalid items are zero-filled, as are all items unless `is_valid`.
    #[inline(always)]
    pub fn load_items<E: Scalar, const VECTORS: bool, const BATCH: usize>(
        self,
        items: ThreadItems,
        is_valid: bool,
        mut next: impl FnMut(u32) -> (Cursor<E>, bool),
    ) {
        let mut batch_start = 0;
        while batch_start < items.max_count {
            let (item_mask, mut values) =
                (batch_mask::<BATCH>(items.count, batch_start), [Vector::<T>::default(); BATCH]);
            let load_mask = math::black_box(if is_valid { item_mask } else { 0 });
            for slot in 0..BATCH {
                let (cursor, is_valid) = next(batch_start + slot as u32);
                match (is_valid & (load_mask >> slot & 1 == 1), VECTORS) {
                    (true, true) => values[slot] = load_vector_bits(cursor),
                    (true, false) => values[slot][0] = T::from_raw(cursor.load().to_raw()),
                    (false, _) => {}
                }
            }
            warp::sync(); // Otherwise ptxas serialises the loads.
            let batch_base = self.offset_to_item(items, batch_start);
            for slot in 0..BATCH {
                let index = slot * self.index(items.step) as usize;
                match (item_mask >> slot & 1 == 1, VECTORS) {
                    (true, true) => batch_base.store_vector(index, widen_vector::<E, T>(values[slot])),
                    (true, false) => batch_base.store(index, widen_to_float(E::from_raw(values[slot][0].to_raw()))),
                    (false, _) => {}
                }
            }
            batch_start = math::black_box(batch_start + BATCH as u32);
        }
    }

    /// Called by the whole block, after a barrier. Copies `size` elements to `out`, starting at `origin`. With
    /// `SKEWED`, the lines of `thread_maps` are columns, and exceed the tile's width by one sector.
    #[inline(always)]
    pub fn store<E: Scalar, const SKEWED: bool>(
        self,
        thread_maps: ThreadMaps,
        out: StridedView,
        origin: (u32, u32),
        size: (u32, u32),
    ) {
        if is_vector_aligned::<E>(out, origin.1 as isize) && size.1.is_multiple_of(T::LANES as u32) {
            self.store_items::<E, true, 6>(thread_maps.vectors.thread_items(size, T::LANES as u32), out, origin);
        } else if SKEWED {
            self.store_items_skewed::<E>(
                thread_maps.elements.thread_items((size.0, THREADS as u32), 1),
                out,
                origin,
                size.1,
            );
        } else {
            self.store_items::<E, false, 11>(thread_maps.elements.thread_items(size, 1), out, origin);
        }
    }

    #[inline(always)]
    fn store_items<E: Scalar, const VECTORS: bool, const BATCH: usize>(
        self,
        items: ThreadItems,
        out: StridedView,
        origin: (u32, u32),
    ) {
        let (mut next, mut batch_start) = (items.cursors_from(items.first_cursor::<E>(out, origin)), 0);
        while batch_start < items.count {
            let (item_mask, batch_base) =
                (batch_mask::<BATCH>(items.count, batch_start), self.offset_to_item(items, batch_start));
            for slot in 0..BATCH {
                let (index, (cursor, _)) = (slot * self.index(items.step) as usize, next(batch_start));
                match (item_mask >> slot & 1 == 1, VECTORS) {
                    (true, true) => store_rounded_vector(cursor, batch_base.load_vector(index)),
                    (true, false) => cursor.store(round_from_float(batch_base.load(index))),
                    (false, _) => {}
                }
            }
            batch_start = math::black_box(batch_start + BATCH as u32);
        }
    }

    /// Shifts the threads left in each row so that every warp starts on a sector boundary. See [`SECTOR_BYTES`].
    #[inline(always)]
    fn store_items_skewed<E: Scalar>(self, items: ThreadItems, out: StridedView, origin: (u32, u32), cols: u32) {
        let mut start = out.cursor_at::<E>((origin.0 + items.first.0) as isize, origin.1 as isize);
        for item in 0..items.count {
            let col =
                items.first.1.wrapping_sub((start.address() / size_of::<E>() % (SECTOR_BYTES / size_of::<T>())) as u32);
            if col < cols {
                let index = self.index((items.first.0 + item * items.step.0, col));
                start.moved(0, col as isize).store(round_from_float(self.elements.load(index as usize)));
            }
            start = start.moved(items.step.0 as isize, 0);
        }
    }

    /// The tile offset to this thread's item `item`, or not offset if the thread has no such item.
    #[inline(always)]
    fn offset_to_item(self, items: ThreadItems, item: u32) -> Shared<T> {
        let index = self.index(items.first) + item * self.index(items.step);
        self.elements.skip(if item < items.count { index as usize } else { 0 })
    }

    #[inline(always)]
    fn index(self, (row, col): (u32, u32)) -> u32 {
        row * self.pitch + col
    }
}

/// Whether every row of `matrix` has an aligned vector at `col`, or for a narrow `E` an aligned packed access.
#[inline(always)]
pub(crate) fn is_vector_aligned<E: Scalar>(matrix: StridedView, col: isize) -> bool {
    let (cursor, row_stride) = (matrix.cursor_at::<E>(0, col), matrix.strided.row_stride);
    if E::DTYPE.is_narrow() {
        narrow::starts_packed(cursor) & (row_stride % (narrow::PACKED_LEN * size_of::<E>()) as isize == 0)
    } else {
        cursor.starts_vector() & (row_stride % VECTOR_BYTES as isize == 0)
    }
}

/// The vector at `cursor`. Narrow elements stay packed in its first two lanes, so that nothing waits for the load yet.
#[inline(always)]
fn load_vector_bits<E: Scalar, T: Scalar>(cursor: Cursor<E>) -> Vector<T> {
    let mut vector = Vector::default();
    if E::DTYPE.is_narrow() {
        let bits = narrow::load_packed(cursor);
        (vector[0], vector[1]) = (T::from_raw(bits), T::from_raw(bits >> 32));
    } else {
        let elements = cursor.load_vector();
        (0..T::LANES).for_each(|lane| vector[lane] = T::from_raw(elements[lane].to_raw()));
    }
    vector
}

/// The elements of a result of [`load_vector_bits`].
#[inline(always)]
fn widen_vector<E: Scalar, T: Scalar>(mut vector: Vector<T>) -> Vector<T> {
    if E::DTYPE.is_narrow() {
        let bits = vector[1].to_raw() << 32 | vector[0].to_raw();
        (0..T::LANES).for_each(|lane| vector[lane] = widen_to_float(narrow::unpack::<E>(bits, lane)));
    }
    vector
}

#[inline(always)]
fn store_rounded_vector<E: Scalar, T: Scalar>(cursor: Cursor<E>, vector: Vector<T>) {
    if E::DTYPE.is_narrow() {
        narrow::store_packed(cursor, |lane| round_from_float(vector[lane]));
    } else {
        let mut elements = Vector::default();
        (0..T::LANES).for_each(|lane| elements[lane] = round_from_float(vector[lane]));
        cursor.store_vector(elements);
    }
}

/// A mask of which of the next `BATCH` items are below `count`. One instruction converts it to several predicates.
#[inline(always)]
fn batch_mask<const BATCH: usize>(count: u32, batch_start: u32) -> u32 {
    math::black_box((1 << count.saturating_sub(batch_start).min(BATCH as u32)) - 1)
}
