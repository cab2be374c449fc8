//! Every family on more than 2³² elements, and on a dimension of 2³¹ − 1. The emulator uses small shapes instead.
//!
//! An element is the sum of a row value and a column value. So each result has a closed form in those two vectors,
//! which the device compares it with, and a wrapped offset reads a different value.

use std::sync::{Mutex, PoisonError};

use warpmat::{Axis, Border, Error, Expr, Grid, MAX_SIDE, Matrix, MatrixView, Result, Shape, Slice, Storage};
use warpmat_sample_kernels::{TILE, axpy, transpose};
use warpmat_tests::{GeometryCase, TestElement, device};

/// Defines a test for each family on each of its shapes.
macro_rules! size_tests {
    ($($name:ident: $family:ident<$type:ty> on $($shape:ident)*;)*) => {$(
        mod $name {$(
            #[test]
            #[cfg_attr(feature = "cuda", ignore = "takes up to 70 GB")]
            fn $shape() {
                super::run_exclusively(super::$shape(), super::$family::<$type>);
            }
        )*}
    )*};
}

size_tests! {
    elementwise_i32: check_elementwise<i32> on square tall wide;
    elementwise_f64: check_elementwise<f64> on square;
    reductions_i32: check_reductions<i32> on square tall wide;
    reductions_f64: check_reductions<f64> on square;
    geometry_f32: check_geometry<f32> on square tall wide;
    geometry_f64: check_geometry<f64> on square;
    filters_f32: check_filters<f32> on square tall wide;
    filters_f64: check_filters<f64> on square;
    user_kernels_i32: check_user_kernels<i32> on square tall wide;
    bytes_f32: check_u8_conversion<f32> on square tall wide;
    transfers_i32: check_transfers<i32> on square;
    large_results_i32: check_large_results<i32> on square;
    large_results_f32: check_large_results<f32> on square;
    large_results_f64: check_large_results<f64> on square;
    large_operands_i32: check_large_operands<i32> on square tall wide;
    large_operands_f32: check_large_operands<f32> on square;
    large_operands_f64: check_large_operands<f64> on square tall wide;
}

fn square() -> Shape {
    if device().is_gpu() { (66_001, 66_004) } else { (141, 120) }
}

fn tall() -> Shape {
    (if device().is_gpu() { MAX_SIDE } else { 1023 }, 2)
}

fn wide() -> Shape {
    (tall().1, tall().0)
}

/// Runs one test at a time, so that each fits in GPU memory.
fn run_exclusively(shape: Shape, family: fn(&Fixture) -> Result<()>) {
    static MEMORY_LOCK: Mutex<()> = Mutex::new(());
    let _guard = MEMORY_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    family(&Fixture::new(shape).unwrap()).unwrap();
}

/// Row and column values cycle from 1 to these primes. The sum of two fits a byte.
const PERIODS: (usize, usize) = (131, 113);

struct Fixture {
    shape: Shape,
    /// A column with each row's value.
    row_values: Matrix<i32>,
    /// A row with each column's value.
    col_values: Matrix<i32>,
}

impl Fixture {
    fn new(shape: Shape) -> Result<Self> {
        let mut col_values = create_periodic_column(shape.1, PERIODS.1)?;
        col_values.set_shape((1, shape.1))?;
        Ok(Self { shape, row_values: create_periodic_column(shape.0, PERIODS.0)?, col_values })
    }

    fn sums(&self) -> Expr<'_, i32> {
        outer_sum(self.row_values.view(), self.col_values.view())
    }

    /// The matrix under test.
    fn create_matrix<T: TestElement>(&self) -> Result<Matrix<T>> {
        self.sums().cast().eval()
    }

    /// The last row and column, where offsets are largest.
    fn last_index(&self) -> (usize, usize) {
        (self.shape.0 - 1, self.shape.1 - 1)
    }

    /// The values of the last row and column.
    fn last_values(&self) -> (i32, i32) {
        ((self.last_index().0 % PERIODS.0) as i32 + 1, (self.last_index().1 % PERIODS.1) as i32 + 1)
    }
}

/// A column of `len` that cycles from 1 to `period`. It is built by doubling on the device, and checked.
fn create_periodic_column(len: usize, period: usize) -> Result<Matrix<i32>> {
    let mut column = Matrix::from_fn(device(), (len.min(period), 1), |row, _| row as i32 + 1)?;
    while column.rows() < len {
        column = column.vconcat(&column.slice(..column.rows().min(len - column.rows()), ..)?)?;
    }
    assert_eq!(
        (column.sum()?, column.get(len - 1, 0)? as usize),
        (sum_periodic_column(len, period), (len - 1) % period + 1)
    );
    Ok(column)
}

/// The sum of a column from [`create_periodic_column`].
fn sum_periodic_column(len: usize, period: usize) -> i64 {
    let triangular_number = |n: usize| n * (n + 1) / 2;
    (len / period * triangular_number(period) + triangular_number(len % period)) as i64
}

