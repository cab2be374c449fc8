//! The kernel of a [`Stencil`].
//!
//! **Bottleneck:** memory bandwidth, since a step has few operations per element. **Optimisation:** temporal blocking
//! with overlapped tiles. A block keeps a tile in registers and runs several steps on it. Each step leaves a further
//! ring of the tile invalid, so tiles overlap by `steps * radius`, and each stores only its interior.
//!
//! A thread holds a *patch* of a few rows by four columns, and a warp spans the tile's width. Before each step a patch
//! gets its halo: rows from other warps through shared memory, and columns from adjacent lanes by shuffles.

use core::hint::black_box;
use core::marker::PhantomData;

use warpmat_simt::elements::Elements;
use warpmat_simt::expansion::run_pure;
use warpmat_simt::window::{MAX_RADIUS, Neighborhoods};
use warpmat_simt::{Cursor, DType, Param, Scalar, Shared, Vector, thread, warp};

use super::body::{Body, create_opaque_bits};
use super::operands::{MAX_OPERANDS, Operands, for_each_operand, with_bits_type};
use super::traits::Stencil;
use crate::filter::Border;
use crate::quad_access::{load_quad, starts_quad, store_quad};
use crate::strided::Strided;
use crate::strip::{QUAD, Quad};
use crate::{THREADS, black_box_index};

const MAX_PATCH_ROWS: usize = 8;
const TILE_COLS: usize = warp::SIZE * QUAD;

/// A thread's elements of one matrix, from `(MAX_RADIUS, MAX_RADIUS)` on, and their halo. Unused entries take no
/// register.
type Patch<W> = [[W; QUAD + 2 * MAX_RADIUS]; MAX_PATCH_ROWS + 2 * MAX_RADIUS];

/// Runs `step_count` steps. After each, output `i` replaces input `i`.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct StencilProblem {
    pub inputs: Operands,
    pub outputs: Operands,
    pub rows: u32,
    pub cols: u32,
    pub border: Border,
    pub step_count: u32,
}

/// The tiles of the stencil `Op`.
pub struct Tiles<Op, I>(PhantomData<(Op, I)>);

impl<Op: Stencil<I>, I: Elements> Tiles<Op, I> {
    /// The farthest that a step reads.
    const RADIUS: usize = {
        let (mut radius, mut index) = (0, 0);
        while index < Op::Input::RADII.len() {
            radius = if Op::Input::RADII[index] > radius { Op::Input::RADII[index] } else { radius };
            index += 1;
        }
        radius
    };
    const IS_WIDE: bool = I::IS_WIDE || Op::Output::IS_WIDE;
    /// Taller patches have less overlap, but only a small stencil has the registers for them.
    const PATCH_ROWS: usize =
        if Self::RADIUS <= 1 && !Self::IS_WIDE && I::DTYPES.len() <= 2 { MAX_PATCH_ROWS } else { MAX_RADIUS };
    const TILE_ROWS: usize = THREADS / warp::SIZE * Self::PATCH_ROWS;

    /// The most steps of a launch: those that keep three quarters of a tile's rows.
    pub const MAX_STEPS: usize = match (Self::TILE_ROWS / 8).checked_div(Self::RADIUS) {
        Some(step_count) => step_count,
        None => u32::MAX as usize,
    };

    /// The rows and columns on each side of a tile that it does not store. The columns are whole patches.
    #[inline(always)]
    fn get_overlap(step_count: usize) -> (usize, usize) {
        (step_count * Self::RADIUS, (step_count * Self::RADIUS).next_multiple_of(QUAD))
    }

    /// The rows and columns that a block stores.
    #[inline(always)]
    pub fn get_interior(step_count: usize) -> (usize, usize) {
        let overlap = Self::get_overlap(step_count);
        (Self::TILE_ROWS - 2 * overlap.0, TILE_COLS - 2 * overlap.1)
    }

