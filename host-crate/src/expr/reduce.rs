//! Reductions. Each is a method of an expression and of a matrix, in three forms.

use std::borrow::Cow;

use warpmat_kernels::Number;
use warpmat_kernels::expr::program::Op;
use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_simt::{DType, Scalar};

use super::dag::Dag;
use super::graph::Graph;
use super::partition::compile;
use crate::element::InferTotal;
use crate::job::Job;
use crate::plan::{self, Executor, Flags, Queue};
use crate::{Axis, Element, Error, Expr, Float, MAX_SIDE, Matrix, Result, Shape, Storage, StorageMut};

/// Defines the three forms of each reduction, on `Expr` and on `Matrix`. Their examples pass `[arguments]`, and expect
/// `[expected_scalar]` and, along axis 0, `[expected_along_axis]`.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        [$arguments:literal $expected_scalar:literal $expected_along_axis:literal]
        $bound:ident: $op:ident, $name:ident($($other:ident: $lifetime:lifetime)?) -> $total:ty as $finish:ident $(<$result:ident>)?, $axis:ident, $into:ident -> $item:ty;
    )*) => {$(
        impl<T: $bound> Expr<'_, T> {
            reductions!(@forms self, "Expr::from(&a)", [$(#[$doc])*] [$arguments $expected_scalar $expected_along_axis] $op, $name($($other: $lifetime)?) -> $total as $finish $(<$result>)?, $axis, $into -> $item);
        }

        impl<T: $bound, S: Storage> Matrix<T, S> {
            reductions!(@forms self, "a", [$(#[$doc])*] [$arguments $expected_scalar $expected_along_axis] $op, $name($($other: $lifetime)?) -> $total as $finish $(<$result>)?, $axis, $into -> $item);
        }
    )*};
    (
        @forms $this:ident, $receiver:literal, [$(#[$doc:meta])*]
        [$arguments:literal $expected_scalar:literal $expected_along_axis:literal]
        $op:ident, $name:ident($($other:ident: $lifetime:lifetime)?) -> $total:ty as $finish:ident $(<$result:ident>)?, $axis:ident, $into:ident -> $item:ty
    ) => {
        $(#[$doc])*
        #[doc = reductions!(@example concat!("assert_eq!(", $receiver, ".", stringify!($name), "(", $arguments, ")?, ", $expected_scalar, ");"))]
        pub fn $name<$($lifetime,)? $($result: Scalar)?>(&$this $(, $other: impl Into<Expr<$lifetime, T>>)?) -> Result<$total>
        $(where T: Element<Total = $result> + InferTotal<Inferred = $result>)?
        {
            Reduction::new(stringify!($name), ReduceOp::$op, $this.to_operand())$(.multiply_by($other.into()))?.$finish()
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") along `axis`, which the result keeps with length 1.")]
        #[doc = reductions!(@example concat!(
            "assert_eq!(", $receiver, ".", stringify!($axis), "(", $(reductions!(@first $other $arguments),)? "Axis(0))?.to_vec()?, [", $expected_along_axis, "]);"
        ))]
        pub fn $axis $(<$lifetime>)? (&$this, $($other: impl Into<Expr<$lifetime, T>>,)? axis: Axis) -> Result<Matrix<$item>> {
            Reduction::new(stringify!($axis), ReduceOp::$op, $this.to_operand())$(.multiply_by($other.into()))?.reduce_axis(axis)
        }

        #[doc = concat!("[`", stringify!($axis), "`](Self::", stringify!($axis), ") into an existing matrix, which an error leaves untouched.")]
        #[doc = reductions!(@example
            "let mut out = Matrix::zeros(&dev, (1, 2))?;",
            concat!($receiver, ".", stringify!($into), "(", $(reductions!(@first $other $arguments),)? "Axis(0), &mut out)?;"),
            concat!("assert_eq!(out.to_vec()?, [", $expected_along_axis, "]);")
        )]
        pub fn $into $(<$lifetime>)? (
            &$this,
            $($other: impl Into<Expr<$lifetime, T>>,)?
            axis: Axis,
            out: &mut Matrix<$item, impl StorageMut>,
        ) -> Result<()> {
            Reduction::new(stringify!($into), ReduceOp::$op, $this.to_operand())$(.multiply_by($other.into()))?.reduce_axis_into(axis, out)
        }
    };
    (@first $other:ident $arguments:literal) => { concat!($arguments, ", ") };
    (@example $($line:expr),*) => { example!("let a = Matrix::from_slice(&dev, (2, 2), &[3.0_f32, 12.0, 4.0, 0.0])?;", $($line),*) };
}

reductions! {
    /// Waits for the total of all elements: an `i64` for an integer type, else a `T`. That of no elements is 0.
    ///
    /// A float sum of n terms is within min(4, ⌈log₂ n⌉ + 2)·u·Σ|x| of the true one, where u is 2⁻²⁴ or 2⁻⁵³. One of
    /// `f16` or `bf16` is as accurate as one of `f32`, and is then rounded once.
    ///
    /// # Errors
    ///
    /// [`Error::Overflow`] if an integer total does not fit its type, which along an axis is `i32` for `u8` and `i32`. So
    /// those forms wait for the device too.
    ["" "19.0" "7.0, 12.0"]
    Element: Sum, sum() -> R as reduce_to_scalar<R>, sum_axis, sum_axis_into -> T::AxisTotal;

    /// Waits for the sum of the products of the elements at each position. Products of `u8` and `i32` do not wrap, and
    /// those of `i64` do.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless the shapes are equal, and as [`sum`](Self::sum).
    ["&a" "169.0" "25.0, 144.0"]
    Element: Sum, vdot(other: 'a) -> R as reduce_to_scalar<R>, vdot_axis, vdot_axis_into -> T::AxisTotal;

    /// Waits for the minimum element, or a NaN if there is one. As in IEEE 754's `minimum`, −0 is less than +0.
    ///
    /// # Errors
    ///
    /// [`Error::NoElements`] if there are none.
    ["" "0.0" "3.0, 0.0"]
    Element: Min, min() -> T as reduce_to_scalar, min_axis, min_axis_into -> T;

    /// Waits for the maximum element, or a NaN if there is one. As in IEEE 754's `maximum`, +0 is greater than −0.
    ///
    /// # Errors
    ///
    /// [`Error::NoElements`] if there are none.
    ["" "12.0" "4.0, 12.0"]
    Element: Max, max() -> T as reduce_to_scalar, max_axis, max_axis_into -> T;

    /// Waits for the row and column of the first NaN or, without one, of the first minimum element. −0 and +0 tie.
    ///
    /// Along [`Axis::BOTH`] the result is the element's row-major index.
    ///
    /// # Errors
    ///
    /// [`Error::NoElements`] if there are none, and [`Error::Overflow`] if their indices would not fit an `i32` result.
    ["" "(1, 1)" "0, 1"]
    Element: ArgMin, argmin() -> (usize, usize) as reduce_to_position, argmin_axis, argmin_axis_into -> i32;

    /// As [`argmin`](Self::argmin), for the maximum element.
    ["" "(0, 1)" "1, 0"]
    Element: ArgMax, argmax() -> (usize, usize) as reduce_to_position, argmax_axis, argmax_axis_into -> i32;

    /// Waits for the mean, which is finite if the elements are. That of no elements is a NaN.
    ["" "4.75" "3.5, 6.0"]
    Float: Mean, mean() -> T as reduce_to_scalar, mean_axis, mean_axis_into -> T;

    /// Waits for the square root of the sum of squares. No intermediate square overflows or underflows.
    ["" "13.0" "5.0, 12.0"]
    Float: Norm, norm() -> T as reduce_to_scalar, norm_axis, norm_axis_into -> T;
}

impl<T: Element> Expr<'_, T> {
    /// Its program and its shape, for a reduction into `out`. It must take one launch.
    #[cfg(feature = "tuning")]
    pub(crate) fn compile_single_pass(
        &self,
        operation: &'static str,
        (op, axis): (ReduceOp, Axis),
        out: &Matrix<T>,
    ) -> Result<(plan::Program, Shape)> {
        let CheckedReduction { graph, result_shape, .. } =
            Reduction::new(operation, op, self.to_operand()).check(axis)?;
        out.device().check_same(operation, &graph.device)?;
        assert_eq!(out.shape(), result_shape);
        let schedule = compile(&graph.nodes).prepare_reduction();
        assert!(schedule.spills.is_empty(), "the expression takes {} passes", schedule.spills.len() + 1);
        Ok((schedule.last_pass.program, schedule.shape))
    }

    fn to_operand(&self) -> Cow<'_, Dag> {
        if self.is_unwrapped { Cow::Owned(self.clone().into_wrapped_dag()) } else { Cow::Borrowed(&self.dag) }
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    fn to_operand(&self) -> Cow<'_, Dag> {
        Cow::Owned(Expr::from(self).dag)
    }
}

