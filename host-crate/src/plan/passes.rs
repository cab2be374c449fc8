//! Running an expression that takes several launches, in bounded scratch memory.
//!
//! Each *pass* but the last writes an intermediate result, a *spill*. If the spills that are live at once would exceed
//! the scratch limit, the expression is cut into tiles, and all passes run on one tile before the next.

use std::borrow::Cow;
use std::collections::HashMap;

use warpmat_kernels::Stored;
use warpmat_kernels::expr::output::OutputMatrix;
use warpmat_kernels::expr::program::Source;
use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_kernels::strided::Strided;
use warpmat_simt::{Scalar, ViewMut};

use super::reduce::{Part, reduce_parts};
use super::{Flags, NO_FLAG, Operand, Program, Queue, Region, evaluate, interpret, reduce};
use crate::{Axis, Result, Shape};

/// Scratch is limited to this many matrices of the expression's shape and of its widest spilled type.
const MAX_SCRATCH_MATRICES: usize = 7;

/// That limit is clamped to these. Under the first, further launches would cost more than the memory that they save.
const MIN_SCRATCH_LIMIT: usize = 1 << 20;
const MAX_SCRATCH_LIMIT: usize = 1 << 30;

/// One launch of the interpreter.
pub(crate) struct Pass {
    pub program: Program,
    /// Each step that reads a spill, and the index of that spill. The step's matrix is set when the pass runs.
    pub inputs: Vec<(usize, usize)>,
}

/// A pass whose result goes to scratch memory.
pub(crate) struct Spill {
    pub pass: Pass,
    /// Each dimension is the expression's, or 1.
    pub shape: Shape,
    /// Whether a division by zero in it is an error. If not, a later `select` may discard that element.
    pub reports_faults: bool,
}

/// A compiled expression.
pub(crate) struct Schedule {
    /// In the order of their launches.
    pub spills: Vec<Spill>,
    pub last_pass: Pass,
    pub shape: Shape,
    /// Whether it may divide an integer by zero.
    pub can_fail: bool,
}

impl Schedule {
    /// Makes its last pass one that a reduction can run, by spilling the result if necessary.
    #[inline]
    pub fn prepare_reduction(mut self) -> Self {
        if self.last_pass.program.is_math() {
            let program = Program::from_operand(Operand::Matrix(self.last_pass.program.dtype, Strided::default()));
            let pass = std::mem::replace(&mut self.last_pass, Pass { program, inputs: vec![(0, self.spills.len())] });
            self.spills.push(Spill { pass, shape: self.shape, reports_faults: self.can_fail });
        }
        self
    }
}

/// A rectangle of an expression's elements.
#[derive(Clone, Copy)]
struct Tile {
    origin: (usize, usize),
    shape: Shape,
}

/// A schedule with its scratch memory. All of that is allocated first, so running out leaves the target unchanged.
pub(crate) struct Executor<'a> {
    schedule: &'a Schedule,
    tile_shape: Shape,
    /// By spill.
    addresses: Vec<usize>,
}

impl<'a> Executor<'a> {
    /// `reduced_axis` is that of the reduction that will run, if any. Tiles span it for as long as they can.
    pub fn new(queue: &mut impl Queue, schedule: &'a Schedule, reduced_axis: Option<Axis>) -> Result<Self> {
        if schedule.spills.is_empty() {
            return Ok(Self { schedule, tile_shape: schedule.shape, addresses: Vec::new() });
        }
        let (buffers, buffer_indices) = assign_buffers(schedule);
        let tile_shape = choose_tile_shape(schedule.shape, &buffers, reduced_axis == Some(Axis(0)));
        let allocate =
            |buffer: &SpillBuffer| Ok(queue.scratch::<u32>((1, buffer.get_bytes(tile_shape) / 4))?.address());
        let addresses = buffers.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        Ok(Self { schedule, tile_shape, addresses: buffer_indices.into_iter().map(|index| addresses[index]).collect() })
    }

    /// Whether there are several tiles.
    #[inline]
    pub fn is_tiled(&self) -> bool {
        self.tile_shape != self.schedule.shape
    }

    /// Writes the result to `out`, whose shape the expression broadcasts to.
    pub fn evaluate<T: Stored>(
        &self,
        queue: &mut impl Queue,
        out: Region<T>,
        zero_divisor: ViewMut<u32>,
    ) -> Result<()> {
        self.for_each_part(self.tile_shape, |tile| {
            self.run_spills(queue, tile, zero_divisor)?;
            evaluate(queue, self.slice_target(out, tile), &self.bind_last_pass(tile), zero_divisor)
        })
    }