    #[inline(always)]
    fn run_tile<W: Scalar>(problem: StencilProblem, operation: Op) {
        let (overlap, interior) =
            (Self::get_overlap(problem.step_count as usize), Self::get_interior(problem.step_count as usize));
        let block = thread::block_idx();
        let tile_origin = (
            (block.y * interior.0) as isize - overlap.0 as isize,
            (block.x * interior.1) as isize - overlap.1 as isize,
        );
        let (rows, cols) = (problem.rows, problem.cols);
        let position = Position::new(problem, tile_origin, Self::PATCH_ROWS);

        let mut patches: [Patch<W>; MAX_OPERANDS] = [[[W::ZERO; _]; _]; _];
        for_each_operand!(I, |index, dtype| position.load_patch(&mut patches[index], problem.inputs[index], dtype));
        // The inputs that no output replaces get their halo once.
        for_each_operand!(I, |index, _dtype| if index >= Op::Output::DTYPES.len() {
            position.exchange_halo(&mut patches[index], Op::Input::RADII[index]);
        });
        // A wrapped tile is a periodic image of the matrix, so its outside evolves as the inside does.
        let computed_mask =
            if problem.border == Border::Wrap { u32::MAX } else { position.get_inside_mask(rows, cols) };
        for step in 0..problem.step_count {
            for_each_operand!(I, |index, _dtype| if index < Op::Output::DTYPES.len() {
                position.exchange_halo(&mut patches[index], Op::Input::RADII[index]);
            });
            let margin = (step as usize + 1) * Self::RADIUS;
            Self::run_step(operation, &mut patches, computed_mask & position.get_interior_mask((margin, margin)));
        }
        let stored_mask = position.get_inside_mask(rows, cols) & position.get_interior_mask(overlap);
        for_each_operand!(Op::Output, |index, dtype| {
            position.store_patch(&patches[index], problem.outputs[index], dtype, stored_mask);
        });
    }

    /// Calls the function only for the elements of `mask`, since the others' windows hold values of different steps.
    #[inline(always)]
    fn run_step<W: Scalar>(operation: Op, patches: &mut [Patch<W>; MAX_OPERANDS], mask: u32) {
        let previous = *patches;
        run_pure(
            #[inline(always)]
            || {
                for row in 0..Self::PATCH_ROWS {
                    for col in 0..QUAD {
                        if mask >> (row * QUAD + col) & 1 == 1 {
                            let results = operation.apply(Op::Input::from_fn(
                                #[inline(always)]
                                |index, down, right| previous[index][row + down][col + right].to_raw(),
                            ));
                            for index in 0..Op::Output::DTYPES.len() {
                                patches[index][MAX_RADIUS + row][MAX_RADIUS + col] =
                                    W::from_raw(results.get_bits(index));
                            }
                        }
                    }
                }
            },
        );
    }
}

impl<Op: Stencil<I>, I: Elements> Body<Op, I> for StencilProblem {
    const SHARED_BYTES: usize = Tiles::<Op, I>::TILE_ROWS * TILE_COLS * if Tiles::<Op, I>::IS_WIDE { 8 } else { 4 };
    /// A second block computes while one loads. Only the smallest stencils fit the 128 registers that this leaves.
    const MIN_BLOCKS: usize =
        if Tiles::<Op, I>::PATCH_ROWS == MAX_PATCH_ROWS && Op::Output::DTYPES.len() == 1 { 2 } else { 1 };

    #[inline(always)]
    fn run<const VARIANT: bool>(self, operation: Op) {
        if const { Tiles::<Op, I>::IS_WIDE } {
            Tiles::run_tile::<u64>(self, operation);
        } else {
            Tiles::run_tile::<u32>(self, operation);
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        black_box(operation.apply(Op::Input::from_fn(|_, _, _| create_opaque_bits())));
    }
}

/// Where a thread's patch is. A mask has bit `row * QUAD + col` for each of its elements.
#[derive(Clone, Copy)]
struct Position {
    /// The rows and columns of the matrices.
    shape: (u32, u32),
    border: Border,
    patch_rows: usize,
    /// Of the tile's first element, in the matrices.
    tile_origin: (isize, isize),
    /// Of the patch's first element, in the tile.
    offset: (usize, usize),
}

impl Position {
    #[inline(always)]
    fn new(problem: StencilProblem, tile_origin: (isize, isize), patch_rows: usize) -> Self {
        let rank = thread::thread_idx().x;
        let offset = (rank / warp::SIZE * patch_rows, rank % warp::SIZE * QUAD);
        Self { shape: (problem.rows, problem.cols), border: problem.border, patch_rows, tile_origin, offset }
    }

    #[inline(always)]
    fn get_tile_rows(self) -> usize {
        THREADS / warp::SIZE * self.patch_rows
    }

