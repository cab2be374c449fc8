//! The interpreter's instruction set.
//!
//! It is an accumulator machine. Each step fetches an operand and combines it with the *accumulator*, which holds the
//! latest result in registers. A result that is needed later, or more than once, is spilled to a *slot* of shared
//! memory.

use warpmat_simt::{DType, Param, VECTOR_BYTES};

use super::fragment::VECTORS_PER_THREAD;
use crate::THREADS;
use crate::strided::Strided;

/// The size of a slot, which holds one value per thread: all the words, then all the flags.
pub const SLOT_BYTES: usize = WORD_BYTES + THREADS * 4;
pub(super) const WORD_BYTES: usize = THREADS * VECTORS_PER_THREAD * VECTOR_BYTES;

/// The maximum steps per launch. They are passed as a kernel parameter, and parameters are limited to 4 KiB.
pub const MAX_STEPS: usize = 32;

/// The number of slots that fit in 64 KiB, the shared memory per block of the oldest supported GPUs.
pub const MAX_SLOTS: usize = 3;

/// The [`Step::save_slot`] of a step that does not save the accumulator.
pub const NO_SLOT: u8 = u8::MAX;

/// The steps of a program, padded to [`MAX_STEPS`].
pub type Steps = [Step; MAX_STEPS];

/// The size of a program.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct ProgramSize {
    /// The steps to run.
    pub len: u32,
    /// The slots that they use.
    pub slot_count: u32,
}

impl ProgramSize {
    /// The shared memory of those slots.
    pub fn shared_bytes(self) -> usize {
        self.slot_count as usize * SLOT_BYTES
    }
}

/// One instruction: `accumulator = accumulator op operand`.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Step {
    /// What to compute.
    pub op: Op,
    /// The compute type of its operands.
    pub dtype: DType,
    /// Where the operand is.
    pub source: Source,
    /// Whether it computes `operand op accumulator` instead.
    pub swapped: bool,
    /// The slot that the accumulator is saved to before the operand is fetched, or [`NO_SLOT`].
    pub save_slot: u8,
    /// The slot of a [`Source::Slot`].
    pub load_slot: u8,
    /// The bits of a [`Source::Scalar`].
    pub scalar: u64,
    /// The elements of an operand in a matrix.
    pub matrix: Strided,
}

impl Step {
    /// The element type of its matrix operand, if it has one.
    pub fn get_matrix_dtype(&self) -> Option<DType> {
        match self.source {
            Source::None | Source::Scalar | Source::Slot | Source::Index => None,
            Source::Matrix32 | Source::Matrix64 => Some(self.dtype),
            Source::MatrixU8 => Some(DType::U8),
            Source::MatrixU16 => Some(DType::U16),
            Source::MatrixF16 => Some(DType::F16),
            Source::MatrixBF16 => Some(DType::BF16),
        }
    }

    /// Whether only the `MATH` instances of the interpreter can run it.
    pub fn is_math(&self) -> bool {
        self.op.is_math() || self.source == Source::Index
    }

    /// Whether only the `EXTENDED` instances of the interpreter can run it: it involves `i64` or a narrow type.
    pub fn is_extended(&self) -> bool {
        self.dtype == DType::I64
            || self.get_matrix_dtype().is_some_and(DType::is_narrow)
            || matches!(self.op, Op::ToI64 | Op::ToF32Odd | Op::RoundToF16 | Op::RoundToBF16)
    }
}

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Param)]
#[repr(u32)]
pub enum Source {
    /// No operand: the operation is unary.
    None,
    /// An immediate, in [`Step::scalar`].
    Scalar,
    /// In a matrix of 4-byte elements.
    Matrix32,
    /// In a matrix of 8-byte elements.
    Matrix64,
    /// In a slot.
    Slot,
    /// In a matrix of `u8`, which are zero-extended.
    MatrixU8,
    /// In a matrix of `u16`, which are zero-extended.
    MatrixU16,
    /// In a matrix of `f16`, which are converted to `f32`.
    MatrixF16,
    /// In a matrix of `bf16`, which are converted to `f32`.
    MatrixBF16,
    /// An `i32` index: the address that [`Step::matrix`] gives each element, without a load.
    Index,
}

/// An operation. Those without a comment are the method of `Expr` with that name.
///
/// Each element of a value has two *flags*: *fault*, if it depends on an integer division by zero, and *masked*, if a
/// predicate discarded it. They let `select` be compiled to two binary steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Param)]
#[repr(u32)]
#[expect(missing_docs, reason = "each undocumented variant is the method of `Expr` with that name")]
pub enum Op {
    /// Loads the operand into the accumulator.
    Load,
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    /// `&`, of integers.
    And,
    /// `|`, of integers.
    Or,
    /// The `i64` product of two `i32`.
    WideMultiply,
    /// The right operand. Where the left operand is zero it is masked, and its fault flag is cleared.
    Mask,
    /// The left operand, or the right operand where the left is masked.
    Merge,
    /// The flags as an `i32`, so that one launch can store them for the next.
    Flags,
    /// The left operand, with the flags that the right operand encodes.
    WithFlags,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Round,
    Floor,
    Ceil,
    /// `as i32`.
    ToI32,
    /// `as f32`.
    ToF32,
    /// `as f64`.
    ToF64,
    /// `as i64`.
    ToI64,
    /// To `f32`, rounded to odd, so that a following `RoundToF16` or `RoundToBF16` rounds once in effect.
    ToF32Odd,
    /// The `f32` that equals the nearest `f16`.
    RoundToF16,
    /// The `f32` that equals the nearest `bf16`.
    RoundToBF16,
    /// `%`.
    Remainder,
    /// `^`, of integers.
    Xor,
    /// `<<`, by the right operand modulo the width of the type.
    ShiftLeft,
    /// `>>`, by the right operand modulo the width of the type.
    ShiftRight,
    Signum,
    Sin,
    Cos,
    Tan,
    Atan2,
    Powf,
    /// The right operand's low word is the `i32` exponent.
    Powi,
    Erf,
    ExpM1,
    Ln1p,
    Log2,
    Hypot,
}

impl Op {
    /// Whether only the `MATH` instances of the interpreter have it.
    #[inline(always)]
    pub fn is_math(self) -> bool {
        self as u32 >= Self::Remainder as u32
    }
}
