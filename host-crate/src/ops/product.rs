//! Matrix products.

use crate::plan::{self, KernelSelection};
use crate::{Element, Error, MatmulElement, Matrix, Result, Shape, Storage, StorageMut};

impl<T: MatmulElement, S: Storage> Matrix<T, S> {
    /// The matrix product: (m×k)·(k×n) gives m×n. The operator `*` is element by element instead.
    ///
    /// An `i32` product is exact modulo 2³². A float product is as accurate as a naive loop: each element is within (k
    /// + 2)·u·Σ|a||b| of the true value, where u is 2⁻²⁴ or 2⁻⁵³, barring underflow and overflow. An infinity or a NaN
    /// propagates to exactly the outputs that it would in a naive loop.
    ///
    /// A large `i32` or `f32` product on tensor cores takes scratch memory: 4 or 6 bytes for each element of the
    /// operands, and never more than 2 GiB. Besides that, a view that is transposed, reversed or has a step between its
    /// columns is copied first.
    ///
    /// # Errors
    ///
    /// [`Error::InnerMismatch`] unless `other` has a row for each column of this matrix.
    #[doc(alias = "dot")]
    #[doc = example_on_a!("assert_eq!(a.matmul(&a.t())?.to_vec()?, [14, 32, 32, 77]);")]
    pub fn matmul(&self, other: &Matrix<T, impl Storage>) -> Result<Matrix<T>> {
        self.multiply("matmul", other, self.get_default_selection()?)
    }

    /// [`matmul`](Self::matmul) into an existing matrix.
    #[doc = example_on_a!("let mut out = Matrix::zeros(&dev, (2, 2))?;", "a.matmul_into(&a.t(), &mut out)?;", "assert_eq!(out.to_vec()?, [14, 32, 32, 77]);")]
    pub fn matmul_into(&self, other: &Matrix<T, impl Storage>, out: &mut Matrix<T, impl StorageMut>) -> Result<()> {
        self.multiply_into("matmul_into", other, self.get_default_selection()?, out)
    }

    /// [`matmul`](Self::matmul) by the kernel of this name, rather than the one that is expected to be fastest.
    ///
    /// # Errors
    ///
    /// As `matmul`, and [`Error::NoSuchKernel`] unless it is among
    /// [`Device::matmul_kernels`](crate::Device::matmul_kernels).
    #[doc = example_on_a!("for kernel in dev.matmul_kernels::<i32>() {", "    assert_eq!(a.matmul_with(&a.t(), kernel)?.to_vec()?, [14, 32, 32, 77]);", "}")]
    pub fn matmul_with(&self, other: &Matrix<T, impl Storage>, kernel: &str) -> Result<Matrix<T>> {
        let highest = self.device().get_highest_tier();
        let entry = T::TABLE.iter().find(|entry| entry.name == kernel && entry.tier <= highest);
        let create_error = || Error::NoSuchKernel { name: kernel.into(), known: self.device().matmul_kernels::<T>() };
        self.multiply("matmul_with", other, KernelSelection::Forced(entry.ok_or_else(create_error)?))
    }

    /// The product with a column vector: (m×k)·(k×1) gives m×1, as accurately as [`matmul`](Self::matmul).
    ///
    /// The matrix is never copied, whatever view it is.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless `vector` has one column, and [`Error::InnerMismatch`] unless it has k rows.
    #[doc = example_on_a!("let v = Matrix::from_slice(&dev, (2, 1), &[1, 10])?;", "assert_eq!(a.t().matvec(&v)?.to_vec()?, [41, 52, 63]);")]
    pub fn matvec(&self, vector: &Matrix<T, impl Storage>) -> Result<Matrix<T>> {
        self.check_vector("matvec", vector)?;
        self.multiply("matvec", vector, self.get_default_selection()?)
    }

    /// [`matvec`](Self::matvec) into an existing matrix.
    #[doc = example_on_a!("let mut out = Matrix::zeros(&dev, (2, 1))?;", "a.matvec_into(&a.row(0)?.t(), &mut out)?;", "assert_eq!(out.to_vec()?, [14, 32]);")]
    pub fn matvec_into(&self, vector: &Matrix<T, impl Storage>, out: &mut Matrix<T, impl StorageMut>) -> Result<()> {
        self.check_vector("matvec_into", vector)?;
        self.multiply_into("matvec_into", vector, self.get_default_selection()?, out)
    }

    fn get_default_selection(&self) -> Result<KernelSelection<'static, T>> {
        self.device().tier().map(KernelSelection::Fastest)
    }

    fn check_vector(&self, operation: &'static str, vector: &Matrix<T, impl Storage>) -> Result<()> {
        self.check_operand(operation, vector, vector.cols() == 1, "the vector must have one column")
    }

    fn multiply(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
        selection: KernelSelection<'_, T>,
    ) -> Result<Matrix<T>> {
        let mut out = Matrix::uninitialized(self.device(), operation, self.check_product_shape(operation, other)?)?;
        self.multiply_into(operation, other, selection, &mut out).map(|()| out)
    }

    fn multiply_into(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
        selection: KernelSelection<'_, T>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        out.write_output(self.device(), operation, self.check_product_shape(operation, other)?, |job, out| {
            plan::product(job, out, self.region, other.region, selection)
        })
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    pub(super) fn check_product_shape(
        &self,
        operation: &'static str,
        other: &Matrix<T, impl Storage>,
    ) -> Result<Shape> {
        self.device().check_same(operation, other.device())?;
        if self.cols() != other.rows() {
            return Err(Error::InnerMismatch { operation, left: self.shape(), right: other.shape() });
        }
        Ok((self.rows(), other.cols()))
    }
}
