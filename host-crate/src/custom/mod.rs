//! Running safe operations from a user's function. `warpmat_kernels::custom` defines them.

mod operands;

use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::map_kernel::MapProblem;
use warpmat_kernels::custom::reduce_kernels::{MergeProblem, ReduceProblem};
use warpmat_kernels::custom::stencil_kernel::StencilProblem;
use warpmat_kernels::custom::{Elements, MAX_OPERANDS, Map, Operands, Reduce, Stencil};
use warpmat_kernels::strided::Strided;

use self::operands::{CheckedInputs, get_target_shape};
pub use self::operands::{Inputs, Outputs, Targets};
use crate::job::Job;
use crate::plan::{Queue, custom as plan};
use crate::{Axis, Border, Error, Result, Shape};

/// Applies a [`#[map]`](warpmat_kernels::custom::map) function to each position of `inputs`, and returns a matrix for
/// each of its results.
///
/// ```
/// use warpmat::{Device, Matrix};
/// use warpmat_kernels::custom::map;
/// use warpmat_simt::Scalar;
///
/// #[map(types(i32, f32))]
/// fn axpy<T: Scalar>(x: T, y: T, #[uniform] a: T) -> T {
///     a * x + y
/// }
///
/// let x = Matrix::from_slice(&Device::emulator(), (2, 2), &[1, 2, 3, 4])?;
/// assert_eq!(warpmat::map(axpy { a: 10 }, (&x, x.row(0)?))?.to_vec()?, [11, 22, 31, 42]);
/// # Ok::<(), warpmat::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::ShapeMismatch`] unless the inputs broadcast to one of their shapes.
/// - [`Error::CannotLaunch`] if the operation was not compiled for this GPU.
/// - [`Error::Emulator`] if the emulator stops the function, as when it panics.
pub fn map<Op, I: Inputs>(operation: Op, inputs: I) -> Result<<Op::Output as Outputs>::Matrices>
where
    Op: Map<I::Elements, Output: Outputs> + Compiled<MapProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("map", &inputs, None)?;
    inputs.build_outputs::<Op::Output>(inputs.shape, |outputs| inputs.map(operation, outputs))
}

/// [`map`] into existing matrices, to whose shape the inputs are broadcast.
#[doc = example!(
    "#[warpmat_kernels::custom::map]",
    "fn halve(x: i32) -> (i32, f32) { (x / 2, x as f32 / 2.0) }",
    "",
    "let dev = Device::emulator();",
    "let (mut whole, mut exact) = (Matrix::zeros(&dev, (1, 1))?, Matrix::zeros(&dev, (1, 1))?);",
    "map_into(halve {}, &Matrix::full(&dev, (1, 1), 5)?, (&mut whole, &mut exact))?;",
    "assert_eq!((whole.get(0, 0)?, exact.get(0, 0)?), (2, 2.5));",
)]
pub fn map_into<Op, I: Inputs>(operation: Op, inputs: I, targets: impl Targets<Elements = Op::Output>) -> Result<()>
where
    Op: Map<I::Elements> + Compiled<MapProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("map_into", &inputs, get_target_shape(&targets))?;
    inputs.write_targets(&targets, inputs.shape, |outputs| inputs.map(operation, outputs))
}

