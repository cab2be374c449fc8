//! Semiring products: a user's, the tropical product, and pairwise distances.

use warpmat_kernels::custom::body::Compiled;
use warpmat_kernels::custom::semiring_kernels::PartialProducts;
use warpmat_kernels::gemm::problem::Problem;
use warpmat_kernels::semirings::{Euclidean, Manhattan, MinPlus, MinPlusSm80};
use warpmat_simt::DType;
use warpmat_simt::math::Real;

use crate::plan::custom::multiply;
use crate::{Element, MatmulElement, Matrix, Result, Shape, Storage, StorageMut, Tier};

/// A distance between two points, as in SciPy's `cdist`.
#[doc = example!(
    "let (x, y) = (Matrix::zeros(&dev, (1, 2))?, Matrix::from_slice(&dev, (1, 2), &[3.0, -4.0])?);",
    "assert_eq!(x.cdist(&y, Metric::Manhattan)?.to_vec()?, [7.0]);",
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// Σ(x − y)²: `sqeuclidean`.
    SquaredEuclidean,
    /// √Σ(x − y)²: `euclidean`.
    Euclidean,
    /// Σ|x − y|: `cityblock`.
    Manhattan,
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// The product (m×k)·(k×n) in a [`#[semiring]`](warpmat_kernels::custom::semiring) of your own.
    ///
    /// ```
    /// use warpmat::{Device, Matrix};
    /// use warpmat_kernels::custom::{Semiring, semiring};
    /// use warpmat_simt::Param;
    ///
    /// #[derive(Clone, Copy, Param)]
    /// #[repr(C)]
    /// struct WidestPath;
    ///
    /// #[semiring]
    /// impl Semiring<i32> for WidestPath {
    ///     fn identity(self) -> i32 { 0 }
    ///     fn add(self, left: i32, right: i32) -> i32 { left.max(right) }
    ///     fn multiply(self, a: i32, b: i32) -> i32 { a.min(b) }
    /// }
    ///
    /// let capacities = Matrix::from_slice(&Device::emulator(), (2, 2), &[1, 5, 3, 2])?;
    /// assert_eq!(capacities.matmul_semiring(&capacities, WidestPath)?.to_vec()?, [3, 2, 2, 3]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    ///
    /// A view that is transposed, reversed or has a step between its columns is copied first.
    ///
    /// # Errors
    ///
    /// As [`matmul`](Self::matmul) and as [`map`](crate::map).
    pub fn matmul_semiring<Op>(&self, other: &Matrix<T, impl Storage>, semiring: Op) -> Result<Matrix<T>>
    where
        Op: Compiled<Problem<T>, T> + Compiled<PartialProducts<T>, T>,
    {
        const OPERATION: &str = "matmul_semiring";
        let shape = self.check_product_shape(OPERATION, other)?;
        self.build_result(OPERATION, shape, |out| self.multiply_in_semiring(OPERATION, other, semiring, out))
    }

    /// [`matmul_semiring`](Self::matmul_semiring) into an existing matrix.
    pub fn matmul_semiring_into<Op>(
        &self,
        other: &Matrix<T, impl Storage>,
        semiring: Op,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()>
    where
        Op: Compiled<Problem<T>, T> + Compiled<PartialProducts<T>, T>,
    {
        self.multiply_in_semiring("matmul_semiring_into", other, semiring, out)
    }

    fn multiply_in_semiring<Op: Compiled<Problem<T>, T> + Compiled<PartialProducts<T>, T>>(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
        semiring: Op,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        out.write_output(self.device(), operation, self.check_product_shape(operation, other)?, |job, out| {
            multiply(job, semiring, out, (self.region, other.region))
        })
    }

    fn build_result(
        &self,
        operation: &'static str,
        shape: Shape,
        write: impl FnOnce(&mut Matrix<T>) -> Result<()>,
    ) -> Result<Matrix<T>> {
        let mut out = Matrix::uninitialized(self.device(), operation, shape)?;
        write(&mut out).map(|()| out)
    }
}