    /// Computes the result only to set `zero_divisor`.
    pub fn check_divisors(&self, queue: &mut impl Queue, zero_divisor: ViewMut<u32>) -> Result<()> {
        self.for_each_part(self.tile_shape, |tile| {
            self.run_spills(queue, tile, zero_divisor)?;
            interpret(queue, None, tile.shape, self.bind_last_pass(tile).into_owned(), zero_divisor)
        })
    }

    /// As [`evaluate`](Self::evaluate) after [`check_divisors`](Self::check_divisors), reusing its spills if possible.
    pub fn evaluate_after_check<T: Stored>(&self, queue: &mut impl Queue, out: Region<T>) -> Result<()> {
        if self.is_tiled() {
            return self.evaluate(queue, out, NO_FLAG);
        }
        evaluate(queue, out, &self.bind_last_pass(Tile { origin: (0, 0), shape: self.tile_shape }), NO_FLAG)
    }

    /// As [`reduce()`], of the result.
    pub fn reduce<R: Scalar, Q: Queue>(
        &self,
        queue: &mut Q,
        out: Region<R>,
        (op, axis): (ReduceOp, Axis),
        flags: Flags,
    ) -> Result<()> {
        // A band holds all the terms of its results: it is one tile, or else the several tiles of a single result.
        let (rows, cols) = self.schedule.shape;
        let band_shape = match axis {
            Axis(0) => (rows, self.tile_shape.1),
            Axis(1) => (self.tile_shape.0, cols),
            _ => (rows, cols),
        };
        self.for_each_part(band_shape, |band| {
            let out = match axis {
                Axis(0) => out.cols(band.origin.1, band.shape.1, 1),
                Axis(1) => out.rows(band.origin.0, band.shape.0, 1),
                _ => out,
            };
            queue.scope(|queue| {
                if band_shape == self.tile_shape {
                    self.run_spills(queue, band, flags.zero_divisor)?;
                    return reduce(queue, out, (self.bind_last_pass(band).into_owned(), band.shape), (op, axis), flags);
                }
                let parts = band.split(self.tile_shape).map(|tile| Part {
                    program: self.bind_last_pass(tile).into_owned(),
                    shape: tile.shape,
                    first_index: (tile.origin.0 - band.origin.0) * band.shape.1 + tile.origin.1 - band.origin.1,
                    prepare: move |queue: &mut Q| self.run_spills(queue, tile, flags.zero_divisor),
                });
                reduce_parts(queue, out, parts, op, flags)
            })
        })
    }

    /// Calls `run` on each part of the expression, which are of at most `shape`.
    fn for_each_part(&self, shape: Shape, mut run: impl FnMut(Tile) -> Result<()>) -> Result<()> {
        let whole = Tile { origin: (0, 0), shape: self.schedule.shape };
        if shape == whole.shape { run(whole) } else { whole.split(shape).try_for_each(run) }
    }

    fn run_spills(&self, queue: &mut impl Queue, tile: Tile, zero_divisor: ViewMut<u32>) -> Result<()> {
        self.schedule.spills.iter().enumerate().try_for_each(|(index, spill)| {
            let target = OutputMatrix::new(self.locate_spill(index, tile), spill.pass.program.dtype);
            let flag = if spill.reports_faults { zero_divisor } else { NO_FLAG };
            interpret(queue, Some(target), clip_shape(spill.shape, tile.shape), self.bind_pass(&spill.pass, tile), flag)
        })
    }

    #[inline]
    fn bind_last_pass(&self, tile: Tile) -> Cow<'a, Program> {
        let Schedule { spills, last_pass, .. } = self.schedule;
        if spills.is_empty() { Cow::Borrowed(&last_pass.program) } else { Cow::Owned(self.bind_pass(last_pass, tile)) }
    }

    /// The program of `pass`, reading `tile` of each operand.
    fn bind_pass(&self, pass: &Pass, tile: Tile) -> Program {
        let mut program = pass.program.clone();
        if self.is_tiled() {
            let matrix_steps = program
                .steps
                .iter_mut()
                .filter(|step| step.get_matrix_dtype().is_some() || step.source == Source::Index);
            matrix_steps.for_each(|step| step.matrix = tile.slice_operand(step.matrix));
        }
        for &(step, spill) in &pass.inputs {
            program.steps[step].matrix = self.locate_spill(spill, tile);
        }
        program
    }

    /// A spill holds one tile, row-major and contiguous.
    fn locate_spill(&self, index: usize, tile: Tile) -> Strided {
        let spill = &self.schedule.spills[index];
        let (shape, element_bytes) = (clip_shape(spill.shape, tile.shape), spill.pass.program.dtype.bytes() as isize);
        let (address, row_stride) = (self.addresses[index], shape.1 as isize * element_bytes);
        Tile { origin: (0, 0), shape }.slice_operand(Strided { address, row_stride, col_stride: element_bytes })
    }

    /// The part of `out` that `tile` fills: the whole of each dimension that is not tiled.
    fn slice_target<T: Scalar>(&self, mut out: Region<T>, tile: Tile) -> Region<T> {
        if tile.shape.0 < self.schedule.shape.0 {
            out = out.rows(tile.origin.0, tile.shape.0, 1);
        }
        if tile.shape.1 < self.schedule.shape.1 {
            out = out.cols(tile.origin.1, tile.shape.1, 1);
        }
        out
    }
}