/// Reduces all positions of `inputs` with a [`#[reduce]`](warpmat_kernels::custom::reduce) operation, and waits for the
/// result.
///
/// ```
/// use warpmat::{Axis, Device, Matrix};
/// use warpmat_kernels::custom::{Reduce, reduce};
/// use warpmat_simt::Param;
///
/// #[derive(Clone, Copy, Param)]
/// #[repr(C)]
/// struct Range;
///
/// #[reduce]
/// impl Reduce<i32> for Range {
///     type State = (i32, i32);
///     type Output = i32;
///
///     fn identity(self) -> (i32, i32) { (i32::MAX, i32::MIN) }
///     fn map(self, x: i32) -> (i32, i32) { (x, x) }
///     fn combine(self, a: (i32, i32), b: (i32, i32)) -> (i32, i32) { (a.0.min(b.0), a.1.max(b.1)) }
///     fn finish(self, (min, max): (i32, i32)) -> i32 { max - min }
/// }
///
/// let x = Matrix::from_slice(&Device::emulator(), (2, 2), &[1, 2, 3, 9])?;
/// assert_eq!(warpmat::reduce(Range, &x)?, 8);
/// assert_eq!(warpmat::reduce_axis(Range, &x, Axis(0))?.to_vec()?, [2, 7]);
/// # Ok::<(), warpmat::Error>(())
/// ```
///
/// # Errors
///
/// As [`map`].
pub fn reduce<Op, I: Inputs>(operation: Op, inputs: I) -> Result<Op::Output>
where
    Op: Reduce<I::Elements> + Compiled<ReduceProblem, I::Elements> + Compiled<MergeProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("reduce", &inputs, None)?;
    let job = &mut Job::new(inputs.device, inputs.operation);
    // Each result is in the low bytes of a word.
    let results = job.scratch::<u64>((1, Op::Output::DTYPES.len()))?;
    let outputs = std::array::from_fn(|index| Strided { address: results.address() + 8 * index, ..Strided::default() });
    plan::reduce(job, operation, outputs, (inputs.strides, inputs.shape), Axis::BOTH)?;
    let words = job.download_vec(Vec::with_capacity(MAX_OPERANDS), results)?;
    Ok(Op::Output::from_fn(|index| words[index]))
}

/// As [`reduce`], along `axis`. The results stay on the device, and keep the reduced side with length 1.
///
/// # Errors
///
/// As [`map`], and [`Error::NoSuchAxis`].
pub fn reduce_axis<Op, I: Inputs>(operation: Op, inputs: I, axis: Axis) -> Result<<Op::Output as Outputs>::Matrices>
where
    Op: Reduce<I::Elements, Output: Outputs>
        + Compiled<ReduceProblem, I::Elements>
        + Compiled<MergeProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("reduce_axis", &inputs, None)?;
    inputs
        .build_outputs::<Op::Output>(inputs.get_reduced_shape(axis)?, |outputs| inputs.reduce(operation, outputs, axis))
}

/// [`reduce_axis`] into existing matrices.
pub fn reduce_axis_into<Op, I: Inputs>(
    operation: Op,
    inputs: I,
    axis: Axis,
    targets: impl Targets<Elements = Op::Output>,
) -> Result<()>
where
    Op: Reduce<I::Elements> + Compiled<ReduceProblem, I::Elements> + Compiled<MergeProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("reduce_axis_into", &inputs, None)?;
    inputs.write_targets(&targets, inputs.get_reduced_shape(axis)?, |outputs| inputs.reduce(operation, outputs, axis))
}

/// Applies a [`#[stencil]`](warpmat_kernels::custom::stencil) function to each position of `inputs`. `border` gives the
/// elements beyond the edges.
///
/// ```
/// use warpmat::{Border, Device, Matrix};
/// use warpmat_kernels::custom::{Window, stencil};
///
/// #[stencil]
/// fn spread(u: Window<i32, 3>, source: i32) -> i32 {
///     u.at(0, -1) + u.at(0, 1) + source
/// }
///
/// let u = Matrix::from_slice(&Device::emulator(), (1, 3), &[0, 1, 0])?;
/// assert_eq!(warpmat::stencil(spread {}, (&u, &u), Border::Zero)?.to_vec()?, [1, 1, 1]);
/// assert_eq!(warpmat::stencil_repeated(spread {}, (&u, &u), Border::Zero, 2)?.to_vec()?, [1, 3, 1]);
/// # Ok::<(), warpmat::Error>(())
/// ```
///
/// # Errors
///
/// As [`map`].
pub fn stencil<Op, I: Inputs>(operation: Op, inputs: I, border: Border) -> Result<<Op::Output as Outputs>::Matrices>
where
    Op: Stencil<I::Elements, Output: Outputs> + Compiled<StencilProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("stencil", &inputs, None)?;
    inputs.build_outputs::<Op::Output>(inputs.shape, |outputs| inputs.run_stencil(operation, outputs, border, 1))
}

