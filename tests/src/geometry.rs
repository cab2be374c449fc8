//! The transpose, the flips and the rotations, each with its reference implementation.

use warpmat::{Matrix, MatrixView, Result};

use crate::{HostMatrix, TestValue};

/// An operation that reverses some axes of a matrix, and then may transpose it.
pub struct GeometryCase<T> {
    /// The method's name.
    pub name: &'static str,
    /// The method.
    pub call: Call<T>,
    /// Whether it reverses the order of the rows, and that of the columns.
    pub reverses: (bool, bool),
    /// Whether it then transposes.
    pub transposes: bool,
}

type Call<T> = fn(MatrixView<'_, T>) -> Result<Matrix<T>>;

impl<T: TestValue> GeometryCase<T> {
    /// Every such operation in warpmat.
    pub const ALL: [Self; 6] = [
        Self { name: "transpose", call: |m| m.transpose(), reverses: (false, false), transposes: true },
        Self { name: "flip_horizontal", call: |m| m.flip_horizontal(), reverses: (false, true), transposes: false },
        Self { name: "flip_vertical", call: |m| m.flip_vertical(), reverses: (true, false), transposes: false },
        Self { name: "rotate90", call: |m| m.rotate90(), reverses: (false, true), transposes: true },
        Self { name: "rotate180", call: |m| m.rotate180(), reverses: (true, true), transposes: false },
        Self { name: "rotate270", call: |m| m.rotate270(), reverses: (true, false), transposes: true },
    ];

    /// Computes the expected result for `source` on the host.
    pub fn compute_reference(&self, source: &HostMatrix<T>) -> HostMatrix<T> {
        let (rows, cols) = source.shape;
        let order = |pair: (usize, usize)| if self.transposes { (pair.1, pair.0) } else { pair };
        HostMatrix::from_fn(order(source.shape), |y, x| {
            let (y, x) = order((y, x));
            source.at(if self.reverses.0 { rows - 1 - y } else { y }, if self.reverses.1 { cols - 1 - x } else { x })
        })
    }
}
