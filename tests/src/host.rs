//! A matrix on the host, with a reference check for each operation.

use fastrand::Rng;
use warpmat::{Border, Matrix, MatrixView, Shape, Storage};

use crate::{GeometryCase, Layout, PaddedMatrix, TestElement, TestValue, device, run_and_download};

/// A row-major matrix in a `Vec`.
#[derive(Clone, Debug)]
pub struct HostMatrix<T> {
    /// Rows and columns.
    pub shape: Shape,
    /// In row-major order.
    pub elements: Vec<T>,
    /// The layout in which the `check_*` methods upload it.
    pub layout: Layout,
}

impl<T: TestValue> HostMatrix<T> {
    /// The matrix whose elements `element` gives, by row and column.
    pub fn from_fn(shape: Shape, mut element: impl FnMut(usize, usize) -> T) -> Self {
        Self {
            shape,
            elements: (0..shape.0 * shape.1).map(|i| element(i / shape.1, i % shape.1)).collect(),
            layout: Layout::CONTIGUOUS,
        }
    }

    /// Random elements, the same for each `seed`.
    pub fn random(shape: Shape, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self::from_fn(shape, |_, _| T::random(&mut rng))
    }

    /// A copy on the device under test.
    pub fn upload(&self) -> Matrix<T> {
        Matrix::from_slice(device(), self.shape, &self.elements).unwrap()
    }

    /// The same elements, which the `check_*` methods will upload in `layout`.
    #[must_use]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// A copy on the device under test, in its layout.
    pub fn upload_padded(&self) -> PaddedMatrix<T> {
        PaddedMatrix::new(device(), self)
    }

    /// A copy of `matrix`.
    pub fn download(matrix: &Matrix<T, impl Storage>) -> Self {
        Self { shape: matrix.shape(), elements: matrix.to_vec().unwrap(), layout: Layout::CONTIGUOUS }
    }

    /// One element.
    pub fn at(&self, row: usize, col: usize) -> T {
        self.elements[row * self.shape.1 + col]
    }

    /// Asserts that `is_correct` holds for every element, given its row, column and value.
    #[track_caller]
    pub fn assert_each(&self, label: &str, is_correct: impl Fn(usize, usize, T) -> bool) {
        for (index, &value) in self.elements.iter().enumerate() {
            let (row, col) = (index / self.shape.1, index % self.shape.1);
            assert!(is_correct(row, col, value), "{label}: ({row}, {col}) of {:?} is {value:?}", self.shape);
        }
    }

    /// Asserts that the shapes and the bits are equal.
    #[track_caller]
    pub fn assert_bits_eq(&self, label: &str, expected: &Self) {
        assert_eq!(self.shape, expected.shape, "{label}");
        self.assert_each(label, |row, col, value| value.bits_eq(expected.at(row, col)));
    }

    /// Checks `+ - * /` with `other`, which has no zeros if it holds integers.
    pub fn check_arithmetic(&self, other: &Self) {
        let (a, b) = (self.upload_padded(), other.upload_padded());
        let (a, b) = (a.view(), b.view());
        for (expr, operator) in [a + b, a - b, a * b, a / b].into_iter().zip(T::OPERATORS) {
            let is_correct = |row, col, value: T| value.bits_eq(operator(self.at(row, col), other.at(row, col)));
            run_and_download(self.shape, || expr.eval()).assert_each("arithmetic", is_correct);
        }
    }

    /// Checks the transpose, the flips and the rotations.
    pub fn check_geometry(&self) {
        let padded = self.upload_padded();
        for case in GeometryCase::ALL {
            let expected = case.compute_reference(self);
            run_and_download(expected.shape, || (case.call)(padded.view())).assert_bits_eq(case.name, &expected);
        }
    }

    /// Checks concatenation with `extra` more columns, and `extra` more rows.
    pub fn check_concatenation(&self, extra: usize) {
        let (m, (rows, cols)) = (self.upload_padded(), self.shape);
        let (right, below) = (Self::random((rows, extra), 91), Self::random((extra, cols), 92));
        let (right_m, below_m) = (right.upload(), below.upload());
        run_and_download((rows, cols + extra), || m.view().hconcat(&right_m)).assert_each("hconcat", |y, x, value| {
            value.bits_eq(if x < cols { self.at(y, x) } else { right.at(y, x - cols) })
        });
        run_and_download((rows + extra, cols), || m.view().vconcat(&below_m)).assert_each("vconcat", |y, x, value| {
            value.bits_eq(if y < rows { self.at(y, x) } else { below.at(y - rows, x) })
        });
    }

