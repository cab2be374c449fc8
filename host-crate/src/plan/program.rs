//! Building a program for the interpreter kernel, and its iteration space.

use warpmat_kernels::Stored;
use warpmat_kernels::expr::output::OutputMatrix;
use warpmat_kernels::expr::program::{MAX_STEPS, NO_SLOT, Op, ProgramSize, Source, Step, Steps};
use warpmat_kernels::strided::Strided;
use warpmat_simt::{DType, Scalar};

use super::Region;
use super::region::is_column_major;
use crate::recycled_vec::{RecycledVec, impl_recyclable};
use crate::{MAX_SIDE, Shape};

/// The steps of one launch.
#[derive(Clone)]
pub(crate) struct Program {
    pub steps: RecycledVec<Step>,
    slot_count: u32,
    /// The compute type of its result.
    pub dtype: DType,
}

impl_recyclable!(Step);

/// The second input of a step, and its type. Only a matrix has a narrow one.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Scalar(DType, u64),
    Matrix(DType, Strided),
    Slot(DType, u8),
    /// See [`Source::Index`].
    Index(Strided),
}

const NO_MATRIX: Strided = Strided { address: 0, row_stride: 0, col_stride: 0 };

const DEFAULT_STEP: Step = Step {
    op: Op::Load,
    dtype: DType::I32,
    source: Source::None,
    swapped: false,
    save_slot: NO_SLOT,
    load_slot: NO_SLOT,
    scalar: 0,
    matrix: NO_MATRIX,
};

impl Operand {
    #[inline]
    fn to_load_step(self) -> Step {
        match self {
            Self::Scalar(dtype, scalar) => Step { dtype, source: Source::Scalar, scalar, ..DEFAULT_STEP },
            Self::Matrix(dtype, matrix) => {
                let source = match dtype {
                    DType::U8 => Source::MatrixU8,
                    DType::U16 => Source::MatrixU16,
                    DType::F16 => Source::MatrixF16,
                    DType::BF16 => Source::MatrixBF16,
                    DType::I32 | DType::U32 | DType::F32 => Source::Matrix32,
                    DType::I64 | DType::U64 | DType::F64 => Source::Matrix64,
                };
                Step { dtype: dtype.compute_type(), source, matrix, ..DEFAULT_STEP }
            }
            Self::Index(matrix) => Step { dtype: DType::I32, source: Source::Index, matrix, ..DEFAULT_STEP },
            Self::Slot(dtype, load_slot) => Step { dtype, source: Source::Slot, load_slot, ..DEFAULT_STEP },
        }
    }
}

impl<T: Scalar> From<Region<T>> for Operand {
    fn from(region: Region<T>) -> Self {
        Self::Matrix(T::DTYPE, region.strided())
    }
}

impl Program {
    /// A program with no steps yet. The first must be a [load](Self::push_load).
    #[inline]
    pub fn new() -> Self {
        Self { steps: RecycledVec::new(), slot_count: 0, dtype: DEFAULT_STEP.dtype }
    }

    /// The program whose result is `operand`.
    pub fn from_operand(operand: impl Into<Operand>) -> Self {
        let mut program = Self::new();
        program.push_load(operand.into());
        program
    }

    /// The program whose result is `value`.
    pub fn from_scalar<T: Stored>(value: T) -> Self {
        Self::from_operand(Operand::Scalar(T::Compute::DTYPE, value.to_compute().to_raw()))
    }

    /// Appends `top = operand`.
    #[inline]
    pub fn push_load(&mut self, operand: Operand) {
        let step = operand.to_load_step();
        self.steps.push(step);
        self.dtype = step.dtype;
    }

    /// Appends `top = op(top)`, which has the type `dtype`.
    #[inline]
    pub fn push_unary(&mut self, op: Op, dtype: DType) {
        self.steps.push(Step { op, dtype: self.dtype, ..DEFAULT_STEP });
        self.dtype = dtype;
    }

    /// Appends `top = top op operand`, or if `swapped` then `operand op top`, which has the type `dtype`.
    #[inline]
    pub fn push_binary(&mut self, op: Op, swapped: bool, operand: Operand, dtype: DType) {
        self.steps.push(Step { op, swapped, ..operand.to_load_step() });
        self.dtype = dtype;
    }

    /// Makes the last step save the previous top to `slot`.
    pub fn save_before_last_step(&mut self, slot: u8) {
        self.steps.last_mut().expect("a step has been pushed").save_slot = slot;
        self.slot_count = self.slot_count.max(u32::from(slot) + 1);
    }

