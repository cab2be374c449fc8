//! Element-wise expressions.
//!
//! Operators and functions build a [`dag`]. To evaluate or to reduce it, it is flattened into a [`graph`] of distinct
//! nodes, [`partition`] cuts that into passes, and [`codegen`] gives each pass its program for the interpreter kernel.

mod cast;
mod codegen;
mod dag;
mod eval;
mod functions;
mod graph;
mod operators;
mod partition;
mod reduce;
mod snapshot;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use warpmat_kernels::expr::program::Op;
use warpmat_simt::{DType, Scalar};

use self::dag::Dag;
use crate::storage::BufferRef;
use crate::{Element, Matrix, MatrixCow, MatrixView, Shape, Storage};

/// An element-wise computation that has not run yet. Operators and functions such as [`sqrt`](Expr::sqrt) build one.
///
/// [`eval`](Expr::eval), [`Matrix::assign`] or a reduction such as [`sum`](Expr::sum) then runs all of it in one pass
/// over memory, with no temporaries. Only an expression of more than about 30 operations, or with more than three
/// intermediate results live at once, takes several.
///
/// An operand is a matrix, a view, an expression or a scalar. `*` is **not** the matrix product, which is
/// [`Matrix::matmul`]. A matrix may be borrowed, or moved so that its memory can hold the result. An expression that is
/// borrowed or cloned shares its nodes, and an evaluation computes each node once, however often it is used.
///
/// A row, a column or a 1×1 is broadcast against a full matrix. A column with a row is an error, unless another operand
/// or the target has the full shape, or one of them is [`broadcast`](Matrix::broadcast) first. Errors are reported when
/// the expression is evaluated.
///
/// An expression of `f16` or `bf16` is computed in `f32`, and rounded when it is stored.
#[doc = example!(
    "let a = Matrix::from_slice(&dev, (2, 2), &[1.0_f32, 2.0, 5.0, 10.0])?;",
    "let centred = &a - a.mean_axis(Axis(0))?;",
    "assert_eq!((&centred * &centred).sum()?, 40.0);",
    "assert_eq!((1.0 / centred.abs()).eval()?.to_vec()?, [0.5, 0.25, 0.5, 0.25]);",
)]
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated or reduced"]
pub struct Expr<'a, T> {
    dag: Dag,
    /// Whether it is a `u8` expression whose `i32` value may be over 255 or negative. Only its low byte counts.
    is_unwrapped: bool,
    borrow: PhantomData<(&'a (), T)>,
}

impl<'a, T: Element> Expr<'a, T> {
    /// A scalar as an expression. Generic code needs this to put one on the left of an operator.
    #[doc = example_on_a!("assert_eq!((Expr::scalar(7) - &a).eval()?.to_vec()?, [6, 5, 4, 3, 2, 1]);")]
    pub fn scalar(value: T) -> Self {
        Self::from_dag(Dag::from_scalar(value))
    }

    /// The rows and the columns that its operands broadcast to. If they do not fit, evaluating it reports that.
    #[doc = example_on_a!("assert_eq!((a.row(0)? + &a).shape(), (2, 3));")]
    pub fn shape(&self) -> Shape {
        self.dag.shape
    }

    fn from_dag(dag: Dag) -> Self {
        Self { dag, is_unwrapped: false, borrow: PhantomData }
    }

    /// The nodes that compute its exact value, which for a `u8` is from 0 to 255.
    fn into_wrapped_dag(self) -> Dag {
        if self.is_unwrapped { self.mask_bits(u8::MAX) } else { self }.dag
    }

    /// `self & mask`, of a `u8` expression.
    fn mask_bits(self, mask: u8) -> Self {
        let shape = self.dag.shape;
        Self::from_dag(self.dag.apply_binary(Op::And, Dag::from_scalar(mask), DType::I32, shape))
    }

    fn unary<U: Element>(self, op: Op) -> Expr<'a, U> {
        Expr::from_dag(self.into_wrapped_dag().apply_unary(op, U::Compute::DTYPE))
    }

    fn binary<U: Element>(self, operation: &'static str, op: Op, right: Self) -> Expr<'a, U> {
        // A shift is modulo the width of the element type, which for a `u8` is not that of its compute type.
        let is_byte_shift = T::DTYPE == DType::U8 && matches!(op, Op::ShiftLeft | Op::ShiftRight);
        let right = if is_byte_shift { right.mask_bits(7) } else { right };
        // The low byte of these results depends only on the operands' low bytes, so wrapping can wait.
        let is_modular =
            T::DTYPE == DType::U8 && matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::And | Op::Or | Op::Xor);
        let (mut left, right) =
            if is_modular { (self.dag, right.dag) } else { (self.into_wrapped_dag(), right.into_wrapped_dag()) };
        let shape = left.broadcast_shapes(operation, &[&right]);
        Expr {
            is_unwrapped: is_modular || is_byte_shift,
            ..Expr::from_dag(left.apply_binary(op, right, U::Compute::DTYPE, shape))
        }
    }
}

impl<T: Element> From<T> for Expr<'_, T> {
    fn from(value: T) -> Self {
        Self::scalar(value)
    }
}

/// The expression of a view borrows the matrix behind it, so the view may be a temporary.
impl<'a, 's, T: Element, S: Storage<Lent<'s>: 'a>> From<&'s Matrix<T, S>> for Expr<'a, T> {
    fn from(matrix: &'s Matrix<T, S>) -> Self {
        Self::from_dag(Dag::from_matrix(matrix.region, BufferRef::Borrowed(matrix.device().clone())))
    }
}

impl<'a, T: Element> From<MatrixView<'a, T>> for Expr<'a, T> {
    fn from(view: MatrixView<'a, T>) -> Self {
        Self::from_dag(Dag::from_matrix(view.region, BufferRef::Borrowed(view.storage.0.clone())))
    }
}

impl<'a, T: Element> From<MatrixCow<'a, T>> for Expr<'a, T> {
    fn from(matrix: MatrixCow<'a, T>) -> Self {
        Self::from_dag(Dag::from_matrix(matrix.region, matrix.storage.0))
    }
}

impl<T: Element> From<Matrix<T>> for Expr<'_, T> {
    fn from(matrix: Matrix<T>) -> Self {
        Self::from_dag(Dag::from_matrix(matrix.region, BufferRef::Owned(Arc::new(matrix.storage.0))))
    }
}

impl<'a, T: Element> From<&Expr<'a, T>> for Expr<'a, T> {
    fn from(expression: &Self) -> Self {
        expression.clone()
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>({}×{})", std::any::type_name::<T>(), self.dag.shape.0, self.dag.shape.1)
    }
}