    /// Of the patch's first element, in the matrices.
    #[inline(always)]
    fn get_origin(self) -> (isize, isize) {
        (self.tile_origin.0 + self.offset.0 as isize, self.tile_origin.1 + self.offset.1 as isize)
    }

    /// Whether part of the tile is outside the matrices. It is the same for the whole block.
    #[inline(always)]
    fn is_at_edge(self) -> bool {
        let (row, col) = self.tile_origin;
        (row < 0)
            | (col < 0)
            | (row + self.get_tile_rows() as isize > self.shape.0 as isize)
            | (col + TILE_COLS as isize > self.shape.1 as isize)
    }

    /// The elements that are inside a matrix of `rows × cols`.
    #[inline(always)]
    fn get_inside_mask(self, rows: u32, cols: u32) -> u32 {
        let clip = |offset: isize| offset.clamp(0, MAX_PATCH_ROWS as isize) as i32;
        let (row, col) = self.get_origin();
        get_mask((clip(-row), clip(rows as isize - row)), (clip(-col), clip(cols as isize - col)))
    }

    /// The elements that are at least `margin` rows and columns from each edge of the tile.
    #[inline(always)]
    fn get_interior_mask(self, margin: (usize, usize)) -> u32 {
        let get_range = |margin: usize, len: usize, offset: usize| {
            (margin as i32 - offset as i32, (len - margin) as i32 - offset as i32)
        };
        get_mask(
            get_range(margin.0, self.get_tile_rows(), self.offset.0),
            get_range(margin.1, TILE_COLS, self.offset.1),
        )
    }

