//! Arrays of `ndarray`.

use ndarray::{Array2, ArrayRef2};

use crate::{Device, Element, Matrix, Result, Storage};

impl<T: Element> Matrix<T> {
    /// Copies an array, or a view of one, of any layout. Needs the `ndarray` feature.
    #[doc = example!(
        "let array = ndarray::array![[1, 2], [3, 4]];",
        "assert_eq!(Matrix::from_ndarray(&dev, &array.t())?.to_vec()?, [1, 3, 2, 4]);",
    )]
    pub fn from_ndarray(device: &Device, array: &ArrayRef2<T>) -> Result<Self> {
        let (rows, cols) = array.dim();
        match (array.as_slice(), array.t().as_slice()) {
            (Some(elements), _) => Self::from_slice(device, (rows, cols), elements),
            (None, Some(elements)) => Self::from_slice(device, (cols, rows), elements)?.transpose(),
            (None, None) => Self::from_fn(device, (rows, cols), |row, col| array[(row, col)]),
        }
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// Waits for the matrix, and copies it into an array of the standard layout. Needs the `ndarray` feature.
    #[doc = example_on_a!("assert_eq!(a.to_ndarray()?, ndarray::array![[1, 2, 3], [4, 5, 6]]);")]
    pub fn to_ndarray(&self) -> Result<Array2<T>> {
        Ok(Array2::from_shape_vec(self.shape(), self.to_vec()?).expect("there is an element for each position"))
    }
}
