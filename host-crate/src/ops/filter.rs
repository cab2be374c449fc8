//! Correlation and convolution.

use crate::job::Job;
use crate::plan::{self, Region};
use crate::{Border, Element, Error, Matrix, Result, Storage, StorageMut};

impl<T: Element, S: Storage> Matrix<T, S> {
    /// Slides `filter` over the matrix, as `scipy.ndimage.correlate`. **CUDA and deep-learning libraries call this
    /// convolution.**
    ///
    /// The result has this matrix's shape, and with halves rounded down,
    /// `out[y][x] = Σ filter[i][j] · self[y + i − fh/2][x + j − fw/2]`. `border` says what lies beyond the edges, which
    /// for a view are its own. The filter may have any shape: non-square, even-sized, or larger than the matrix.
    ///
    /// It is as accurate as [`matmul`](Self::matmul), with k the number of taps. A tap of zero still multiplies, so it
    /// turns an infinity into a NaN (SciPy skips such taps).
    ///
    /// A matrix of `u8`, `f16` or `bf16` takes an `f32` filter. The sums are `f32`, and are rounded once. A `u8` result
    /// saturates, and its ties round up.
    ///
    /// # Errors
    ///
    /// [`Error::EmptyFilter`] if the filter has no elements, and [`Error::ShapeMismatch`] if it has 2³⁴ or more.
    #[doc = example_on_a!(
        "let filter = Matrix::from_slice(&dev, (1, 2), &[1, 10])?;",
        "assert_eq!(a.correlate(&filter, Border::Zero)?.to_vec()?, [10, 21, 32, 40, 54, 65]);",
    )]
    pub fn correlate(&self, filter: &Matrix<T::Weight, impl Storage>, border: Border) -> Result<Matrix<T>> {
        self.run_into_new_matrix("correlate", self.prepare_filter("correlate", filter, false, border)?)
    }

    /// [`correlate`](Self::correlate) into an existing matrix.
    #[doc = example_on_a!(
        "let mut out = Matrix::zeros(&dev, a.shape())?;",
        "a.correlate_into(&Matrix::full(&dev, (1, 3), 1)?, Border::Mirror, &mut out)?;",
        "assert_eq!(out.to_vec()?, [5, 6, 7, 14, 15, 16]);",
    )]
    pub fn correlate_into(
        &self,
        filter: &Matrix<T::Weight, impl Storage>,
        border: Border,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        out.write_output(
            self.device(),
            "correlate_into",
            self.shape(),
            self.prepare_filter("correlate_into", filter, false, border)?,
        )
    }

    /// Convolution in the mathematical sense, as `scipy.ndimage.convolve`. **What CUDA and deep-learning libraries call
    /// convolution is [`correlate`](Self::correlate).**
    ///
    /// It differs from that only in flipping the filter:
    /// `out[y][x] = Σ filter[i][j] · self[y − i + fh/2][x − j + fw/2]`.
    #[doc = example_on_a!(
        "let filter = Matrix::from_slice(&dev, (1, 2), &[1, 10])?;",
        "assert_eq!(a.convolve(&filter, Border::Zero)?.to_vec()?, [12, 23, 30, 45, 56, 60]);",
    )]
    pub fn convolve(&self, filter: &Matrix<T::Weight, impl Storage>, border: Border) -> Result<Matrix<T>> {
        self.run_into_new_matrix("convolve", self.prepare_filter("convolve", filter, true, border)?)
    }

    /// [`convolve`](Self::convolve) into an existing matrix.
    #[doc = example_on_a!(
        "let mut out = Matrix::zeros(&dev, a.shape())?;",
        "a.convolve_into(&Matrix::full(&dev, (1, 3), 1)?, Border::Reflect, &mut out)?;",
        "assert_eq!(out.to_vec()?, [4, 6, 8, 13, 15, 17]);",
    )]
    pub fn convolve_into(
        &self,
        filter: &Matrix<T::Weight, impl Storage>,
        border: Border,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        out.write_output(
            self.device(),
            "convolve_into",
            self.shape(),
            self.prepare_filter("convolve_into", filter, true, border)?,
        )
    }

    /// Correlates each column with `down`, and then each row with `across`. Either may be a row vector or a column
    /// vector.
    ///
    /// Up to rounding, that is [`correlate`](Self::correlate) with their outer product, at h + w multiplications per
    /// element instead of h·w. It takes two passes, and a scratch matrix of the filter's type, so on a GPU it is faster
    /// for filters of about 11×11 and larger.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless both are vectors, and [`Error::EmptyFilter`].
    #[doc = example_on_a!(
        "let ones = Matrix::full(&dev, (1, 3), 1)?;",
        "assert_eq!(a.correlate_separable(&ones, &ones, Border::Zero)?.to_vec()?, [12, 21, 16, 12, 21, 16]);",
    )]
    pub fn correlate_separable(
        &self,
        down: &Matrix<T::Weight, impl Storage>,
        across: &Matrix<T::Weight, impl Storage>,
        border: Border,
    ) -> Result<Matrix<T>> {
        self.run_into_new_matrix(
            "correlate_separable",
            self.prepare_separable_filter("correlate_separable", down, across, border)?,
        )
    }

    /// [`correlate_separable`](Self::correlate_separable) into an existing matrix.
    #[doc = example_on_a!(
        "let (ones, mut out) = (Matrix::full(&dev, (1, 3), 1)?, Matrix::zeros(&dev, a.shape())?);",
        "a.correlate_separable_into(&ones, &ones, Border::Zero, &mut out)?;",
        "assert_eq!(out.to_vec()?, [12, 21, 16, 12, 21, 16]);",
    )]
    pub fn correlate_separable_into(
        &self,
        down: &Matrix<T::Weight, impl Storage>,
        across: &Matrix<T::Weight, impl Storage>,
        border: Border,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        let operation = "correlate_separable_into";
        out.write_output(
            self.device(),
            operation,
            self.shape(),
            self.prepare_separable_filter(operation, down, across, border)?,
        )
    }

    fn run_into_new_matrix(&self, operation: &'static str, write: impl PreparedFilter<T>) -> Result<Matrix<T>> {
        Matrix::build(self.device(), operation, self.shape(), |job, out| write(job, out.into()))
    }

    fn prepare_filter(
        &self,
        operation: &'static str,
        filter: &Matrix<T::Weight, impl Storage>,
        is_flipped: bool,
        border: Border,
    ) -> Result<impl PreparedFilter<T>> {
        let weights = self.check_weights(operation, filter)?;
        Ok(move |job: &mut Job<'_>, out| plan::filter(job, out, self.region, (weights, is_flipped), border))
    }

    fn prepare_separable_filter(
        &self,
        operation: &'static str,
        down: &Matrix<T::Weight, impl Storage>,
        across: &Matrix<T::Weight, impl Storage>,
        border: Border,
    ) -> Result<impl PreparedFilter<T>> {
        let to_column = |weights: Region<T::Weight>| match weights.shape {
            (_, 1) => Ok(weights),
            (1, _) => Ok(weights.transposed()),
            right => {
                let rule = "a separable filter must be one row or one column";
                Err(Error::ShapeMismatch { operation, left: self.shape(), right, rule })
            }
        };
        let pair = [
            to_column(self.check_weights(operation, down)?)?,
            to_column(self.check_weights(operation, across)?)?.transposed(),
        ];
        Ok(move |job: &mut Job<'_>, out| plan::filter_separably(job, out, self.region, pair, border))
    }

    fn check_weights(
        &self,
        operation: &'static str,
        filter: &Matrix<T::Weight, impl Storage>,
    ) -> Result<Region<T::Weight>> {
        // The kernel indexes a filter's patches with 31 bits.
        self.check_operand(operation, filter, filter.len() < 1 << 34, "a filter must have fewer than 2³⁴ taps")?;
        if filter.is_empty() { Err(Error::EmptyFilter { operation, shape: filter.shape() }) } else { Ok(filter.region) }
    }
}

/// A validated filter operation, which takes its output as an argument.
trait PreparedFilter<T>: FnOnce(&mut Job<'_>, Region<T>) -> Result<()> {}

impl<T, F: FnOnce(&mut Job<'_>, Region<T>) -> Result<()>> PreparedFilter<T> for F {}