    #[inline(always)]
    fn get_cursor<T: Scalar>(self, matrix: Strided, (row, col): (isize, isize)) -> Cursor<T> {
        matrix.cursor((self.shape.0 as usize, self.shape.1 as usize)).moved(row, col)
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    fn load_patch<W: Scalar>(self, patch: &mut Patch<W>, matrix: Strided, dtype: DType) {
        with_bits_type!(dtype, |Bits| self.load_patch_as::<W, Bits>(patch, matrix));
    }

    #[inline(always)]
    fn load_patch_as<W: Scalar, T: Scalar>(self, patch: &mut Patch<W>, matrix: Strided) {
        let (origin, mut quads) = (self.get_origin(), [[T::ZERO; QUAD]; MAX_PATCH_ROWS]);
        let first = self.get_cursor::<T>(matrix, origin);
        let is_inside = self.get_inside_mask(self.shape.0, self.shape.1) == u32::MAX || !self.is_at_edge();
        if is_inside & starts_quad(first) & starts_quad(first.moved(1, 0)) {
            for row in 0..self.patch_rows {
                quads[row] = load_quad(first.moved(row as isize, 0));
            }
        } else {
            let cols: Quad<u32> =
                core::array::from_fn(|col| self.border.resolve(origin.1 + col as isize, self.shape.1));
            for row in 0..self.patch_rows {
                let source_row = self.border.resolve(origin.0 + row as isize, self.shape.0);
                for col in 0..QUAD {
                    if (source_row < self.shape.0) & (cols[col] < self.shape.1) {
                        quads[row][col] = self.get_cursor(matrix, (source_row as isize, cols[col] as isize)).load();
                    }
                }
            }
        }
        for row in 0..self.patch_rows {
            for col in 0..QUAD {
                patch[MAX_RADIUS + row][MAX_RADIUS + col] = W::from_raw(quads[row][col].to_raw());
            }
        }
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    fn store_patch<W: Scalar>(self, patch: &Patch<W>, matrix: Strided, dtype: DType, mask: u32) {
        with_bits_type!(dtype, |Bits| for row in 0..self.patch_rows {
            let cursor = self.get_cursor::<Bits>(matrix, self.get_origin()).moved(row as isize, 0);
            let quad = core::array::from_fn(|col| Bits::from_raw(patch[MAX_RADIUS + row][MAX_RADIUS + col].to_raw()));
            store_quad(cursor, quad, mask >> (row * QUAD) & ((1 << QUAD) - 1));
        });
    }

    /// Called by the whole block. Fills `radius` rows and columns around the patch, and applies the border.
    #[inline(always)]
    fn exchange_halo<W: Scalar>(self, patch: &mut Patch<W>, radius: usize) {
        if radius == 0 {
            return;
        }
        let (tile, end) = (Shared::<W>::all(), MAX_RADIUS + self.patch_rows);
        // Zeros stay as they were loaded, since the elements outside are not computed.
        let applies_border = self.is_at_edge() & !matches!(self.border, Border::Zero | Border::Wrap);
        let own_rows = tile.skip(self.offset.0 * TILE_COLS + self.offset.1);
        for row in 0..self.patch_rows {
            if applies_border | (row < radius) | (row + radius >= self.patch_rows) {
                for col in (0..QUAD / W::LANES).map(|vector| vector * W::LANES) {
                    own_rows.store_vector(
                        row * TILE_COLS + col,
                        Vector::from_slice(&patch[MAX_RADIUS + row][MAX_RADIUS + col..]),
                    );
                }
            }
        }
        thread::sync_threads();
        if applies_border {
            self.load_with_border(patch, radius);
        } else {
            // The first and the last warp have no neighbour, and the rows that would need one are invalid anyway.
            let above = if self.offset.0 > 0 { self.offset.0 - radius } else { 0 };
            let below = (self.offset.0 + self.patch_rows).min(self.get_tile_rows() - radius);
            for row in 0..radius {
                self.load_shared_row(&mut patch[MAX_RADIUS - radius + row], above + row);
                self.load_shared_row(&mut patch[end + row], below + row);
            }
        }
        thread::sync_threads();
        for row in MAX_RADIUS - radius..end + radius {
            for distance in 1..radius + 1 {
                let (left, right) = (MAX_RADIUS - distance, MAX_RADIUS + QUAD - 1 + distance);
                patch[row][left] = warp::shuffle_up(patch[row][left + QUAD], 1);
                patch[row][right] = warp::shuffle_down(patch[row][right - QUAD], 1);
            }
        }
    }

    /// Reloads the patch's columns and their halo rows from the whole tile, each from the position that the border maps
    /// it to. A position that is mapped out of the tile is farther than `radius` from every valid element.
    #[inline(always)]
    fn load_with_border<W: Scalar>(self, patch: &mut Patch<W>, radius: usize) {
        // Otherwise LLVM keeps every source index in a register across the steps.
        let offset = (black_box_index(self.offset.0), black_box_index(self.offset.1));
        let origin = Self { offset, ..self }.get_origin();
        let rows = MAX_RADIUS - radius..MAX_RADIUS + self.patch_rows + radius;
        let locate = |index: isize, len: u32, tile_start: isize, tile_len: usize| {
            let source = self.border.resolve_adjacent(index, len, radius);
            source.wrapping_sub(tile_start as u32).min(tile_len as u32 - 1) as usize
        };
        let mut source_rows = [0; MAX_PATCH_ROWS + 2 * MAX_RADIUS];
        for row in rows.clone() {
            let index = origin.0 + row as isize - MAX_RADIUS as isize;
            source_rows[row] = locate(index, self.shape.0, self.tile_origin.0, self.get_tile_rows());
            self.load_shared_row(&mut patch[row], source_rows[row]);
        }
        for col in 0..QUAD {
            let source_col = locate(origin.1 + col as isize, self.shape.1, self.tile_origin.1, TILE_COLS);
            if source_col != self.offset.1 + col {
                for row in rows.clone() {
                    patch[row][MAX_RADIUS + col] = Shared::all().load(source_rows[row] * TILE_COLS + source_col);
                }
            }
        }
    }

    /// Loads the patch's columns of `tile_row`.
    #[inline(always)]
    fn load_shared_row<W: Scalar>(self, patch_row: &mut [W], tile_row: usize) {
        let source = Shared::<W>::all().skip(tile_row * TILE_COLS + self.offset.1);
        for col in (0..QUAD / W::LANES).map(|vector| vector * W::LANES) {
            source.load_vector(col).write_to(&mut patch_row[MAX_RADIUS + col..]);
        }
    }
}

/// The mask of a range of a patch's rows and a range of its columns. Either may extend past the patch.
#[inline(always)]
fn get_mask(rows: (i32, i32), cols: (i32, i32)) -> u32 {
    let get_bits = |(start, end): (i32, i32), len: usize, width: usize| {
        let get_prefix = |count: i32| ((1_u64 << (count.clamp(0, len as i32) as usize * width)) - 1) as u32;
        get_prefix(end) & !get_prefix(start)
    };
    get_bits(rows, MAX_PATCH_ROWS, QUAD) & (get_bits(cols, QUAD, 1) * 0x1111_1111)
}