/// A reduction whose operands are being collected.
struct Reduction<'a> {
    operation: &'static str,
    op: ReduceOp,
    dag: Cow<'a, Dag>,
}

impl<'a> Reduction<'a> {
    fn new(operation: &'static str, op: ReduceOp, dag: Cow<'a, Dag>) -> Self {
        Self { operation, op, dag }
    }

    fn multiply_by<T: Element>(self, other: Expr<'_, T>) -> Self {
        let (mut dag, other) = (self.dag.into_owned(), other.into_wrapped_dag());
        if dag.shape != other.shape {
            dag.record_shape_error(&[&other], self.operation, (dag.shape, other.shape), "the shapes must be equal");
        }
        let shape = dag.broadcast_shapes(self.operation, &[&other]);
        let (op, dtype) =
            if T::DTYPE == DType::I32 { (Op::WideMultiply, DType::I64) } else { (Op::Multiply, T::Compute::DTYPE) };
        Self { dag: Cow::Owned(dag.apply_binary(op, other, dtype, shape)), ..self }
    }

    fn reduce_to_scalar<R: Scalar>(self) -> Result<R> {
        let CheckedReduction { operation, op, axis, graph, .. } = self.check(Axis::BOTH)?;
        let (job, schedule) = (&mut Job::new(&graph.device, operation), compile(&graph.nodes).prepare_reduction());
        let executor = Executor::new(job, &schedule, Some(axis))?;
        job.launch_and_read_status(|job, status_buffer| {
            executor.reduce(job, status_buffer.value::<R>(), (op, axis), status_buffer.flags)
        })
        .map(R::from_raw)
    }

