//! An implementation of a task, with its element type erased.

use warpmat::{Grid, MatmulElement, Matrix, Result, Shape};
use warpmat_simt::{Kernel, View, ViewMut};

use crate::problem::Problem;

/// Operands on a device, and the function to run on them.
pub trait PreparedRun {
    /// Enqueues the work.
    fn run(&mut self) -> Result<()>;
    fn result(&self) -> Result<Matrix<f64>>;
}

type Prepare = dyn Fn(&Problem) -> Result<Box<dyn PreparedRun>>;

pub struct Solver(Box<Prepare>);

/// The tile extent along a dimension in which the grid has a single block.
pub const FULL_EXTENT: usize = usize::MAX;

impl Solver {
    /// The sentinel that the result is initialised to, to detect unwritten elements.
    pub const UNWRITTEN: i16 = i16::MIN;

    /// `solve` takes the result, `a` and `b`.
    pub fn new<T: MatmulElement>(
        solve: impl Fn(&mut Matrix<T>, &Matrix<T>, &Matrix<T>) -> Result<()> + Copy + 'static,
    ) -> Self {
        Self(Box::new(move |problem| {
            let [a, b] = problem.operands.each_ref().map(|operand| operand.cast().eval());
            let (a, b) = (a?, b?);
            let out = Matrix::full(a.device(), problem.out_shape, Self::UNWRITTEN.into())?;
            Ok(Box::new((solve, [out, a, b])))
        }))
    }

    /// One launch, with one block per `tile` of the result.
    pub fn tiled<T: MatmulElement>(kernel: impl Launch<T>, tile: Shape) -> Self {
        Self::new(move |out, a, b| kernel.launch(Grid::covering(out.shape(), tile), out, a, b))
    }

    pub fn prepare(&self, problem: &Problem) -> Result<Box<dyn PreparedRun>> {
        self.0(problem)
    }
}

impl<T: MatmulElement, F> PreparedRun for (F, [Matrix<T>; 3])
where
    F: Fn(&mut Matrix<T>, &Matrix<T>, &Matrix<T>) -> Result<()>,
{
    fn run(&mut self) -> Result<()> {
        let (solve, [out, a, b]) = self;
        solve(out, a, b)
    }

    fn result(&self) -> Result<Matrix<f64>> {
        self.1[0].cast().eval()
    }
}

/// A kernel with the parameters `(out, a)` or `(out, a, b)`.
///
/// The variants satisfy the launch's safety contract, which the tests check. Exercises and broken kernels run only
/// under the checker, which aborts them before they violate it.
pub trait Launch<T: MatmulElement>: Copy + 'static {
    fn launch(self, grid: Grid, out: &mut Matrix<T>, a: &Matrix<T>, b: &Matrix<T>) -> Result<()>;
}

impl<T: MatmulElement> Launch<T> for Kernel<(ViewMut<T>, View<T>)> {
    fn launch(self, grid: Grid, out: &mut Matrix<T>, a: &Matrix<T>, _: &Matrix<T>) -> Result<()> {
        // SAFETY: see the trait.
        unsafe { a.device().launch_on(grid, self, (out, a)) }
    }
}

impl<T: MatmulElement> Launch<T> for Kernel<(ViewMut<T>, View<T>, View<T>)> {
    fn launch(self, grid: Grid, out: &mut Matrix<T>, a: &Matrix<T>, b: &Matrix<T>) -> Result<()> {
        // SAFETY: see the trait.
        unsafe { a.device().launch_on(grid, self, (out, a, b)) }
    }
}