    /// The element at (`row`, `col`). `border` resolves an out-of-bounds position.
    pub fn get_with_border(&self, row: i64, col: i64, border: Border) -> T {
        let (rows, cols) = (self.shape.0 as i64, self.shape.1 as i64);
        let (row, col) = match border {
            _ if (0..rows).contains(&row) && (0..cols).contains(&col) => (row, col),
            Border::Zero => return T::ZERO,
            Border::Clamp => (row.clamp(0, rows - 1), col.clamp(0, cols - 1)),
            Border::Wrap => (row.rem_euclid(rows), col.rem_euclid(cols)),
            Border::Reflect => (reflect_index(row, rows, 1), reflect_index(col, cols, 1)),
            Border::Mirror => (reflect_index(row, rows, 0), reflect_index(col, cols, 0)),
            _ => unimplemented!("{border:?}"),
        };
        self.at(row as usize, col as usize)
    }

    /// The element that each tap of a filter of `shape` multiplies for the result at (`row`, `col`), in the taps'
    /// row-major order. `direction` is 1 for a correlation, and −1 for a convolution.
    pub fn iterate_window(
        &self,
        (row, col): Shape,
        shape: Shape,
        direction: i64,
        border: Border,
    ) -> impl Iterator<Item = T> {
        let locate =
            move |index: usize, tap: usize, len: usize| index as i64 + direction * (tap as i64 - len as i64 / 2);
        (0..shape.0 * shape.1).map(move |tap| {
            self.get_with_border(locate(row, tap / shape.1, shape.0), locate(col, tap % shape.1, shape.1), border)
        })
    }
}

impl<T: TestElement> HostMatrix<T> {
    /// A matrix from rows of integer literals.
    pub fn from_rows<const COLS: usize>(rows: &[[i16; COLS]]) -> Self {
        Self::from_fn((rows.len(), COLS), |row, col| rows[row][col].into())
    }

    /// Checks the sum.
    pub fn check_sum(&self) {
        let total = self.upload_padded().view().sum().unwrap();
        assert!(T::is_sum(total, &self.elements), "the sum of {:?} is {total}", self.shape);
    }

    /// Checks the product with `other`, through `matvec` if that is a column.
    pub fn check_product(&self, other: &Self) {
        self.check_product_with(other, "product", |a, b| if b.cols() == 1 { a.matvec(&b) } else { a.matmul(&b) });
    }

    /// Checks the product with `other` computed by the matmul kernel named `kernel`.
    pub fn check_kernel(&self, other: &Self, kernel: &str) {
        self.check_product_with(other, kernel, |a, b| a.matmul_with(&b, kernel));
    }

    fn check_product_with(
        &self,
        other: &Self,
        label: &str,
        product: impl Fn(MatrixView<'_, T>, MatrixView<'_, T>) -> warpmat::Result<Matrix<T>>,
    ) {
        let (a, b) = (self.upload_padded(), other.upload_padded());
        run_and_download((self.shape.0, other.shape.1), || product(a.view(), b.view()))
            .assert_product(label, self, other);
    }

    /// Asserts that this is the product of `a` and `b`.
    #[track_caller]
    pub fn assert_product(&self, label: &str, a: &Self, b: &Self) {
        let inner = a.shape.1;
        self.assert_each(&format!("{label} over {inner}, of {:?} and {:?}", a.layout, b.layout), |y, x, value| {
            value.is_dot_of((0..inner).map(|k| (a.at(y, k), b.at(k, x))))
        });
    }

    /// Checks correlation and convolution with `filter`.
    pub fn check_filter(&self, filter: &Self, border: Border) {
        let (m, f) = (self.upload_padded(), filter.upload_padded());
        let (m, f) = (m.view(), f.view());
        run_and_download(self.shape, || m.correlate(&f, border)).assert_filtered(self, filter, 1, border);
        run_and_download(self.shape, || m.convolve(&f, border)).assert_filtered(self, filter, -1, border);
    }

    /// Asserts that this is `input` correlated with `filter` if `direction` is 1, and convolved if it is −1.
    #[track_caller]
    pub fn assert_filtered(&self, input: &Self, filter: &Self, direction: i64, border: Border) {
        self.assert_each(&format!("{:?} filter, direction {direction}, {border:?}", filter.shape), |y, x, value| {
            let window = input.iterate_window((y, x), filter.shape, direction, border);
            value.is_dot_of(filter.elements.iter().copied().zip(window))
        });
    }
}

/// Reflects `index` at both edges until it is in `0..len`. `repeat` is 1 if the edge element is duplicated.
fn reflect_index(mut index: i64, len: i64, repeat: i64) -> i64 {
    while len > 1 && !(0..len).contains(&index) {
        index = if index < 0 { -index - repeat } else { 2 * (len - 1) + repeat - index };
    }
    index.clamp(0, len - 1)
}
