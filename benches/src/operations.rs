//! The jobs that consist of one library call.

use anyhow::{Result, bail};
use warpmat::{Axis, Border, Device, Element, Float, Integer, MatmulElement, Matrix, MatrixView, Shape, concatenate};
use warpmat_simt::DType;

use crate::{Job, Output, create_job, inputs, transfers};

type HashToElement<'a, T> = &'a dyn Fn(u32) -> T;

/// Creates a job's operands.
struct Operands<'a, T> {
    device: &'a Device,
    hash_to_element: HashToElement<'a, T>,
    /// The shape of the first operand.
    shape: Shape,
    /// The row and column offset of each operand's view in its parent matrix.
    offset: usize,
}

impl<'a, T: Element> Operands<'a, T> {
    /// Also returns the operation's name without `_view`, and the remaining sizes.
    fn new(
        device: &'a Device,
        name: &'a str,
        sizes: &'a [usize],
        hash_to_element: HashToElement<'a, T>,
    ) -> Result<(Self, &'a str, &'a [usize])> {
        let [rows, cols, ref rest @ ..] = *sizes else { bail!("expected at least two sizes, got {sizes:?}") };
        let (name, offset) = name.strip_suffix("_view").map_or((name, 0), |name| (name, 1));
        Ok((Self { device, hash_to_element, shape: (rows, cols), offset }, name, rest))
    }

    fn create_matrix(&self, shape: Shape, seed: u32) -> Result<Matrix<T>> {
        let values = inputs::generate_matrix(self.device, shape, seed, self.hash_to_element)?;
        if self.offset == 0 {
            return Ok(values);
        }
        let mut parent = Matrix::zeros(self.device, (shape.0 + self.offset, shape.1 + self.offset))?;
        parent.slice_mut(self.offset.., self.offset..)?.assign(&values)?;
        Ok(parent)
    }

    fn create_unary_job<O: Output>(
        &self,
        call: impl Fn(MatrixView<T>) -> warpmat::Result<O> + 'static,
    ) -> Result<Box<dyn Job>> {
        let (a, offset) = (self.create_matrix(self.shape, 1)?, self.offset);
        create_job(self.device, move || call(a.slice(offset.., offset..)?))
    }

    fn create_binary_job<O: Output>(
        &self,
        second_shape: Shape,
        call: impl Fn(MatrixView<T>, MatrixView<T>) -> warpmat::Result<O> + 'static,
    ) -> Result<Box<dyn Job>> {
        let (b, offset) = (self.create_matrix(second_shape, 2)?, self.offset);
        self.create_unary_job(move |a| call(a, b.slice(offset.., offset..)?))
    }
}

/// A matrix product or a transfer, or else the job that `prepare_other_job` gives.
pub fn prepare_matmul_element_job<T: MatmulElement>(
    device: &Device,
    full_name: &str,
    sizes: &[usize],
    hash_to_element: HashToElement<T>,
    prepare_other_job: impl FnOnce(&Device, &str, &[usize], HashToElement<T>) -> Result<Box<dyn Job>>,
) -> Result<Box<dyn Job>> {
    let (operands, name, rest) = Operands::new(device, full_name, sizes, hash_to_element)?;
    let shape @ (rows, cols) = operands.shape;
    if let Some(job) = transfers::prepare_transfer(device, name, shape, hash_to_element)? {
        return Ok(job);
    }
    match (name, rest) {
        (_, &[n]) if name.starts_with("matmul") => operands.create_binary_job((cols, n), |a, b| a.matmul(&b)),
        ("matvec", []) => operands.create_binary_job((cols, 1), |a, v| a.matvec(&v)),
        ("matvec_transposed", []) => operands.create_binary_job((rows, 1), |a, v| a.t().matvec(&v)),
        _ => prepare_other_job(device, full_name, sizes, hash_to_element),
    }
}

pub fn prepare_integer_job<T: Integer>(
    device: &Device,
    full_name: &str,
    sizes: &[usize],
    hash_to_element: HashToElement<T>,
) -> Result<Box<dyn Job>> {
    let (operands, name, _) = Operands::new(device, full_name, sizes, hash_to_element)?;
    match name {
        "and" => operands.create_binary_job(operands.shape, |a, b| (a & b).eval()),
        "or" => operands.create_binary_job(operands.shape, |a, b| (a | b).eval()),
        _ => prepare_generic_job(device, full_name, sizes, hash_to_element),
    }
}

