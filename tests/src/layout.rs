//! Strided layouts of a view inside a poisoned parent matrix.

use warpmat::{Device, Matrix, MatrixView, MatrixViewMut, Result, Shape, Slice};

use crate::{HostMatrix, TestValue};

/// Where a view's elements are in its parent, all of whose other elements are poison.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The rows above it, and the columns to its left.
    pub offset: Shape,
    /// Its row and column steps in the parent.
    pub steps: (isize, isize),
    /// The parent's width is rounded up to a multiple of this.
    pub pitch_alignment: usize,
    /// Whether the view is then transposed.
    pub transposed: bool,
}

impl Layout {
    /// A whole row-major matrix.
    pub const CONTIGUOUS: Self = Self { offset: (0, 0), steps: (1, 1), pitch_alignment: 1, transposed: false };

    /// One of each layout class that the planner distinguishes.
    pub const VIEWS: [Self; 9] = [
        Self { offset: (1, 0), ..Self::CONTIGUOUS },
        Self { offset: (2, 4), pitch_alignment: 8, ..Self::CONTIGUOUS },
        Self { offset: (1, 3), pitch_alignment: 8, ..Self::CONTIGUOUS },
        Self { offset: (0, 1), steps: (2, 1), ..Self::CONTIGUOUS },
        Self { offset: (1, 1), steps: (-1, -1), ..Self::CONTIGUOUS },
        Self { steps: (-2, 3), ..Self::CONTIGUOUS },
        Self { transposed: true, ..Self::CONTIGUOUS },
        Self { offset: (3, 1), pitch_alignment: 4, transposed: true, ..Self::CONTIGUOUS },
        Self { offset: (0, 2), steps: (1, -2), transposed: true, ..Self::CONTIGUOUS },
    ];

    fn transpose_if_needed(self, (rows, cols): Shape) -> Shape {
        if self.transposed { (cols, rows) } else { (rows, cols) }
    }

    /// Builds the parent matrix that contains `host` in this layout.
    fn build_parent<T: TestValue>(self, host: &HostMatrix<T>) -> HostMatrix<T> {
        let (rows, cols) = self.transpose_if_needed(host.shape);
        let span = |len: usize, offset: usize, step: isize| offset + len * step.unsigned_abs();
        let width = span(cols, self.offset.1, self.steps.1).next_multiple_of(self.pitch_alignment);
        let mut parent = HostMatrix::from_fn((span(rows, self.offset.0, self.steps.0), width), |_, _| T::POISON);
        let parent_index = |index: usize, len, offset, step: isize| match step {
            1.. => span(index, offset, step),
            _ => span(len - index, offset, step) - 1,
        };
        for (index, &element) in host.elements.iter().enumerate() {
            let (y, x) = self.transpose_if_needed((index / host.shape.1, index % host.shape.1));
            let (y, x) = (
                parent_index(y, rows, self.offset.0, self.steps.0),
                parent_index(x, cols, self.offset.1, self.steps.1),
            );
            parent.elements[y * width + x] = element;
        }
        parent
    }

    fn slices(self, shape: Shape) -> (Slice, Slice) {
        let slice = |len: usize, offset: usize, step: isize| {
            Slice::from(offset..offset + len * step.unsigned_abs()).step_by(step)
        };
        let (rows, cols) = self.transpose_if_needed(shape);
        (slice(rows, self.offset.0, self.steps.0), slice(cols, self.offset.1, self.steps.1))
    }
}

/// A device matrix in some [`Layout`], padded with poison.
pub struct PaddedMatrix<T> {
    parent: Matrix<T>,
    shape: Shape,
    layout: Layout,
}

impl<T: TestValue> From<Matrix<T>> for PaddedMatrix<T> {
    fn from(parent: Matrix<T>) -> Self {
        Self { shape: parent.shape(), parent, layout: Layout::CONTIGUOUS }
    }
}

impl<T: TestValue> PaddedMatrix<T> {
    /// A copy of `host` on `device`, in its layout.
    pub fn new(device: &Device, host: &HostMatrix<T>) -> Self {
        let HostMatrix { shape, elements, .. } = host.layout.build_parent(host);
        Self { parent: Matrix::from_slice(device, shape, &elements).unwrap(), shape: host.shape, layout: host.layout }
    }

    /// Calls `operation` on a poisoned output view of `shape` in `layout`.
    pub fn from_operation(
        device: &Device,
        layout: Layout,
        shape: Shape,
        operation: impl FnOnce(&mut MatrixViewMut<'_, T>) -> Result<()>,
    ) -> Result<Self> {
        let mut out = Self::new(device, &HostMatrix::from_fn(shape, |_, _| T::POISON).with_layout(layout));
        operation(&mut out.view_mut()).map(|()| out)
    }

    /// The matrix, for reading.
    pub fn view(&self) -> MatrixView<'_, T> {
        let (rows, cols) = self.layout.slices(self.shape);
        let view = self.parent.slice(rows, cols).unwrap();
        if self.layout.transposed { view.t() } else { view }
    }

    /// The matrix, for writing.
    pub fn view_mut(&mut self) -> MatrixViewMut<'_, T> {
        if self.layout.transposed {
            let (device, view) = (self.parent.device(), self.view());
            // SAFETY: the elements are the parent's, which stays borrowed.
            return unsafe { MatrixViewMut::from_raw_parts_mut(device, view.as_ptr(), self.shape, view.strides()) }
                .unwrap();
        }
        let (rows, cols) = self.layout.slices(self.shape);
        self.parent.slice_mut(rows, cols).unwrap()
    }

    /// Downloads the view. Asserts that the parent's other elements are still poison.
    #[track_caller]
    pub fn download(&self) -> HostMatrix<T> {
        let host = HostMatrix::download(&self.view());
        HostMatrix::download(&self.parent)
            .assert_bits_eq(&format!("padding of {:?}", self.layout), &self.layout.build_parent(&host));
        host
    }
}
