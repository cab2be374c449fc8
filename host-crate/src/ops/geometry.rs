//! Transposition, flips, rotations and concatenation.

use crate::plan::{self, Region};
use crate::{Axis, Element, Error, Matrix, Result, Storage};

impl<T: Element, S: Storage> Matrix<T, S> {
    /// A new matrix whose rows are the columns of this one. [`t`](Self::t) gives a view instead.
    #[doc = example_on_a!("assert_eq!(a.transpose()?.to_vec()?, [1, 4, 2, 5, 3, 6]);")]
    pub fn transpose(&self) -> Result<Matrix<T>> {
        self.copy_region("transpose", self.region.transposed())
    }

    /// The columns in reverse order, as `np.fliplr`.
    #[doc = example_on_a!("assert_eq!(a.flip_horizontal()?.to_vec()?, [3, 2, 1, 6, 5, 4]);")]
    pub fn flip_horizontal(&self) -> Result<Matrix<T>> {
        self.copy_region("flip_horizontal", self.region.cols_reversed())
    }

    /// The rows in reverse order, as `np.flipud`.
    #[doc = example_on_a!("assert_eq!(a.flip_vertical()?.to_vec()?, [4, 5, 6, 1, 2, 3]);")]
    pub fn flip_vertical(&self) -> Result<Matrix<T>> {
        self.copy_region("flip_vertical", self.region.rows_reversed())
    }

    /// Rotates by 90° counter-clockwise, with row 0 on top, as `np.rot90`.
    #[doc = example_on_a!("assert_eq!(a.rotate90()?.to_vec()?, [3, 6, 2, 5, 1, 4]);")]
    pub fn rotate90(&self) -> Result<Matrix<T>> {
        self.copy_region("rotate90", self.region.cols_reversed().transposed())
    }

    /// Rotates by 180°.
    #[doc = example_on_a!("assert_eq!(a.rotate180()?.to_vec()?, [6, 5, 4, 3, 2, 1]);")]
    pub fn rotate180(&self) -> Result<Matrix<T>> {
        self.copy_region("rotate180", self.region.rows_reversed().cols_reversed())
    }

    /// Rotates by 270° counter-clockwise, which is 90° clockwise.
    #[doc = example_on_a!("assert_eq!(a.rotate270()?.to_vec()?, [4, 1, 5, 2, 6, 3]);")]
    pub fn rotate270(&self) -> Result<Matrix<T>> {
        self.copy_region("rotate270", self.region.rows_reversed().transposed())
    }

    /// This matrix with `right` to the right of it, as `np.hstack`.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless both have the same number of rows.
    #[doc = example_on_a!("assert_eq!(a.hconcat(&a.col(0)?)?.to_vec()?, [1, 2, 3, 1, 4, 5, 6, 4]);")]
    pub fn hconcat(&self, right: &Matrix<T, impl Storage>) -> Result<Matrix<T>> {
        concatenate_parts("hconcat", Axis(1), &[self.view(), right.view()])
    }

    /// This matrix with `below` below it, as `np.vstack`.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`] unless both have the same number of columns.
    #[doc = example_on_a!("assert_eq!(a.vconcat(&a.row(0)?)?.to_vec()?, [1, 2, 3, 4, 5, 6, 1, 2, 3]);")]
    pub fn vconcat(&self, below: &Matrix<T, impl Storage>) -> Result<Matrix<T>> {
        concatenate_parts("vconcat", Axis(0), &[self.view(), below.view()])
    }

    /// Copies `region`, which lies within this matrix, to a new matrix.
    pub(crate) fn copy_region(&self, operation: &'static str, region: Region<T>) -> Result<Matrix<T>> {
        Matrix::build(self.device(), operation, region.shape, |job, out| plan::copy(job, out.into(), region))
    }
}

/// Concatenates any number of matrices or views: vertically along `Axis(0)`, and horizontally along `Axis(1)`.
///
/// # Errors
///
/// [`Error::ShapeMismatch`] unless their other dimensions are equal, [`Error::NoMatrix`] if there are none, and
/// [`Error::NoSuchAxis`].
#[doc = example_on_a!(
    "let shuffled = concatenate(Axis(1), &[a.col(2)?, a.col(0)?, a.col(1)?])?;",
    "assert_eq!(shuffled.to_vec()?, [3, 1, 2, 6, 4, 5]);",
)]
pub fn concatenate<T: Element>(axis: Axis, parts: &[Matrix<T, impl Storage>]) -> Result<Matrix<T>> {
    concatenate_parts("concatenate", axis, parts)
}

fn concatenate_parts<T: Element>(
    operation: &'static str,
    axis: Axis,
    parts: &[Matrix<T, impl Storage>],
) -> Result<Matrix<T>> {
    // Horizontal concatenation is vertical concatenation with everything transposed.
    let orient = |region: Region<T>| if axis == Axis(1) { region.transposed() } else { region };
    let rule = match axis {
        Axis(0) => "the numbers of columns must be equal",
        Axis(1) => "the numbers of rows must be equal",
        _ => return Err(Error::NoSuchAxis { operation, axis }),
    };
    let first = parts.first().ok_or(Error::NoMatrix { operation })?;
    let mut combined = Region::new(0, (0, orient(first.region).shape.1), (0, 0));
    for part in parts {
        first.check_operand(operation, part, orient(part.region).shape.1 == combined.shape.1, rule)?;
        combined.shape.0 = combined.shape.0.saturating_add(orient(part.region).shape.0);
    }
    Matrix::build(first.device(), operation, orient(combined).shape, |job, out| {
        plan::concatenate(job, out, parts.iter().map(|part| part.region), axis == Axis(0))
    })
}