pub fn prepare_float_job<T: Float>(
    device: &Device,
    full_name: &str,
    sizes: &[usize],
    hash_to_element: HashToElement<T>,
) -> Result<Box<dyn Job>> {
    let (operands, name, _) = Operands::new(device, full_name, sizes, hash_to_element)?;
    match split_axis(name) {
        ("sqrt", None) => operands.create_unary_job(|a| a.sqrt().eval()),
        ("exp", None) => operands.create_unary_job(|a| a.exp().eval()),
        ("ln", None) => operands.create_unary_job(|a| a.ln().eval()),
        ("tanh", None) => operands.create_unary_job(|a| a.tanh().eval()),
        ("round", None) => operands.create_unary_job(|a| a.round().eval()),
        ("floor", None) => operands.create_unary_job(|a| a.floor().eval()),
        ("ceil", None) => operands.create_unary_job(|a| a.ceil().eval()),
        ("distance", None) => operands.create_binary_job(operands.shape, |a, b| Ok([(a - b).norm()?])),
        ("mean", None) => operands.create_unary_job(|a| Ok([a.mean()?])),
        ("mean", Some(axis)) => operands.create_unary_job(move |a| a.mean_axis(axis)),
        ("norm", None) => operands.create_unary_job(|a| Ok([a.norm()?])),
        ("norm", Some(axis)) => operands.create_unary_job(move |a| a.norm_axis(axis)),
        _ => prepare_generic_job(device, full_name, sizes, hash_to_element),
    }
}

fn prepare_generic_job<T: Element>(
    device: &Device,
    name: &str,
    sizes: &[usize],
    hash_to_element: HashToElement<T>,
) -> Result<Box<dyn Job>> {
    let (operands, name, rest) = Operands::new(device, name, sizes, hash_to_element)?;
    let shape @ (rows, cols) = operands.shape;
    match *rest {
        [height, width] => return prepare_filter_job(&operands, name, (height, width)),
        [] => {}
        _ => bail!("no operation `{name}` with {} sizes", sizes.len()),
    }
    let ([two, three], to_flat_index) =
        ([T::ONE + T::ONE, T::ONE + T::ONE + T::ONE], move |(row, col)| [row * cols + col]);
    match split_axis(name) {
        ("add", None) => operands.create_binary_job(shape, |a, b| (a + b).eval()),
        ("subtract", None) => operands.create_binary_job(shape, |a, b| (a - b).eval()),
        ("multiply", None) => operands.create_binary_job(shape, |a, b| (a * b).eval()),
        ("divide", None) => operands.create_binary_job(shape, |a, b| (a / b).eval()),
        ("negate", None) => operands.create_unary_job(|a| (-a).eval()),
        ("scale", None) => operands.create_unary_job(move |a| (a * three).eval()),
        ("add_row", None) => operands.create_binary_job((1, cols), |a, b| (a + b).eval()),
        ("add_col", None) => operands.create_binary_job((rows, 1), |a, b| (a + b).eval()),
        ("add_transposed", None) => operands.create_binary_job((cols, rows), |a, b| (a + b.t()).eval()),
        ("compound", None) => operands.create_binary_job(shape, move |a, b| ((a + b) * two - a * b).eval()),
        ("ten_operations", None) => operands.create_binary_job(shape, move |a, b| {
            (((a + b) * two - a * b).abs().maximum(b) * a + (a - three) * b).eval()
        }),
        ("abs", None) => operands.create_unary_job(|a| a.abs().eval()),
        ("minimum", None) => operands.create_binary_job(shape, |a, b| a.minimum(b).eval()),
        ("maximum", None) => operands.create_binary_job(shape, |a, b| a.maximum(b).eval()),
        ("clamp", None) => operands.create_unary_job(move |a| a.clamp(T::ZERO, three).eval()),
        ("equal", None) => operands.create_binary_job(shape, |a, b| a.equal(b).eval()),
        ("not_equal", None) => operands.create_binary_job(shape, |a, b| a.not_equal(b).eval()),
        ("less", None) => operands.create_binary_job(shape, |a, b| a.less(b).eval()),
        ("less_equal", None) => operands.create_binary_job(shape, |a, b| a.less_equal(b).eval()),
        ("greater", None) => operands.create_binary_job(shape, |a, b| a.greater(b).eval()),
        ("greater_equal", None) => operands.create_binary_job(shape, |a, b| a.greater_equal(b).eval()),
        ("select", None) => operands.create_binary_job(shape, |a, b| a.greater(T::ZERO).select(a, b).eval()),
        ("cast", None) if size_of::<T>() != 4 => operands.create_unary_job(|a| a.cast::<f32>().eval()),
        ("cast", None) => operands.create_unary_job(|a| a.cast::<f64>().eval()),

        ("fill", None) => operands.create_unary_job(move |a| Matrix::full(a.device(), a.shape(), three)),
        ("identity", None) => operands.create_unary_job(|a| Matrix::<T>::identity(a.device(), a.len().isqrt())),
        ("clone", None) => operands.create_unary_job(|a| a.try_clone()),
        ("get", None) => operands.create_unary_job(move |a| Ok([a.get(rows / 2, cols / 2)?])),

        ("sum", None) => operands.create_unary_job(|a| Ok([a.sum()?])),
        ("sum", Some(axis)) => operands.create_unary_job(move |a| a.sum_axis(axis)),
        ("vdot", None) => operands.create_binary_job(shape, |a, b| Ok([a.vdot(b)?])),
        ("vdot", Some(axis)) => operands.create_binary_job(shape, move |a, b| a.vdot_axis(b, axis)),
        ("min", None) => operands.create_unary_job(|a| Ok([a.min()?])),
        ("min", Some(axis)) => operands.create_unary_job(move |a| a.min_axis(axis)),
        ("max", None) => operands.create_unary_job(|a| Ok([a.max()?])),
        ("max", Some(axis)) => operands.create_unary_job(move |a| a.max_axis(axis)),
        ("argmin", None) => operands.create_unary_job(move |a| a.argmin().map(to_flat_index)),
        ("argmin", Some(axis)) => operands.create_unary_job(move |a| a.argmin_axis(axis)),
        ("argmax", None) => operands.create_unary_job(move |a| a.argmax().map(to_flat_index)),
        ("argmax", Some(axis)) => operands.create_unary_job(move |a| a.argmax_axis(axis)),

        ("transpose", None) => operands.create_unary_job(|a| a.transpose()),
        ("flip_horizontal", None) => operands.create_unary_job(|a| a.flip_horizontal()),
        ("flip_vertical", None) => operands.create_unary_job(|a| a.flip_vertical()),
        ("rotate90", None) => operands.create_unary_job(|a| a.rotate90()),
        ("rotate180", None) => operands.create_unary_job(|a| a.rotate180()),
        ("rotate270", None) => operands.create_unary_job(|a| a.rotate270()),
        ("hconcat", None) => operands.create_binary_job(shape, |a, b| a.hconcat(&b)),
        ("vconcat", None) => operands.create_binary_job(shape, |a, b| a.vconcat(&b)),
        ("concatenate", None) => operands.create_binary_job((rows, 1), |a, b| concatenate(Axis(1), &[b, a, b])),
        _ => bail!("no operation `{name}` for this element type"),
    }
}