fn outer_sum<'a>(column: MatrixView<'a, i32>, row: MatrixView<'a, i32>) -> Expr<'a, i32> {
    column.broadcast((column.rows(), row.cols())).unwrap() + row
}

/// Compares on the device. A failure names the first element that is wrong, and the kernels of `operation`.
#[track_caller]
fn check_on_device<T: TestElement, S: Storage, E: TestElement>(
    label: &str,
    operation: impl FnOnce() -> Result<Matrix<T, S>>,
    expected: Expr<'_, E>,
) {
    let (result, kernels) = warpmat::trace(operation);
    let label = format!("{label}, by {:?}", &kernels[..kernels.len().min(8)]);
    let result = result.expect(&label);
    let is_correct = result.equal(expected.cast::<T>());
    let mismatch_count = result.len() as i64 - is_correct.clone().sum().expect(&label);
    if mismatch_count != 0 {
        let (row, col) = is_correct.argmin().unwrap();
        panic!(
            "{label}: {mismatch_count} of {:?} are wrong, and ({row}, {col}) is {:?}",
            result.shape(),
            result.get(row, col)
        );
    }
}

fn check_elementwise<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (mut a, sums, (row, col)) = (fixture.create_matrix::<T>()?, fixture.sums(), fixture.last_index());
    assert_eq!(a.get(row, col)?.casts().0, fixture.last_values().0 + fixture.last_values().1);
    check_on_device("add", || (&a + &a).eval(), &sums * 2);
    check_on_device("fused", || (&a * &a - &a).eval(), &sums * (&sums - 1));
    check_on_device("cast", || a.cast::<f32>().eval(), sums.clone());
    check_on_device(
        "transposed",
        || (a.t() + T::ONE).eval(),
        outer_sum(fixture.col_values.t(), fixture.row_values.t()) + 1,
    );
    check_on_device("update", || a.update(|a| a * T::from(3)).map(|()| a.view()), &sums * 3);
    check_on_device("fill", || a.fill(T::ONE).map(|()| a.view()), Expr::scalar(1));
    drop(a);

    let size = row.min(col) + 1;
    let identity = Matrix::<T>::identity(device(), size)?;
    assert_eq!((identity.cast::<i32>().sum()?, identity.get(size - 1, size - 1)?), (size as i64, T::ONE));
    Ok(())
}

fn check_reductions<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (mut a, (rows, cols), last_index) = (fixture.create_matrix::<T>()?, fixture.shape, fixture.last_index());
    let totals = (sum_periodic_column(rows, PERIODS.0), sum_periodic_column(cols, PERIODS.1));
    assert_eq!(a.sum()?.to_string(), (totals.0 * cols as i64 + totals.1 * rows as i64).to_string());
    for (axis, line_values, len, total) in
        [(Axis(0), &fixture.col_values, rows, totals.0), (Axis(1), &fixture.row_values, cols, totals.1)]
    {
        check_on_device("min_axis", || a.min_axis(axis), line_values + 1);
        check_on_device(
            "sum_axis",
            || a.cast::<f64>().sum_axis(axis),
            line_values.cast::<f64>() * len as f64 + total as f64,
        );
    }

    // The last row and column become the maximum of each line, and their intersection the global maximum.
    a.row_mut(last_index.0)?.update(|row| row + T::from(1000))?;
    a.col_mut(last_index.1)?.update(|col| col + T::from(1000))?;
    assert_eq!((a.argmax()?, a.t().argmax()?), (last_index, (last_index.1, last_index.0)));
    check_on_device("argmax along axis 0", || a.argmax_axis(Axis(0)), Expr::scalar(last_index.0 as i32));
    check_on_device("argmax along axis 1", || a.argmax_axis(Axis(1)), Expr::scalar(last_index.1 as i32));
    assert_eq!(matches!(a.argmax_axis(Axis::BOTH), Err(Error::Overflow { .. })), a.len() > MAX_SIDE);
    Ok(())
}

fn check_geometry<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (a, (rows, cols)) = (fixture.create_matrix::<T>()?, fixture.shape);
    let order = |reversed| Slice::from(..).step_by(if reversed { -1 } else { 1 });
    for GeometryCase { name, call, reverses, transposes } in GeometryCase::ALL {
        let (column, row) =
            (fixture.row_values.slice(order(reverses.0), ..)?, fixture.col_values.slice(.., order(reverses.1))?);
        check_on_device(
            name,
            || call(a.view()),
            if transposes { outer_sum(row.t(), column.t()) } else { outer_sum(column, row) },
        );
    }
    check_on_device("try_clone", || a.try_clone(), fixture.sums());
    check_on_device("vconcat", || a.slice(..rows - 1, ..)?.vconcat(&a.row(rows - 1)?), fixture.sums());
    check_on_device("hconcat", || a.slice(.., ..cols / 2)?.hconcat(&a.slice(.., cols / 2..)?), fixture.sums());
    Ok(())
}