    fn reduce_to_position(self) -> Result<(usize, usize)> {
        let cols = self.dag.shape.1;
        let index = self.reduce_to_scalar::<u64>()? as usize;
        Ok((index / cols, index % cols))
    }

    fn reduce_axis<R: Element>(self, axis: Axis) -> Result<Matrix<R>> {
        let reduction = self.check(axis)?;
        let mut out = Matrix::uninitialized(&reduction.graph.device, reduction.operation, reduction.result_shape)?;
        reduction.write_result(&mut out, false).map(|()| out)
    }

    fn reduce_axis_into<R: Element>(self, axis: Axis, out: &mut Matrix<R, impl StorageMut>) -> Result<()> {
        self.check(axis)?.write_result(out, true)
    }

    fn check(self, axis: Axis) -> Result<CheckedReduction> {
        let Self { operation, op, dag } = self;
        let shape @ (rows, cols) = dag.shape;
        let graph = Graph::new(&dag, operation, None)?;
        let (result_shape, terms) = match axis {
            Axis(0) => ((1, cols), rows),
            Axis(1) => ((rows, 1), cols),
            Axis::BOTH => ((1, 1), rows * cols),
            _ => return Err(Error::NoSuchAxis { operation, axis }),
        };
        if terms == 0 && op.selects_element() {
            return Err(Error::NoElements { operation, shape });
        }
        Ok(CheckedReduction { operation, op, axis, result_shape, graph })
    }
}

/// A validated reduction.
struct CheckedReduction {
    operation: &'static str,
    op: ReduceOp,
    axis: Axis,
    result_shape: Shape,
    graph: Graph,
}

impl CheckedReduction {
    /// With `check_first`, an error leaves `out` untouched.
    fn write_result<R: Element>(&self, out: &mut Matrix<R, impl StorageMut>, check_first: bool) -> Result<()> {
        let (&Self { operation, op, axis, .. }, (rows, cols)) = (self, self.graph.get_root().shape);
        if op.returns_index() && axis == Axis::BOTH && rows * cols > MAX_SIDE + 1 {
            return Err(Error::Overflow { operation });
        }
        out.write_output(&self.graph.device, operation, self.result_shape, |job, out| {
            let schedule = compile(&self.graph.nodes).prepare_reduction();
            let executor = Executor::new(job, &schedule, Some(axis))?;
            let reads_flags = schedule.can_fail || R::Compute::IS_INTEGER && op == ReduceOp::Sum;
            // A later tile may run out of memory after an earlier one has written its results.
            let is_staged = check_first && (reads_flags || executor.is_tiled());
            let target = if is_staged { job.scratch(out.shape)?.into() } else { out };
            if reads_flags {
                job.launch_and_read_status(|job, status_buffer| {
                    executor.reduce(job, target, (op, axis), status_buffer.flags)
                })?;
            } else {
                executor.reduce(job, target, (op, axis), Flags::NONE)?;
            }
            if is_staged { plan::copy(job, out, target) } else { Ok(()) }
        })
    }
}