fn prepare_filter_job<T: Element>(operands: &Operands<'_, T>, name: &str, filter_shape: Shape) -> Result<Box<dyn Job>> {
    let (name, border) = match name.split_once('_') {
        None => (name, Border::Clamp),
        Some((name, "zero")) => (name, Border::Zero),
        Some((name, "wrap")) => (name, Border::Wrap),
        Some((name, "reflect")) => (name, Border::Reflect),
        Some((name, "mirror")) => (name, Border::Mirror),
        Some((_, border)) => bail!("unknown border `{border}`"),
    };
    let taps = operands.create_matrix(filter_shape, 2)?;
    let taps = taps.slice(operands.offset.., operands.offset..)?;
    // As `get_filter_weights` in inputs.py. Unscaled, `u8` weights would saturate every result.
    let filter = match T::DTYPE {
        DType::U8 => (taps.cast::<f32>() / (255 * taps.len()) as f32).cast().eval()?,
        _ => taps.cast().eval()?,
    };
    match name {
        "correlate" => operands.create_unary_job(move |a| a.correlate(&filter, border)),
        "convolve" => operands.create_unary_job(move |a| a.convolve(&filter, border)),
        "separable" => {
            operands.create_unary_job(move |a| a.correlate_separable(&filter.col(0)?, &filter.row(0)?, border))
        }
        _ => bail!("unknown filter `{name}`"),
    }
}

fn split_axis(name: &str) -> (&str, Option<Axis>) {
    name.split_once("_axis").map_or((name, None), |(name, axis)| (name, Some(Axis(usize::from(axis == "1")))))
}