/// [`stencil`] into existing matrices.
pub fn stencil_into<Op, I: Inputs>(
    operation: Op,
    inputs: I,
    border: Border,
    targets: impl Targets<Elements = Op::Output>,
) -> Result<()>
where
    Op: Stencil<I::Elements> + Compiled<StencilProblem, I::Elements>,
{
    let inputs = CheckedInputs::new("stencil_into", &inputs, None)?;
    inputs.write_targets(&targets, inputs.shape, |outputs| inputs.run_stencil(operation, outputs, border, 1))
}

/// [`stencil`] applied `step_count` times, with the same bits, in up to 8 steps per pass over memory.
///
/// After each step, the function's results replace the first inputs, whose types they must have. The other inputs stay
/// constant. More than one pass takes scratch memory of the size of the results.
pub fn stencil_repeated<Op, I: Inputs>(
    operation: Op,
    inputs: I,
    border: Border,
    step_count: usize,
) -> Result<<Op::Output as Outputs>::Matrices>
where
    Op: Stencil<I::Elements, Output: Outputs> + Compiled<StencilProblem, I::Elements>,
{
    const { check_feedback::<I::Elements, Op::Output>() };
    let inputs = CheckedInputs::new("stencil_repeated", &inputs, None)?;
    inputs
        .build_outputs::<Op::Output>(inputs.shape, |outputs| inputs.run_stencil(operation, outputs, border, step_count))
}

/// [`stencil_repeated`] into existing matrices.
pub fn stencil_repeated_into<Op, I: Inputs>(
    operation: Op,
    inputs: I,
    border: Border,
    step_count: usize,
    targets: impl Targets<Elements = Op::Output>,
) -> Result<()>
where
    Op: Stencil<I::Elements> + Compiled<StencilProblem, I::Elements>,
{
    const { check_feedback::<I::Elements, Op::Output>() };
    let inputs = CheckedInputs::new("stencil_repeated_into", &inputs, None)?;
    inputs.write_targets(&targets, inputs.shape, |outputs| inputs.run_stencil(operation, outputs, border, step_count))
}

const fn check_feedback<I: Elements, O: Elements>() {
    let mut index = 0;
    while index < O::DTYPES.len() {
        assert!(
            index < I::DTYPES.len() && I::DTYPES[index] as u32 == O::DTYPES[index] as u32,
            "the results of a repeated stencil must have the types of its first inputs"
        );
        index += 1;
    }
}

impl CheckedInputs<'_> {
    fn map<Op: Map<I> + Compiled<MapProblem, I>, I: Elements>(self, operation: Op, outputs: Operands) -> Result<()> {
        plan::map(&mut Job::new(self.device, self.operation), operation, outputs, self.strides, self.shape)
    }

    fn get_reduced_shape(self, axis: Axis) -> Result<Shape> {
        match axis {
            Axis(0) => Ok((1, self.shape.1)),
            Axis(1) => Ok((self.shape.0, 1)),
            Axis::BOTH => Ok((1, 1)),
            _ => Err(Error::NoSuchAxis { operation: self.operation, axis }),
        }
    }

    fn reduce<Op, I: Elements>(self, operation: Op, outputs: Operands, axis: Axis) -> Result<()>
    where
        Op: Reduce<I> + Compiled<ReduceProblem, I> + Compiled<MergeProblem, I>,
    {
        let rows = if axis == Axis(1) { outputs.map(Strided::transposed) } else { outputs };
        plan::reduce(&mut Job::new(self.device, self.operation), operation, rows, (self.strides, self.shape), axis)
    }

    fn run_stencil<Op, I: Elements>(
        self,
        operation: Op,
        outputs: Operands,
        border: Border,
        step_count: usize,
    ) -> Result<()>
    where
        Op: Stencil<I> + Compiled<StencilProblem, I>,
    {
        let job = &mut Job::new(self.device, self.operation);
        plan::stencil(job, operation, outputs, (self.strides, self.shape), border, step_count)
    }
}