impl Tile {
    /// Its parts of at most `shape`, in row-major order.
    fn split(self, shape: Shape) -> impl Iterator<Item = Self> + Clone {
        let split_side = |start: usize, len: usize, step: usize| {
            (0..len).step_by(step).map(move |offset| (start + offset, step.min(len - offset)))
        };
        split_side(self.origin.0, self.shape.0, shape.0).flat_map(move |(row, rows)| {
            let columns = split_side(self.origin.1, self.shape.1, shape.1);
            columns.map(move |(col, cols)| Self { origin: (row, col), shape: (rows, cols) })
        })
    }

    /// This tile of `matrix`. As in [`Region::strided`], a dimension of size 1 has a stride of 0.
    fn slice_operand(self, matrix: Strided) -> Strided {
        let offset = self.origin.0 as isize * matrix.row_stride + self.origin.1 as isize * matrix.col_stride;
        Strided {
            address: matrix.address.wrapping_add_signed(offset),
            row_stride: if self.shape.0 > 1 { matrix.row_stride } else { 0 },
            col_stride: if self.shape.1 > 1 { matrix.col_stride } else { 0 },
        }
    }
}

/// The scratch memory for spills of one shape and width, which reuse it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SpillBuffer {
    shape: Shape,
    element_bytes: usize,
}

impl SpillBuffer {
    fn of(spill: &Spill) -> Self {
        Self { shape: spill.shape, element_bytes: spill.pass.program.dtype.bytes() }
    }

    fn get_bytes(self, tile_shape: Shape) -> usize {
        let (rows, cols) = clip_shape(self.shape, tile_shape);
        (rows * cols).saturating_mul(self.element_bytes)
    }
}

fn clip_shape(shape: Shape, tile_shape: Shape) -> Shape {
    (shape.0.min(tile_shape.0), shape.1.min(tile_shape.1))
}

/// The buffers, and the index of each spill's. The last pass that reads a buffer may already overwrite it, since each
/// thread reads its own elements before it writes them.
fn assign_buffers(schedule: &Schedule) -> (Vec<SpillBuffer>, Vec<usize>) {
    let mut remaining_reads = vec![0_usize; schedule.spills.len()];
    let passes = schedule.spills.iter().map(|spill| &spill.pass).chain([&schedule.last_pass]);
    passes.flat_map(|pass| &pass.inputs).for_each(|&(_, spill)| remaining_reads[spill] += 1);

    let (mut buffers, mut buffer_indices) = (Vec::new(), Vec::new());
    let mut free_lists = HashMap::<SpillBuffer, Vec<usize>>::new();
    for spill in &schedule.spills {
        for &(_, input) in &spill.pass.inputs {
            remaining_reads[input] -= 1;
            if remaining_reads[input] == 0 {
                let index: usize = buffer_indices[input];
                free_lists.entry(buffers[index]).or_default().push(index);
            }
        }
        let buffer = SpillBuffer::of(spill);
        buffer_indices.push(free_lists.entry(buffer).or_default().pop().unwrap_or_else(|| {
            buffers.push(buffer);
            buffers.len() - 1
        }));
    }
    (buffers, buffer_indices)
}

/// Halves `shape` until `buffers` fit the scratch limit: one side down to 1, and only then the other.
fn choose_tile_shape(shape: Shape, buffers: &[SpillBuffer], splits_cols_first: bool) -> Shape {
    let widest_bytes = buffers.iter().map(|buffer| buffer.element_bytes).max().unwrap_or(0);
    let limit = (shape.0 * shape.1).saturating_mul(MAX_SCRATCH_MATRICES * widest_bytes);
    let limit = limit.clamp(MIN_SCRATCH_LIMIT, MAX_SCRATCH_LIMIT);
    let get_total_bytes = |tile| buffers.iter().map(|buffer| buffer.get_bytes(tile)).fold(0, usize::saturating_add);
    let mut tile = shape;
    while tile != (1, 1) && get_total_bytes(tile) > limit {
        let splits_cols = if splits_cols_first { tile.1 > 1 } else { tile.0 == 1 };
        let side = if splits_cols { &mut tile.1 } else { &mut tile.0 };
        *side = side.div_ceil(2);
    }
    tile
}