    /// Whether any value has 8 bytes.
    pub(super) fn is_wide(&self) -> bool {
        self.dtype.bytes() == 8 || self.steps.iter().any(|step| step.dtype.bytes() == 8)
    }

    /// Whether it takes an `EXTENDED` kernel to run it, and to write `out`.
    pub(super) fn is_extended(&self, out: OutputMatrix) -> bool {
        out.dtype.is_narrow() || self.steps.iter().any(Step::is_extended)
    }

    /// Whether it takes a `MATH` kernel to run it, which reductions lack.
    pub fn is_math(&self) -> bool {
        self.steps.iter().any(Step::is_math)
    }

    /// Whether it is one matrix or the product of two, which reductions read without the interpreter. A single scalar
    /// represents an empty matrix.
    pub(super) fn is_plain(&self) -> bool {
        let is_matrix = |step: Step| step.get_matrix_dtype().is_some();
        match self.steps[..] {
            [_] => true,
            [first, second] => {
                let is_supported = !(self.is_wide() && (first.is_extended() || second.is_extended()));
                matches!(second.op, Op::Multiply | Op::WideMultiply)
                    && is_matrix(first)
                    && is_matrix(second)
                    && is_supported
            }
            _ => false,
        }
    }

    /// The elements per 16-byte vector in the kernel that runs this program.
    pub(super) fn vector_len(&self) -> usize {
        if self.is_wide() { u64::LANES } else { u32::LANES }
    }

    /// The steps as a kernel argument.
    pub(super) fn pad_steps(&self) -> Steps {
        let mut steps = [DEFAULT_STEP; MAX_STEPS];
        steps[..self.steps.len()].copy_from_slice(&self.steps);
        steps
    }

    #[inline]
    pub(super) fn get_size(&self) -> ProgramSize {
        ProgramSize { len: self.steps.len() as u32, slot_count: self.slot_count }
    }
}

/// A program, the shape that it iterates over, and one more strided mapping: its output, or a reduction's element
/// indices.
///
/// A program is independent of element position, so all three can be transposed or flattened together.
#[derive(Clone)]
pub(super) struct IterationSpace {
    pub program: Program,
    pub shape: Shape,
    pub extra_strides: Strided,
}

impl IterationSpace {
    pub fn transpose(&mut self) {
        self.shape = (self.shape.1, self.shape.0);
        self.for_each_strided(|matrix| *matrix = matrix.transposed());
    }

    /// Collapses it to one row if everything is contiguous, so that no threads are idle in partial tiles at the row
    /// ends.
    pub fn flatten(&mut self) {
        let (rows, cols) = self.shape;
        if rows * cols <= MAX_SIDE && self.is_contiguous() && self.extra_strides.is_contiguous(cols) {
            self.shape = (1, rows * cols);
        }
    }

    /// Whether every operand is contiguous.
    pub fn is_contiguous(&self) -> bool {
        self.operands().all(|matrix| matrix.is_contiguous(self.shape.1))
    }

    /// Merges every `count` rows of a [contiguous](Self::is_contiguous) space into one, and returns the remaining rows.
    pub fn merge_rows(&mut self, count: usize) -> Self {
        let (rows, cols) = self.shape;
        let mut remainder = Self { shape: (rows % count, cols), ..self.clone() };
        let skipped = (rows - rows % count) as isize;
        remainder.for_each_strided(|matrix| {
            matrix.address = matrix.address.wrapping_add_signed(skipped * matrix.row_stride)
        });
        self.shape = (rows / count, cols * count);
        self.for_each_strided(|matrix| matrix.row_stride *= count as isize);
        remainder
    }

    /// Whether the first operand that is not broadcast is column-major.
    pub fn is_first_operand_column_major(&self) -> bool {
        let mut full_operands = self.operands().filter(|matrix| matrix.row_stride != 0 && matrix.col_stride != 0);
        self.shape.1 == 1 || full_operands.next().is_some_and(is_column_major)
    }

    pub fn operands(&self) -> impl Iterator<Item = Strided> {
        self.program.steps.iter().map(|step| step.matrix)
    }

    fn for_each_strided(&mut self, update: impl FnMut(&mut Strided)) {
        self.program.steps.iter_mut().map(|step| &mut step.matrix).chain([&mut self.extra_strides]).for_each(update);
    }
}
