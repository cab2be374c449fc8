//! Conversions for the matrices of `nalgebra`, which are column-major.

use nalgebra::{DMatrix, Dim, RawStorage};

use crate::{Device, Element, Matrix, Result, Storage};

impl<T: Element> Matrix<T> {
    /// Copies a matrix, a vector or a view, of any size and layout. Needs the `nalgebra` feature.
    #[doc = example!(
        "let m = nalgebra::Matrix2::new(1, 2, 3, 4);",
        "assert_eq!(Matrix::from_nalgebra(&dev, &m)?.to_vec()?, [1, 2, 3, 4]);",
    )]
    pub fn from_nalgebra<R: Dim, C: Dim>(
        device: &Device,
        matrix: &nalgebra::Matrix<T, R, C, impl RawStorage<T, R, C>>,
    ) -> Result<Self> {
        let (rows, cols) = matrix.shape();
        let transposed = if matrix.strides() == (1, rows) && !matrix.is_empty() {
            // SAFETY: with these strides the elements are contiguous, and `matrix` borrows them.
            let elements = unsafe { std::slice::from_raw_parts(matrix.as_ptr(), rows * cols) };
            Self::from_slice(device, (cols, rows), elements)
        } else {
            Self::from_fn(device, (cols, rows), |col, row| matrix[(row, col)])
        };
        transposed?.transpose()
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// Waits for the matrix, and copies it into one of `nalgebra`. Needs the `nalgebra` feature.
    #[doc = example_on_a!("assert_eq!(a.to_nalgebra()?, nalgebra::Matrix2x3::new(1, 2, 3, 4, 5, 6));")]
    pub fn to_nalgebra(&self) -> Result<DMatrix<T>> {
        Ok(DMatrix::from_vec(self.rows(), self.cols(), self.t().to_vec()?))
    }
}
