//! Evaluating an expression into a matrix.

use std::sync::Arc;

use super::Expr;
use super::dag::{Dag, Source};
use super::graph::Graph;
use super::partition::compile;
use super::snapshot::{Original, Snapshot};
use crate::job::Job;
use crate::plan::{Executor, NO_FLAG, Region};
use crate::shape::can_broadcast;
use crate::{Element, Error, Matrix, MatrixViewMut, Result, StorageMut};

impl<T: Element> Expr<'_, T> {
    /// Queues the computation, and returns the matrix that it will fill.
    ///
    /// Dividing by an integer matrix also waits for the device, to learn whether a divisor was zero.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] if two operands do not fit, [`Error::DivisionByZero`], [`Error::NoMatrix`] if there
    /// are only scalars, and [`Error::ExpressionTooLarge`].
    #[doc = example_on_a!("assert_eq!((&a * &a - 1).eval()?.to_vec()?, [0, 3, 8, 15, 24, 35]);")]
    pub fn eval(self) -> Result<Matrix<T>> {
        let mut graph = Graph::new(&self.dag, "eval", None)?;
        drop(self); // The graph may now be the only owner of an operand.
        let shape = graph.get_root().shape;
        let mut out = match take_owned_operand(&mut graph) {
            Some(matrix) => matrix,
            None => Matrix::uninitialized(&graph.device, "eval", shape)?,
        };
        // On an error the matrix is dropped, so it may be written before the status is known.
        out.write_output(&graph.device, "eval", shape, |job, out| write_result(job, out, &graph, false))?;
        Ok(out)
    }

    /// As [`eval`](Self::eval), but into an existing matrix, and so with no allocation.
    ///
    /// The expression may be a row, a column, a 1×1 or a scalar, which is broadcast to `out`. After an error `out` is
    /// unchanged, so an expression that divides by an integer matrix is run twice.
    #[doc = example_on_a!(
        "let mut out = Matrix::zeros(&dev, (2, 3))?;",
        "(a.row(0)? * 2).eval_into(&mut out)?;",
        "assert_eq!(out.to_vec()?, [2, 4, 6, 2, 4, 6]);",
    )]
    pub fn eval_into(self, out: &mut Matrix<T, impl StorageMut>) -> Result<()> {
        self.store("eval_into", out.view_mut())
    }

    pub(crate) fn store(self, operation: &'static str, out: MatrixViewMut<'_, T>) -> Result<()> {
        store_graph(&Graph::new(&self.dag, operation, Some((out.device(), out.shape())))?, operation, out)
    }
}

impl<T: Element, S: StorageMut> Matrix<T, S> {
    /// Overwrites the elements with a matrix, a view, an expression or a scalar, as [`Expr::eval_into`] does.
    #[doc = example_on_a!(
        "let mut m = Matrix::zeros(&dev, (2, 2))?;",
        "m.col_mut(1)?.assign(a.col(2)?)?;",
        "assert_eq!(m.to_vec()?, [0, 3, 0, 6]);",
    )]
    pub fn assign<'a>(&mut self, source: impl Into<Expr<'a, T>>) -> Result<()> {
        source.into().store("assign", self.view_mut())
    }

    /// As [`assign`](Self::assign), of an expression that may read this matrix. `change` gets its elements as they
    /// were.
    ///
    /// They come as an expression, which cannot be sliced or transposed. So each element depends on itself alone, and
    /// no thread reads what another writes. If a clone of that expression outlives `change`, it keeps the old elements,
    /// at the cost of a copy.
    #[doc = example!(
        "let (mut p, r) = (Matrix::full(&dev, (2, 1), 3.0)?, Matrix::full(&dev, (2, 1), 1.0)?);",
        "p.update(|p| &r + 0.5 * p)?;",
        "p.update(|p| &p * &p)?;",
        "assert_eq!(p.to_vec()?, [6.25; 2]);",
    )]
    pub fn update<'a>(&'a mut self, change: impl FnOnce(Expr<'a, T>) -> Expr<'a, T>) -> Result<()> {
        let (device, dtype, shape, matrix) = (self.device(), T::DTYPE, self.shape(), self.region.strided());
        let snapshot = Snapshot::acquire();
        let argument = Dag::from_leaf(dtype, shape, Source::UpdateArgument(matrix, device.clone(), snapshot.clone()));
        let graph = Graph::new(&change(Expr::from_dag(argument)).dag, "update", Some((device, shape)))?;
        snapshot.release(Original { device, dtype, shape, matrix })?;
        store_graph(&graph, "update", MatrixViewMut::from_region(device, self.region))
    }
}

fn store_graph<T: Element>(graph: &Graph, operation: &'static str, mut out: MatrixViewMut<'_, T>) -> Result<()> {
    let shape = graph.get_root().shape;
    if !can_broadcast(shape, out.shape()) {
        return Err(Error::WrongTarget { operation, result: shape, target: out.shape() });
    }
    out.write_output(&graph.device, operation, out.shape(), |job, out| write_result(job, out, graph, true))
}

/// With `check_first`, a division by zero leaves `out` untouched.
fn write_result<T: Element>(job: &mut Job<'_>, out: Region<T>, graph: &Graph, check_first: bool) -> Result<()> {
    let schedule = compile(&graph.nodes);
    let executor = Executor::new(job, &schedule, None)?;
    match (schedule.can_fail, check_first) {
        (false, _) => executor.evaluate(job, out, NO_FLAG),
        (true, false) => job
            .launch_and_read_status(|job, status_buffer| executor.evaluate(job, out, status_buffer.flags.zero_divisor))
            .map(drop),
        (true, true) => {
            job.launch_and_read_status(|job, status_buffer| {
                executor.check_divisors(job, status_buffer.flags.zero_divisor)
            })?;
            executor.evaluate_after_check(job, out)
        }
    }
}

/// An operand that the graph alone owns, and that can hold its result. The graph still reads it.
fn take_owned_operand<T: Element>(graph: &mut Graph) -> Option<Matrix<T>> {
    if graph.owned.is_empty() {
        return None;
    }
    let shape = graph.get_root().shape;
    // An operand that is used twice is listed twice.
    graph.owned.sort_unstable_by_key(|&(id, _)| id);
    graph.owned.dedup_by(|a, b| Arc::ptr_eq(&a.1, &b.1));
    let has_result_layout =
        |id: usize| graph.nodes[id].shape == shape && graph.nodes[id].dtype.bytes() == size_of::<T>();
    let buffer =
        graph.owned.iter_mut().filter(|(id, _)| has_result_layout(*id)).find_map(|(_, buffer)| Arc::get_mut(buffer));
    buffer.map(|buffer| Matrix::from_buffer(buffer.take(), shape))
}