/// A filter whose only weight is in its corner shifts the matrix, and so rolls its row and column values.
fn check_filters<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let a = fixture.create_matrix::<T>()?;
    for size in [3, 11] {
        let corner = Matrix::from_fn(device(), (size, size), |y, x| T::from(i16::from(y + x == 0)))?;
        let roll = |column: MatrixView<'_, i32>| {
            let shift = size / 2 % column.rows();
            column.slice(shift.., ..)?.vconcat(&column.slice(..shift, ..)?)
        };
        let (row_values, col_values) = (roll(fixture.row_values.view())?, roll(fixture.col_values.t())?);
        check_on_device("convolve", || a.convolve(&corner, Border::Wrap), outer_sum(row_values.view(), col_values.t()));
    }
    Ok(())
}

fn check_user_kernels<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (a, mut out) = (fixture.create_matrix::<T>()?, Matrix::full(device(), fixture.shape, T::ONE)?);
    // SAFETY: the shapes are equal, and each thread touches its own element.
    unsafe { device().launch(axpy::kernel(), (&mut out, T::from(2), &a)) }?;
    check_on_device("axpy", || Ok(out.view()), fixture.sums() * 2 + 1);

    out.set_shape(a.t().shape())?;
    // SAFETY: the kernel checks its bounds, and every thread reaches its barrier.
    unsafe { device().launch_on(Grid::covering(out.shape(), (TILE, TILE)), transpose::kernel(), (&mut out, &a)) }?;
    check_on_device("transpose", || Ok(out.t()), fixture.sums());
    Ok(())
}

/// Checks elements on the host, with a prime stride, starting from the last one.
fn check_on_host<E: Copy>(fixture: &Fixture, elements: &[E], value: fn(E) -> i32) {
    let (rows, cols) = fixture.shape;
    assert_eq!(elements.len(), rows * cols);
    for index in (0..elements.len()).rev().step_by(1009) {
        let expected = index / cols % PERIODS.0 + index % cols % PERIODS.1 + 2;
        assert_eq!(value(elements[index]), expected as i32, "element {index}");
    }
}

fn check_u8_conversion<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let bytes = fixture.create_matrix::<T>()?.to_u8_vec()?;
    check_on_host(fixture, &bytes, i32::from);
    check_on_device("from_u8_slice", || Matrix::<T>::from_u8_slice(device(), fixture.shape, &bytes), fixture.sums());
    Ok(())
}

fn check_transfers<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let elements = fixture.create_matrix::<T>()?.to_vec()?;
    check_on_host(fixture, &elements, |element| element.casts().0);
    check_on_device("from_slice", || Matrix::from_slice(device(), fixture.shape, &elements), fixture.sums());
    Ok(())
}

/// Of each family, the kernel with the smallest tile, which wastes least on a thin matrix.
fn select_smallest_kernels<T: TestElement>() -> impl Iterator<Item = &'static str> {
    let smallest = ["fma_64x64", "dmma_32x32", "dmma_ring_64x64", "imma_128x256", "wgmma_128x256"];
    smallest.into_iter().filter(|kernel| device().matmul_kernels::<T>().contains(kernel))
}

fn check_large_results<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (column, row) = (fixture.row_values.cast::<T>().eval()?, fixture.col_values.cast::<T>().eval()?);
    for kernel in device().matmul_kernels::<T>() {
        check_on_device(
            kernel,
            || column.matmul_with(&row, kernel),
            fixture.row_values.broadcast(fixture.shape)? * &fixture.col_values,
        );
    }
    Ok(())
}

/// A unit vector picks the last column, or the last row, exactly.
fn check_large_operands<T: TestElement>(fixture: &Fixture) -> Result<()> {
    let (a, (rows, cols)) = (fixture.create_matrix::<T>()?, fixture.shape);
    let create_unit_vector = |shape: Shape| -> Result<_> {
        let mut vector = Matrix::zeros(device(), shape)?;
        vector.set(shape.0 - 1, shape.1 - 1, T::ONE).map(|()| vector)
    };
    let (last_col, last_row) =
        (&fixture.row_values + fixture.last_values().1, &fixture.col_values + fixture.last_values().0);
    check_on_device("matvec", || a.matvec(&create_unit_vector((cols, 1))?), last_col.clone());
    check_on_device(
        "transposed matvec",
        || a.t().matvec(&create_unit_vector((rows, 1))?),
        fixture.col_values.t() + fixture.last_values().0,
    );
    for kernel in select_smallest_kernels::<T>() {
        // These would pad each of 2³¹ terms to a whole tile, and their plan splits K into short panels.
        let supports_k = |k| k < MAX_SIDE || !["imma", "wgmma"].iter().any(|family| kernel.starts_with(family));
        if supports_k(cols) {
            check_on_device(kernel, || a.matmul_with(&create_unit_vector((cols, 1))?, kernel), last_col.clone());
        }
        if supports_k(rows) {
            check_on_device(kernel, || create_unit_vector((1, rows))?.matmul_with(&a, kernel), last_row.clone());
        }
    }
    Ok(())
}