impl<T: MatmulElement, S: Storage> Matrix<T, S> {
    /// The min-plus, or tropical, product: each result is the least `a[row][k] + b[k][col]`.
    ///
    /// A NaN propagates. With no terms the result is infinity, or `i32::MAX`. An `i32` sum wraps, so mark a missing edge
    /// with a value under 2³⁰.
    ///
    /// # Errors
    ///
    /// As [`matmul`](Self::matmul).
    #[doc = example!(
        "let edges = Matrix::from_slice(&dev, (3, 3), &[0, 1, 9, 9, 0, 2, 9, 9, 0])?;",
        "assert_eq!(edges.matmul_min_plus(&edges)?.row(0)?.to_vec()?, [0, 1, 3]);",
    )]
    pub fn matmul_min_plus(&self, other: &Matrix<T, impl Storage>) -> Result<Matrix<T>> {
        const OPERATION: &str = "matmul_min_plus";
        self.build_result(OPERATION, self.check_product_shape(OPERATION, other)?, |out| {
            self.multiply_min_plus(OPERATION, other, out)
        })
    }

    /// [`matmul_min_plus`](Self::matmul_min_plus) into an existing matrix.
    #[doc = example_on_a!("let mut out = Matrix::zeros(&dev, (2, 2))?;", "a.matmul_min_plus_into(&a.t(), &mut out)?;", "assert_eq!(out.to_vec()?, [2, 5, 5, 8]);")]
    pub fn matmul_min_plus_into(
        &self,
        other: &Matrix<T, impl Storage>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        self.multiply_min_plus("matmul_min_plus_into", other, out)
    }

    fn multiply_min_plus(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        if T::DTYPE != DType::F32 || self.device().tier()? < Tier::Portable {
            return self.multiply_in_semiring(operation, other, MinPlus, out);
        }
        out.write_output(self.device(), operation, self.check_product_shape(operation, other)?, |job, out| {
            multiply::<f32, _>(
                job,
                MinPlusSm80,
                out.reinterpret(),
                (self.region.reinterpret(), other.region.reinterpret()),
            )
        })
    }
}

impl<T: Element + Real, S: Storage> Matrix<T, S> {
    /// The distance from each row of this m×k matrix to each row of the n×k `other`, as an m×n matrix of `f32` or `f64`.
    ///
    /// It is computed from differences, so nearby points keep their precision: each result is within (k + 3)·u of the
    /// true one, relatively, barring overflow and underflow of the squares. It takes scratch memory for a copy of
    /// `other`.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`](crate::Error::ShapeMismatch) unless both have the same number of columns.
    #[doc = example!(
        "let points = Matrix::from_slice(&dev, (2, 2), &[0.0, 0.0, 3.0, 4.0])?;",
        "assert_eq!(points.cdist(&points, Metric::Euclidean)?.to_vec()?, [0.0, 5.0, 5.0, 0.0]);",
    )]
    pub fn cdist(&self, other: &Matrix<T, impl Storage>, metric: Metric) -> Result<Matrix<T>> {
        self.build_result("cdist", self.check_points("cdist", other)?, |out| {
            self.write_distances("cdist", other, metric, out)
        })
    }

    /// [`cdist`](Self::cdist) into an existing matrix.
    #[doc = example!(
        "let (x, mut out) = (Matrix::from_slice(&dev, (2, 1), &[1.0, 4.0])?, Matrix::zeros(&dev, (2, 2))?);",
        "x.cdist_into(&x, Metric::SquaredEuclidean, &mut out)?;",
        "assert_eq!(out.to_vec()?, [0.0, 9.0, 9.0, 0.0]);",
    )]
    pub fn cdist_into(
        &self,
        other: &Matrix<T, impl Storage>,
        metric: Metric,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        self.check_points("cdist_into", other)?;
        self.write_distances("cdist_into", other, metric, out)
    }

    /// The shape of the distances.
    fn check_points(&self, operation: &'static str, other: &Matrix<T, impl Storage>) -> Result<Shape> {
        self.check_operand(operation, other, self.cols() == other.cols(), "the points must have equally many columns")?;
        Ok((self.rows(), other.rows()))
    }

    fn write_distances(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
        metric: Metric,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        let is_squared = metric == Metric::SquaredEuclidean;
        match metric {
            Metric::Manhattan => self.multiply_in_semiring(operation, &other.t(), Manhattan, out),
            _ => self.multiply_in_semiring(operation, &other.t(), Euclidean { is_squared }, out),
        }
    }
}
